package redistest

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Frame is one RESP2 or RESP3 value.
type Frame struct {
	// Type is the value's first byte on the wire.
	Type byte
	// Text is the content of a scalar, and "-1" for a RESP2 null.
	Text string
	// Null is set for every kind of null.
	Null bool
	// Items holds an aggregate's elements; a map's keys and values alternate.
	Items []Frame
}

// String shows the frame with its wire types, so that frames that print alike
// had the same bytes: `+OK`, `:1`, `"bulk"`, `$-1`, `_`, `*["a" :1]`, `>[...]`.
func (f Frame) String() string {
	switch {
	case f.Null:
		return string(f.Type) + f.Text
	case f.Type == '$':
		return strconv.Quote(f.Text)
	case strings.IndexByte("*>~%", f.Type) >= 0:
		return string(f.Type) + fmt.Sprint(f.Items)
	}
	return string(f.Type) + f.Text
}

// IsError reports whether the frame is an error that starts with prefix.
func (f Frame) IsError(prefix string) bool {
	return f.Type == '-' && strings.HasPrefix(f.Text, prefix)
}

// Field returns the value under key in a map or a flat list of pairs.
func (f Frame) Field(key string) Frame {
	for i := 0; i+1 < len(f.Items); i += 2 {
		if f.Items[i].Text == key {
			return f.Items[i+1]
		}
	}
	return Frame{Type: '_', Null: true}
}

// InfoField returns one value from a reply in the format of INFO.
func (f Frame) InfoField(name string) string {
	_, rest, _ := strings.Cut(f.Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func readFrame(r *bufio.Reader) (Frame, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Frame{}, err
	}
	if len(line) < 3 || line[len(line)-2] != '\r' {
		return Frame{}, fmt.Errorf("malformed line %q", line)
	}
	f := Frame{Type: line[0], Text: line[1 : len(line)-2]}
	if strings.IndexByte("+-:,#(_", f.Type) >= 0 {
		f.Null = f.Type == '_'
		return f, nil
	}
	n, err := strconv.Atoi(f.Text)
	if err != nil || strings.IndexByte("$=*>~%", f.Type) < 0 {
		return Frame{}, fmt.Errorf("malformed line %q", line)
	}
	if f.Null = n < 0; f.Null {
		return f, nil
	}
	if f.Type == '$' || f.Type == '=' {
		body := make([]byte, n+2)
		if _, err := io.ReadFull(r, body); err != nil {
			return Frame{}, err
		}
		if string(body[n:]) != "\r\n" {
			return Frame{}, fmt.Errorf("a string of %d bytes ends in %q", n, body[n:])
		}
		f.Text = string(body[:n])
		return f, nil
	}
	if f.Type == '%' {
		n *= 2
	}
	f.Text, f.Items = "", make([]Frame, n)
	for i := range f.Items {
		if f.Items[i], err = readFrame(r); err != nil {
			return Frame{}, err
		}
	}
	return f, nil
}
