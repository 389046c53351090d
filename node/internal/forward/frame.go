package forward

import (
	"encoding/binary"
	"fmt"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// protocolVersion is the first field on a stream. Nodes that differ in it do not forward to each other.
const protocolVersion = 1

// A frame is the size of its body in four bytes, big-endian, then its kind in one, and then the body's fields.
const frameHeader = 5

type frameKind uint8

// Both ends send these.
const (
	// version, boot, name. It comes first, but for heartbeats.
	frameHello frameKind = iota + 1
	// term, whether the sender leads a majority, the leader's name, and for each voter: name, flags, lag.
	frameHeartbeat
)

// The end that dialled, the origin, sends these.
const (
	// term, epoch, and the numbers of all batches whose records are still needed. It starts an epoch.
	frameAttach frameKind = iota + 16
	// connection, number, flags, since, microseconds waited, state; the rest is the commands.
	frameBatch
	// connection, number.
	frameInterrupt
	// connection, which has no batch in flight.
	frameClose
	// The numbers of batches whose records can go.
	frameAcknowledge
)

// The end that was dialled sends these. Those after frameEnded start with their epoch and connection.
const (
	// cluster, term, position. The sender leads, and has sent the answers of all entries up to that position.
	frameLead frameKind = iota + 32
	// term, epoch, and the numbers of the unanswered batches that may have an effect. The sender leads no more.
	frameEnded
	// number, outcome, the epoch in which it ran if it has a record and else 0; the rest is the answer.
	frameAnswer
	// number; the rest, if any, replaces the commands. The batch waits, and has had no effect in any epoch.
	frameBlocked
	// The rest is the notice.
	frameNotice
)

// The flags of a batch.
const (
	flagReadOnly    = 1 << iota
	flagDoubtful    // it may have run in an earlier epoch, in an entry after position since
	flagInterrupted // it must not run, though a record of it counts
	flagBlocking
)

// The flags of a voter.
const (
	flagLearner = 1 << iota
	flagReachable
)

// beginFrame appends a frame's header and first numbers. endFrame must follow, with where the frame starts.
func beginFrame(to []byte, kind frameKind, numbers ...uint64) []byte {
	return appendNumbers(append(to, 0, 0, 0, 0, byte(kind)), numbers...)
}

func endFrame(to []byte, start int) []byte {
	binary.BigEndian.PutUint32(to[start:], uint32(len(to)-start-frameHeader))
	return to
}

func appendFrame(to []byte, kind frameKind, tail []byte, numbers ...uint64) []byte {
	return endFrame(append(beginFrame(to, kind, numbers...), tail...), len(to))
}

// bodySize reads a frame's header.
func bodySize(header []byte) (int, error) {
	size := binary.BigEndian.Uint32(header)
	if size > maxFrame {
		return 0, fmt.Errorf("a frame of %d bytes is past the limit of %d", size, maxFrame)
	}
	return int(size), nil
}

// wholeFrames returns the size of the whole frames at the start of data.
func wholeFrames(data []byte) (whole int, err error) {
	for len(data)-whole >= frameHeader {
		size, err := bodySize(data[whole:])
		if err != nil || size > len(data)-whole-frameHeader {
			return whole, err
		}
		whole += frameHeader + size
	}
	return whole, nil
}

// cutFrame takes the first of some whole frames.
func cutFrame(frames []byte) (kind frameKind, body fields, rest []byte) {
	end := frameHeader + int(binary.BigEndian.Uint32(frames))
	return frameKind(frames[frameHeader-1]), fields{rest: frames[frameHeader:end]}, frames[end:]
}

// heartbeat is what a node knows of who leads and who votes.
type heartbeat struct {
	term   uint64
	leads  bool
	leader string
	voters []consensus.Voter
}

func (h heartbeat) frame() []byte {
	frame := appendBytes(beginFrame(nil, frameHeartbeat, h.term, bit(h.leads, 1)), h.leader)
	for _, v := range h.voters[:min(len(h.voters), maxPeers)] {
		frame = appendNumbers(appendBytes(frame, v.Name), bit(v.Learner, flagLearner)|bit(v.Reachable, flagReachable), v.Lag)
	}
	return endFrame(frame, 0)
}

func parseHeartbeat(f *fields) (heartbeat, error) {
	h := heartbeat{term: f.number(), leads: f.number() != 0, leader: f.name()}
	for f.more() && len(h.voters) < maxPeers {
		name, flags, lag := f.name(), f.number(), f.number()
		h.voters = append(h.voters, consensus.Voter{
			Name: name, Learner: flags&flagLearner != 0, Reachable: flags&flagReachable != 0, Lag: lag,
		})
	}
	return h, f.end()
}
