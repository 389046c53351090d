package jsonpush

import (
	"bytes"
	"io"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	// sharedPayload is the size from which all deliveries share one copy of a payload's encoding.
	sharedPayload = 4 << 10
	// unencodedPayload is the size from which the connections' writers encode a payload, since
	// that would hold the engine's lock for too long and could take six times the memory.
	unencodedPayload = 256 << 10
)

// Message is a message to encode.
type Message struct {
	Channel, Payload []byte
	// Cursor is empty unless the channel is kept.
	Cursor []byte
	// Lasting means that the payload never changes, so that it need not be copied.
	Lasting bool
}

// Encoder encodes one message at a time, in any number of styles and for any number of
// patterns. It allocates nothing for a payload below unencodedPayload.
type Encoder struct {
	// Account counts the memory that deliveries share.
	Account *socket.Account

	message          Message
	channel, payload []byte        // as fields
	shared           *socket.Chunk // the payload's field, or the payload for an event stream; nil if it is small
	fragments        *socket.Chunk // an unencoded payload for a WebSocket
	pattern          []byte        // scratch
	frames           [Styles]Frame
}

// Frame is one delivery of a message.
type Frame struct {
	head, tail []byte
	shared     *socket.Chunk // between the two; may be nil
}

// Len returns the number of bytes that AddTo adds.
func (f *Frame) Len() int {
	if f.shared == nil {
		return len(f.head)
	}
	return len(f.head) + f.shared.Len() + len(f.tail)
}

// Bytes returns the whole frame of a message that is not Shared.
func (f *Frame) Bytes() []byte { return f.head }

// AddTo adds the frame to a connection's output.
func (f *Frame) AddTo(out *socket.Buffer) {
	if out.Append(f.head); f.shared != nil {
		out.Share(f.shared)
		out.Append(f.tail)
	}
}

// Begin starts on a message, whose bytes must stay in place until End.
func (e *Encoder) Begin(m Message) {
	e.message, e.payload = m, e.payload[:0]
	e.channel = append(appendField(e.channel[:0], "channel", m.Channel), ',')
	if len(m.Payload) >= unencodedPayload {
		if !m.Lasting {
			m.Payload = bytes.Clone(m.Payload)
		}
		e.shared, e.fragments = socket.NewUnencodedChunk(m.Payload, e.Account, writePayload), socket.NewUnencodedChunk(m.Payload, e.Account, writeFragments)
		return
	}
	if e.payload = appendField(e.payload, "payload", m.Payload); len(m.Payload) >= sharedPayload {
		e.shared = socket.NewChunk(len(e.payload), e.Account, func(room []byte) []byte { return append(room, e.payload...) })
	}
}

// Shared reports whether the message is so large that its frames share the payload.
func (e *Encoder) Shared() bool { return e.shared != nil }

// End follows the last Frame of a message.
func (e *Encoder) End() {
	for _, c := range [...]*socket.Chunk{e.shared, e.fragments} {
		if c != nil {
			c.Release()
		}
	}
	e.message, e.shared, e.fragments = Message{}, nil, nil
	for i := range e.frames {
		e.frames[i].shared = nil
	}
}

// Frame returns the delivery for a subscription to the channel or, unless that is nil, to a
// pattern. It lasts until the next call for the same style.
func (e *Encoder) Frame(style Style, pattern *string) *Frame {
	if e.pattern = append(e.pattern[:0], '{'); pattern != nil && style != MergedEvents {
		f := &e.frames[style]
		f.head = append(f.head[:0], *pattern...)
		e.pattern = append(appendField(e.pattern, "pattern", f.head), ',')
	}
	f, cursor := &e.frames[style], e.message.Cursor
	f.head, f.tail, f.shared = f.head[:0], f.tail[:0], e.shared
	switch opening := len(e.pattern) + len(e.channel); {
	case style != WebSocket:
		f.head, f.tail = append(AppendID(f.head, style, cursor), "data: "...), append(f.tail, "}\n\n"...)
	case e.fragments == nil:
		f.tail = appendEnding(f.tail, cursor)
		f.head = appendHeader(f.head, ws.OpText, final, opening+len(e.payload)+len(f.tail))
	default: // the size is not known yet, so the message goes in fragments
		f.head, f.shared = appendHeader(f.head, ws.OpText, notFinal, opening), e.fragments
		ending := appendEnding(nil, cursor)
		f.tail = append(appendHeader(f.tail, ws.OpContinuation, final, len(ending)), ending...)
	}
	if f.head = append(append(f.head, e.pattern...), e.channel...); f.shared == nil {
		f.head = append(append(f.head, e.payload...), f.tail...)
	}
	return f
}

func appendEnding(dst, cursor []byte) []byte {
	if len(cursor) > 0 {
		dst = append(append(append(dst, `,"cursor":"`...), cursor...), '"')
	}
	return append(dst, '}')
}

func writePayload(to io.Writer, payload []byte) error { return writeField(to, "payload", payload) }

func writeFragments(to io.Writer, payload []byte) error {
	return writePayload(fragmentWriter{to}, payload)
}

// fragmentWriter makes each write a fragment from the middle of a WebSocket message.
type fragmentWriter struct{ to io.Writer }

func (w fragmentWriter) Write(data []byte) (int, error) {
	return len(data), ws.WriteFrame(w.to, ws.NewFrame(ws.OpContinuation, false, data))
}
