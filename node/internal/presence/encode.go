package presence

import (
	"cmp"
	"maps"
	"slices"
	"weak"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// shareAbove is the size from which clients share memory rather than get a copy each.
const shareAbove = 2 << 10

// frames is some pushes in one style.
type frames struct {
	small  []byte
	shared *socket.Chunk // in place of small, from shareAbove
}

func newFrames(size int, account *socket.Account, fill func([]byte) []byte) frames {
	if size < shareAbove {
		return frames{small: fill(make([]byte, 0, size))}
	}
	return frames{shared: socket.NewChunk(size, account, fill)}
}

func (f *frames) len() int {
	if f.shared != nil {
		return f.shared.Len()
	}
	return len(f.small)
}

// encodings is the same pushes for WebSocket and for event streams, whose styles differ only in messages.
type encodings struct{ webSocket, stream frames }

func (e *encodings) in(style jsonpush.Style) *frames {
	if style == jsonpush.WebSocket {
		return &e.webSocket
	}
	return &e.stream
}

func (e *encodings) release() {
	for _, chunk := range [...]*socket.Chunk{e.webSocket.shared, e.stream.shared} {
		if chunk != nil {
			chunk.Release()
		}
	}
}

// Encode makes the batch's frames. It is called without the lock, by the goroutine that took the batch.
func (b *Batch) Encode() {
	if b.unserved > 0 {
		b.encodeChanges()
	}
	var body []byte
	for _, s := range b.newcomers {
		if f := b.list.in(s.style); f.len() == 0 {
			if body == nil {
				body = b.listBody()
			}
			*f = newFrames(len(body)+len("presence")+jsonpush.MaxFraming, b.account, func(room []byte) []byte {
				return jsonpush.AppendEvent(room, s.style, "presence", body)
			})
		}
	}
}

func (b *Batch) encodeChanges() {
	var body, webSocket, stream []byte
	inOrder := func(x, y string) int { return cmp.Compare(b.changes[x], b.changes[y]) }
	for _, user := range slices.SortedFunc(maps.Keys(b.changes), inOrder) {
		event := "leave"
		m, joined := b.members.tree.Get(user)
		if joined {
			event = "join"
		}
		body = appendUser(b.appendOpening(body[:0], event), user, m.info)
		webSocket = jsonpush.AppendEvent(webSocket, jsonpush.WebSocket, event, body)
		stream = jsonpush.AppendEvent(stream, jsonpush.Events, event, body)
	}
	of := func(data []byte) frames {
		return newFrames(len(data), b.account, func(room []byte) []byte { return append(room, data...) })
	}
	b.events = encodings{of(webSocket), of(stream)}
}

func (b *Batch) appendOpening(dst []byte, event string) []byte {
	dst = append(append(append(dst, `{"event":"`...), event...), `","channel":`...)
	return append(jsonpush.AppendString(dst, b.room.channel), ',')
}

// encodedList is the body of a presence event, and the room's count of changes when it was made.
type encodedList struct {
	changed uint64
	body    []byte
}

// minKeptList is the size from which a list is worth keeping for the next newcomer.
const minKeptList = 16 << 10

// listBody uses a large list again while the members are the same, so that a client which subscribes and
// unsubscribes in a loop does not have it encoded each time. The next garbage collection frees it.
func (b *Batch) listBody() []byte {
	if last := b.room.lastList.Value(); last != nil && last.changed == b.changed {
		return last.body
	}
	body := make([]byte, 0, len(`{"event":"presence","channel":"","members":}`)+len(b.room.channel)+b.members.jsonSize())
	body = append(b.members.AppendJSON(append(b.appendOpening(body, "presence"), `"members":`...)), '}')
	if len(body) >= minKeptList {
		b.room.lastList = weak.Make(&encodedList{b.changed, body})
	}
	return body
}
