package resp

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const (
	// blanks may stand between words, and one must follow a closing quote.
	blanks = " \t\r\v\f"
	// wordEnds are the blanks that also end an unquoted word.
	wordEnds = " \t\r"
)

// nextInline splits a command that was typed as a line of words.
func (p *Parser) nextInline(buf []byte, args [][]byte, limits *Limits) ([][]byte, int, error) {
	end := p.findLineEnd(buf, '\n')
	if end > limits.MaxInline {
		return args, 0, errInlineLength
	}
	if end == len(buf) {
		return args, 0, nil
	}
	for line := buf[:end]; ; {
		if line = bytes.TrimLeft(line, blanks); len(line) == 0 {
			return args, end + 1, nil
		}
		word, rest, ok := cutWord(line)
		switch {
		case !ok:
			return args[:0], 0, errInlineQuotes
		case len(word) > limits.MaxBulk:
			return args[:0], 0, errArgLength
		case len(args) >= limits.MaxArgs:
			return args[:0], 0, errArgCount
		}
		args, line = append(args, word), rest
	}
}

// cutWord takes the word at the start of line. A quote may open anywhere in a
// word, but must close at its end. The word is unquoted in place, which is
// safe because that only ever shortens it.
func cutWord(line []byte) (word, rest []byte, ok bool) {
	end := bytes.IndexAny(line, wordEnds+`"'`)
	if end < 0 {
		return line, nil, true
	}
	word, quote, rest := line[:end], line[end], line[end+1:]
	if quote != '"' && quote != '\'' {
		return word, rest, true
	}
	for len(rest) > 0 && rest[0] != quote {
		c, size := unescape(rest, quote)
		word, rest = append(word, c), rest[size:]
	}
	if len(rest) == 0 || len(rest) > 1 && strings.IndexByte(blanks, rest[1]) < 0 {
		return nil, nil, false
	}
	return word, rest[1:], true
}

// unescape returns the first byte that quoted text stands for, and how many
// bytes spell it. Single quotes know one escape only, that of the quote.
func unescape(text []byte, quote byte) (c byte, size int) {
	if text[0] != '\\' || len(text) == 1 || quote == '\'' && text[1] != quote {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
