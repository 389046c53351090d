package web

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"unicode/utf8"
)

// writeMessage writes a message as one line of JSON. It does without encoding/json,
// which would first build a copy of up to six times the size. Errors stay in out.
func writeMessage(out *bufio.Writer, m Message) {
	_ = out.WriteByte('{')
	if m.Pattern != nil {
		writeField(out, `"pattern`, m.Pattern)
		_ = out.WriteByte(',')
	}
	writeField(out, `"channel`, m.Channel)
	writeField(out, `,"payload`, m.Payload)
	_ = out.WriteByte('}')
}

// writeField writes text if the value is valid UTF-8, and otherwise base64 under a name of its own.
func writeField(out *bufio.Writer, opening string, value []byte) {
	if _, _ = out.WriteString(opening); utf8.Valid(value) {
		_, _ = out.WriteString(`":"`)
		writeEscaped(out, value)
	} else {
		_, _ = out.WriteString(`_base64":"`)
		encoder := base64.NewEncoder(base64.StdEncoding, out)
		_, _ = encoder.Write(value)
		_ = encoder.Close()
	}
	_ = out.WriteByte('"')
}

// asciiEscapes has the spelling of each character that a JSON string cannot hold.
var asciiEscapes = func() [utf8.RuneSelf]string {
	escapes := [utf8.RuneSelf]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}
	for c := range ' ' {
		if escapes[c] == "" {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
	}
	return escapes
}()

// writeEscaped writes valid UTF-8 as the inside of a JSON string.
func writeEscaped(out *bufio.Writer, text []byte) {
	written := 0
	for i := 0; i < len(text); {
		var escape string
		size := 1
		if c := text[i]; c < utf8.RuneSelf {
			escape = asciiEscapes[c]
		} else {
			escape, size = escapeLineSeparator(text[i:])
		}
		if escape != "" {
			_, _ = out.Write(text[written:i])
			if _, err := out.WriteString(escape); err != nil {
				return
			}
			written = i + size
		}
		i += size
	}
	_, _ = out.Write(text[written:])
}

// escapeLineSeparator returns the size of the first character, and its escape if it
// is one of the two at which some readers end a line.
func escapeLineSeparator(text []byte) (escape string, size int) {
	r, size := utf8.DecodeRune(text)
	switch r {
	case '\u2028':
		escape = `\u2028`
	case '\u2029':
		escape = `\u2029`
	}
	return escape, size
}
