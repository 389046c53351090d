package load

import (
	"bytes"
	"fmt"
)

// checker verifies one subscriber's deliveries where they lie in the read
// buffer. It knows every byte that is due, so it compares and never parses.
// The subscriber's goroutine owns it.
type checker struct {
	frames *frames
	// due is indexed by publisher.
	due []cursor
	// share is how many messages come to this subscriber from each batch that has any for it.
	share int
}

// cursor is the next message due from one publisher.
type cursor struct {
	stamp   uint64
	channel int
	batch   int
	// left counts down the subscriber's share of the batch.
	left int
	*source
}

// source is what subscribers know of a publisher.
type source struct {
	window *window
	// tail follows the stamp, to the end of a delivery. All sources' have one length.
	tail []byte
}

func newChecker(s *frames, subscriber int, sources []*source) *checker {
	c := &checker{frames: s, share: max(1, s.Batch/s.stride)}
	first := subscriber % s.stride
	for publisher, from := range sources {
		sequence := (first - s.firstChannel(publisher, len(sources)) + s.channels) % s.stride
		stamp := uint64(publisher)<<sequenceBits | uint64(sequence)
		c.due = append(c.due, cursor{stamp: stamp, channel: first, left: c.share, source: from})
	}
	return c
}

// check accepts the whole deliveries at the front of data and returns their
// length. It stops without an error at bytes that do not start like one.
func (c *checker) check(data []byte) (int, error) {
	heads, stride := c.frames.deliveryHeads, c.frames.stride
	stampAt := len(heads[0])
	size := stampAt + stampSize + len(c.due[0].tail)
	rest := data
	for ; len(rest) >= size && c.startsDelivery(rest); rest = rest[size:] {
		stamp, valid := readStamp(rest[stampAt:])
		publisher := stamp >> sequenceBits
		if !valid || publisher >= uint64(len(c.due)) {
			return 0, damaged(rest[:size])
		}
		due := &c.due[publisher]
		if stamp != due.stamp {
			return 0, outOfOrder(stamp, due.stamp)
		}
		if !bytes.Equal(rest[:stampAt], heads[due.channel]) || !bytes.Equal(rest[stampAt+stampSize:size], due.tail) {
			return 0, damaged(rest[:size])
		}
		due.stamp += uint64(stride)
		if due.channel += stride; due.channel >= len(heads) {
			due.channel -= len(heads)
		}
		if due.left--; due.left == 0 {
			due.window.arrive(due.batch)
			due.batch++
			due.left = c.share
		}
	}
	return len(data) - len(rest), nil
}

func (c *checker) startsDelivery(data []byte) bool {
	at := c.frames.kindAt
	return len(data) > at && data[at] == c.frames.deliveryHeads[0][at]
}

// lacks returns how many messages are due, given how many each publisher has sent.
func (c *checker) lacks(sent []int) (messages int) {
	for publisher, due := range c.due {
		messages += max(0, sent[publisher]-int(due.stamp&sequenceMask)+c.frames.stride-1) / c.frames.stride
	}
	return messages
}

func damaged(frame []byte) error {
	return fmt.Errorf("a delivery was damaged or misdirected: %.100q", frame)
}

func outOfOrder(got, due uint64) error {
	fault := "lost or reordered"
	if got < due {
		fault = "repeated"
	}
	return fmt.Errorf("a message was %s: publisher %d's number %d came when %d was due",
		fault, got>>sequenceBits, got&sequenceMask, due&sequenceMask)
}
