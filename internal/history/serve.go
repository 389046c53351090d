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
	}

	// want asks for the records above After, or for all of them if the other store
	// can fill some of a hole that ends with the record numbered Hole.
	want struct{ After, Hole uint64 }

	// part has all of an origin's messages in the records above After and up to Through.
	part struct {
		Boot, After, Through uint64
		Messages             []keptMessage
		Unfilled, Last       bool
		State                originState
		ChangedAt, Since     millis
	}

	keptMessage struct {
		Seq     uint64
		At      millis
		Channel string
		Payload []byte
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
		w := asked.Wants[o.boot]
		s.mesh.Lock()
		until := s.completeUpTo(o) // later records reach the peer by its own link
		if o.floor < w.Hole && until >= w.Hole {
			w.After = 0
		}
		s.mesh.Unlock()
		for p := (part{Through: w.After}); !p.Last; {
			p = s.nextPart(o, p.Through, until)
			if err := encoder.Encode(p); err != nil {
				return err
			}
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

// nextPart copies the next stretch of an origin's records above after and up to
// until. It takes the lock itself.
func (s *Store) nextPart(o *origin, after, until uint64) (p part) {
	var copied position
	var size int64
	s.runInSteps(func() bool {
		if len(p.Messages) == 0 || copied.seq < o.floor { // what was left to copy has been evicted
			p = o.emptyPart(after, until)
			copied, size = position{seq: p.After}, 0
		}
		steps := 0
		for e := range o.log.from(o.log.after(copied)) {
			if e.seq > until {
				break
			}
			if size >= partBytes && e.index == 0 {
				p.Through, p.Last = e.seq-1, false
				break
			}
			if !s.mayContinue(steps) {
				return false
			}
			p.Messages = append(p.Messages, keptMessage{e.seq, e.at, e.channel.name, e.stablePayload()})
			copied, size, steps = e.passing(), size+e.size(), steps+1
			s.budget.Charge(e.copyWork())
		}
		return true
	})
	return p
}

func (o *origin) emptyPart(after, until uint64) part {
	p := part{Boot: o.boot, After: max(min(after, until), o.floor), Last: true, State: o.state, ChangedAt: o.changedAt}
	p.Unfilled = o.unfilled || p.After > o.floor // the peer may have met a hole since it asked
	if p.Through = max(until, p.After); p.Through < o.through {
		p.State = open // its end, if it has one by now, lies beyond this span
	}
	return p
}
