package sharedkeys

import (
	"encoding/binary"
	"errors"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// Batches, answers, records and snapshots are all made of numbers, which are unsigned varints, and of strings,
// which follow their length.

var errMalformed = errors.New("malformed data, or data of a later release")

// keptBuffer is the largest scratch buffer that is kept for reuse.
const keptBuffer = 256 << 10

func emptied(buffer []byte) []byte {
	if cap(buffer) > keptBuffer {
		return nil
	}
	return buffer[:0]
}

func appendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendString(b, text []byte) []byte { return append(appendCount(b, len(text)), text...) }

func appendArgs(b []byte, args [][]byte) []byte {
	b = appendCount(b, len(args))
	for _, arg := range args {
		b = appendString(b, arg)
	}
	return b
}

func appendMessage(b []byte, msg gossip.Message) []byte {
	return appendString(appendString(append(b, byte(msg.Kind)), msg.Channel), msg.Payload)
}

// reader takes fields from the front of some bytes, and returns parts of those. Once a field is malformed,
// nothing is left and every later one is zero.
type reader struct {
	rest      []byte
	malformed bool
}

func (r *reader) fail() { r.rest, r.malformed = nil, true }

func (r *reader) more() bool { return len(r.rest) > 0 }

// skip takes the next byte if it is this one.
func (r *reader) skip(tag byte) bool {
	found := r.more() && r.rest[0] == tag
	if found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the number of some things that follow, each of at least a byte.
func (r *reader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reader) string() (text []byte) {
	size := r.count()
	text, r.rest = r.rest[:size:size], r.rest[size:]
	return text
}

// text reads a string, and returns a known one in its place if they are equal.
func (r *reader) text(known string) string {
	if read := r.string(); string(read) != known {
		return string(read)
	}
	return known
}

// args reads a command into the memory of scratch. It has a name unless it is malformed.
func (r *reader) args(scratch [][]byte) [][]byte {
	args := scratch[:0]
	for range r.count() {
		args = append(args, r.string())
	}
	if len(args) == 0 {
		r.fail()
	}
	return args
}

func (r *reader) message() gossip.Message {
	kind := gossip.Channel
	if r.number() == uint64(gossip.Shard) {
		kind = gossip.Shard
	}
	return gossip.Message{Kind: kind, Channel: r.string(), Payload: r.string()}
}

// keptArgs is the longest list of arguments that is kept for reuse.
const keptArgs = 1024

func emptiedArgs(args [][]byte) [][]byte {
	if cap(args) > keptArgs {
		return nil
	}
	clear(args) // or they would pin their batch
	return args[:0]
}
