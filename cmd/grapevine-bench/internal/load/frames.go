package load

import (
	"encoding/binary"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// A payload starts with a stamp, a uint64 that holds its publisher's number
// above the message's own. The rest is the same in all.
const (
	stampSize    = 16
	sequenceBits = 48
	sequenceMask = 1<<sequenceBits - 1
)

// A stamp is written as a letter for every four bits, so that a payload can be a
// JSON string. The low halves of its bytes come first, which takes no loop.
const (
	lowHalves = 0x0f0f0f0f0f0f0f0f
	letterAs  = 0x6161616161616161
)

func putStamp(text []byte, stamp uint64) {
	binary.LittleEndian.PutUint64(text, stamp&lowHalves+letterAs)
	binary.LittleEndian.PutUint64(text[8:], stamp>>4&lowHalves+letterAs)
}

func readStamp(text []byte) (stamp uint64, valid bool) {
	low, high := binary.LittleEndian.Uint64(text)-letterAs, binary.LittleEndian.Uint64(text[8:])-letterAs
	return high<<4 | low, (low|high)&^lowHalves == 0
}

// frames holds a workload's bytes in one protocol, built before the clock
// starts and never changed.
type frames struct {
	Workload
	// These three are indexed by channel.
	subscriptions []wire.Subscription
	publishHeads  [][]byte
	deliveryHeads [][]byte
	// filler follows the stamp, to the end of the payload.
	filler []byte
	// kindAt is the offset of the byte that tells a delivery from anything else.
	kindAt int
	// stride is the distance between the numbers of the messages that one
	// subscriber gets from one publisher.
	stride int
}

func newFrames(w Workload, protocol wire.Protocol, subscribers int) *frames {
	s := &frames{Workload: w, stride: min(w.channels, subscribers)}
	for number := range w.channels {
		name, via := w.Channel(number)
		s.subscriptions = append(s.subscriptions, via)
		s.publishHeads = append(s.publishHeads, protocol.PublishHead(name, w.Payload))
		s.deliveryHeads = append(s.deliveryHeads, protocol.DeliveryHead(via, name, w.Payload))
	}
	for i := range w.Payload - stampSize {
		s.filler = append(s.filler, 'a'+byte(i%26))
	}
	if _, isBrowser := protocol.(wire.Browser); isBrowser {
		s.kindAt = wire.BrowserKindAt
	}
	return s
}

// firstChannel returns where a publisher starts. Those that send one message
// at a time start evenly apart: in step, they would all address the same
// subscriber at once, and a server could join their messages into one write.
func (s *frames) firstChannel(publisher, publishers int) int {
	if s.Batch > 1 {
		return 0
	}
	return publisher * s.channels / publishers
}

// receivers returns how many of the subscribers get a part of each batch.
func (s *frames) receivers(subscribers int) int {
	return subscribers * min(s.Batch, s.stride) / s.stride
}

// subscriptionsOf returns the subscriptions of the subscriber with this number.
func (s *frames) subscriptionsOf(subscriber int) []wire.Subscription {
	var own []wire.Subscription
	for channel := subscriber % s.stride; channel < s.channels; channel += s.stride {
		own = append(own, s.subscriptions[channel])
	}
	return own
}
