package websocket

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// parseQuickly reads a publish as JSON.stringify spells it, in place and without allocating: encoding/json takes a
// tenth of a node's time on such traffic. It leaves any other message unchanged, and reports false.
func parseQuickly(message []byte, r *browser.Request) bool {
	rest, ok := bytes.CutPrefix(message, []byte(`{"id":`))
	digits := 0
	for digits < len(rest) && rest[digits]-'0' <= 9 {
		digits++
	}
	if !ok || digits == 0 || digits > maxID || digits > 1 && rest[0] == '0' {
		return false
	}
	id := rest[:digits]
	channel, rest := cutString(rest[digits:], `,"op":"publish","channel":"`)
	payload, rest := cutString(rest, `,"payload":"`)
	if string(rest) != "}" {
		return false
	}
	*r = browser.Request{ID: id, Op: browser.Publish, Size: len(message), Channel: unescape(channel), Payload: unescape(payload)}
	return true
}

// shortEscapes gives the character that a backslash and another stand for.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// cutString splits off the inside of a string that has only short escapes. Without one after the opening, it returns nils.
func cutString(text []byte, opening string) (inside, rest []byte) {
	if len(text) < len(opening) || string(text[:len(opening)]) != opening {
		return nil, nil
	}
	for i := len(opening); i < len(text) && text[i] >= ' '; i++ {
		if text[i] == '"' {
			return text[len(opening):i], text[i+1:]
		}
		if text[i] == '\\' {
			if i++; i == len(text) || shortEscapes[text[i]] == 0 {
				break
			}
		}
	}
	return nil, nil
}

func unescape(text []byte) []byte {
	end := bytes.IndexByte(text, '\\')
	if end < 0 {
		return text
	}
	for i := end; i < len(text); i, end = i+1, end+1 {
		if text[end] = text[i]; text[i] == '\\' {
			i++
			text[end] = shortEscapes[text[i]]
		}
	}
	return text[:end]
}
