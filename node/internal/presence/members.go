package presence

import (
	"bytes"
	"io"
	"iter"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// Members is a channel's members at one moment. It needs no lock, and the zero value is empty.
type Members struct{ tree ordered.Map[member] }

// Len returns their number.
func (m Members) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// All yields each user, in order, with info that is nil if it has none and must not be changed.
func (m Members) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if m.tree != nil {
			m.tree.Scan(func(user string, entry member) bool { return yield(user, entry.info) })
		}
	}
}

// AppendJSON adds them as an array of objects with "user" and, if there is any, "info".
func (m Members) AppendJSON(dst []byte) []byte {
	out := bytes.NewBuffer(dst)
	_ = m.WriteJSON(out) // a buffer takes all
	return out.Bytes()
}

// WriteJSON is AppendJSON that holds one member at a time.
func (m Members) WriteJSON(to io.Writer) error {
	piece, opening := []byte("["), "{"
	for user, info := range m.All() {
		piece = appendUser(append(piece, opening...), user, info)
		if _, err := to.Write(piece); err != nil {
			return err
		}
		piece, opening = piece[:0], ",{"
	}
	_, err := to.Write(append(piece, ']'))
	return err
}

// jsonSize returns about as much as AppendJSON adds, and no less unless names need escapes.
func (m Members) jsonSize() int {
	size := len("[]")
	for user, info := range m.All() {
		size += len(`{"user":"","info":},`) + len(user) + len(info)
	}
	return size
}

// appendUser adds the last fields of an object, and ends it.
func appendUser(dst []byte, user string, info []byte) []byte {
	dst = jsonpush.AppendString(append(dst, `"user":`...), user)
	if len(info) > 0 {
		dst = append(append(dst, `,"info":`...), info...)
	}
	return append(dst, '}')
}
