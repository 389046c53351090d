package history

import (
	"encoding/gob"
	"io"
	"math"
	"slices"
	"time"
)

const (
	// partBytes is the size at which a part ends, after its last record.
	partBytes = 256 << 10
	// catchUpWait is how long ServeFetch waits for messages that are on their way to it.
	catchUpWait = 500 * time.Millisecond
	maxRequest  = 1 << 20
)

// A fetch is one request and then parts, encoded with gob. A part with no Boot ends it.
type (
	request struct {
		Wants map[uint64]want // by boot; all is wanted of one that is not listed
		// Sparse is set by a store that understands Losses. An earlier release takes every
		// span to be whole, so it gets only the records after the last loss.
		Sparse bool
	}

	// want asks for the records above After, or for all of them if the other store
	// can fill some of a hole that ends with the record numbered Hole.
	want struct{ After, Hole uint64 }

	// part has all of an origin's messages in the records above After and up to Through,
	// but for those that the Losses and Forgotten of the origin's last parts account for.
	part struct {
		Boot, After, Through uint64
		Messages             []keptMessage
		Unfilled, Last       bool
		State                originState
		ChangedAt, Since     millis
		Losses               []channelLoss
		Forgotten            *forgotten
		// ForgotSent means that Forgotten may also concern channels of which messages were sent.
		ForgotSent bool
	}

	channelLoss struct {
		Channel string
		Lost    loss
	}

	keptMessage struct {
		Seq     uint64
		At      millis
		Channel string
		Payload []byte
		Index   uint32
		Shared  bool
	}
)

// ServeFetch answers a peer's fetch. It takes the lock itself.
func (s *Store) ServeFetch(stream io.ReadWriter) error {
	var asked request
	if err := gob.NewDecoder(io.LimitReader(stream, maxRequest)).Decode(&asked); err != nil {
		return err
	}
	for deadline := time.Now().Add(catchUpWait); !s.hasReceived(asked.Wants) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	s.mesh.Lock()
	origins, since := slices.Clone(s.origins), s.since
	if s.fetching != nil {
		// A hole that is about to be filled here would be a needless gap there.
		if origins = slices.DeleteFunc(origins, func(o *origin) bool { return o.unfilled }); len(origins) < len(s.origins) {
			since = math.MaxInt64 // boots are left out, so the answer must not claim to list them all
		}
	}
	s.mesh.Unlock()

	encoder := gob.NewEncoder(stream)
	for _, o := range origins {
		if err := s.newSpan(o, asked.Wants[o.boot], asked.Sparse).send(encoder); err != nil {
			return err
		}
	}
	return encoder.Encode(part{Since: since})
}

// hasReceived reports whether no origin that is still sending lags what a peer needs.
// It takes the lock itself.
func (s *Store) hasReceived(wants map[uint64]want) bool {
	s.mesh.Lock()
	defer s.mesh.Unlock()
	return !slices.ContainsFunc(s.origins, func(o *origin) bool { return o.state == open && s.completeUpTo(o) < wants[o.boot].Hole })
}
