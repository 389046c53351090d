package jsonpush

import (
	"encoding/base64"
	"fmt"
	"io"
	"unicode/utf8"
)

// AppendString adds valid UTF-8 as a JSON string.
func AppendString(dst []byte, text string) []byte {
	return append(appendEscaped(append(dst, '"'), []byte(text)), '"')
}

// appendField adds a field of text if the value is valid UTF-8, and otherwise one of base64 under a name of its own.
// It does without encoding/json, which allocates and cannot work in steps.
func appendField(dst []byte, name string, value []byte) []byte {
	isText := utf8.Valid(value)
	return append(appendValue(appendOpening(dst, name, isText), value, isText), '"')
}

// writeField is appendField for a large value, of which it holds a step at a time.
func writeField(to io.Writer, name string, value []byte) error {
	const step = 3 << 12 // whole groups of base64
	isText := utf8.Valid(value)
	for out := appendOpening(nil, name, isText); len(value) > 0; out = out[:0] {
		size := min(step, len(value))
		for isText && size < len(value) && !utf8.RuneStart(value[size]) {
			size++
		}
		if out, value = appendValue(out, value[:size], isText), value[size:]; len(value) == 0 {
			out = append(out, '"')
		}
		if _, err := to.Write(out); err != nil {
			return err
		}
	}
	return nil
}

func appendOpening(dst []byte, name string, isText bool) []byte {
	if dst = append(append(dst, '"'), name...); !isText {
		dst = append(dst, "_base64"...)
	}
	return append(dst, `":"`...)
}

func appendValue(dst, value []byte, isText bool) []byte {
	if isText {
		return appendEscaped(dst, value)
	}
	return base64.StdEncoding.AppendEncode(dst, value)
}

// separatorStart is the first byte of U+2028 and U+2029, at which some readers end a line.
const separatorStart = 0xe2

var separators = map[string]string{"\u2028": `\u2028`, "\u2029": `\u2029`}

// escapes has the spelling of each ASCII character that a JSON string cannot hold, and
// needsLook marks those and separatorStart.
var escapes, needsLook = func() (escapes [utf8.RuneSelf]string, needsLook [256]bool) {
	escapes = [...]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`, utf8.RuneSelf - 1: ""}
	for c := range escapes {
		if c < ' ' && escapes[c] == "" {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
		needsLook[c] = escapes[c] != ""
	}
	needsLook[separatorStart] = true
	return escapes, needsLook
}()

// appendEscaped adds valid UTF-8 as the inside of a JSON string.
func appendEscaped(dst, text []byte) []byte {
	copied := 0
	for i, c := range text {
		if !needsLook[c] {
			continue
		}
		escape, size := escapes[c%utf8.RuneSelf], 1
		if c == separatorStart {
			size = len("\u2028")
			if escape = separators[string(text[i:i+size])]; escape == "" {
				continue
			}
		}
		dst, copied = append(append(dst, text[copied:i]...), escape...), i+size
	}
	return append(dst, text[copied:]...)
}
