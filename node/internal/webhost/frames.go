package webhost

import (
	"iter"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// frame is a reply or a delivery in RESP2: one value, or a short array of them.
type frame struct {
	kind   redcon.Type
	values [4][]byte // they point into the output
	size   int
}

// message returns the frame as a message, if it is one.
func (f *frame) message() (m web.Message, ok bool) {
	switch {
	case f.kind != redcon.Array:
	case string(f.values[0]) == "message":
		return web.Message{Channel: f.values[1], Payload: f.values[2]}, true
	case string(f.values[0]) == "pmessage":
		return web.Message{Pattern: f.values[1], Channel: f.values[2], Payload: f.values[3]}, true
	}
	return m, false
}

// frames yields what a client that only publishes or subscribes is sent. A frame may
// span pieces, as one with a shared payload does, but the engine never splits a value.
func frames(output *socket.Buffer) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		var f frame
		have, want := 0, 1
		for piece := range output.Pieces() {
			for len(piece) > 0 {
				size := len("*3\r\n")
				if piece[0] == byte(redcon.Array) {
					f.kind, want = redcon.Array, int(piece[1]-'0')
				} else {
					var value redcon.RESP
					if size, value = redcon.ReadNextRESP(piece); size == 0 {
						panic("webhost: a value is split between two pieces of output")
					}
					if f.values[have] = value.Data; f.kind != redcon.Array {
						f.kind = value.Type
					}
					have++
				}
				if piece, f.size = piece[size:], f.size+size; have < want {
					continue
				}
				if !yield(f) {
					return
				}
				f, have, want = frame{}, 0, 1
			}
		}
	}
}
