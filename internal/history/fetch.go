package history

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"
)

const (
	sweepInterval   = time.Second
	compareInterval = 5 * time.Second
	// A fetch that fails later than retryWithin has probably stalled, and would again.
	retryWithin = time.Second
)

// Fetching returns nil if the store is fit to be read, and otherwise a channel
// that is closed when it has fetched what its peers have and it lacks.
func (s *Store) Fetching() <-chan struct{} { return s.fetching }

func (s *Store) requestFetch() {
	if s.fetching == nil {
		s.fetching = make(chan struct{})
	}
	select {
	case s.fetchDue <- struct{}{}:
	default:
	}
}

// Run fetches from peers and applies time, until ctx ends. It takes the lock itself.
func (s *Store) Run(ctx context.Context) {
	sweeps, comparisons := time.NewTicker(sweepInterval), time.NewTicker(compareInterval)
	defer sweeps.Stop()
	defer comparisons.Stop()
	for stopped, turn := false, 0; !stopped; {
		select {
		case <-ctx.Done():
			stopped = true
		case <-s.fetchDue:
			s.fetch(ctx)
		case <-comparisons.C:
			// No link tells of a boot that came or went out of this node's sight.
			if donors := s.donors(); len(donors) > 0 {
				turn++
				s.ask(ctx, donors[turn%len(donors)], donors)
			}
		case <-sweeps.C:
		}
		s.mesh.Lock()
		if len(s.fetchDue) == 0 || stopped {
			s.sweep()
			if s.fetching != nil {
				close(s.fetching)
				s.fetching = nil
			}
		}
		s.mesh.Unlock()
	}
}

func (s *Store) donors() []uint64 {
	s.mesh.Lock()
	defer s.mesh.Unlock()
	return s.mesh.DonorsLocked()
}

// fetch asks every peer in turn, since any of them may have just started or have
// missed something. Those after the first mostly have nothing to add. A stream
// that breaks gets another try, since giving up would cost readers a gap.
func (s *Store) fetch(ctx context.Context) {
	for _, donor := range s.donors() {
		if began := time.Now(); !s.ask(ctx, donor, nil) && time.Since(began) < retryWithin {
			s.ask(ctx, donor, nil)
		}
	}
}

// ask fetches from one peer, and reports whether that went to the end. The new
// records of the linked origins are left to their links.
func (s *Store) ask(ctx context.Context, donor uint64, linked []uint64) bool {
	err := s.mesh.AskKeeper(ctx, donor, func(stream io.ReadWriter) error { return s.receive(stream, linked) })
	if err != nil && ctx.Err() == nil {
		s.options.Logger.Info("cannot fetch history from a peer", zap.String("boot", fmt.Sprintf("%016x", donor)), zap.Error(err))
	}
	return err == nil
}

func (s *Store) receive(stream io.ReadWriter, linked []uint64) error {
	wants := map[uint64]want{}
	s.mesh.Lock()
	for _, o := range s.origins {
		w := want{After: s.reach(o)}
		if slices.Contains(linked, o.boot) {
			w.After = math.MaxUint64
		}
		if o.unfilled {
			w.Hole = o.floor
		}
		wants[o.boot] = w
	}
	s.mesh.Unlock()
	if err := gob.NewEncoder(stream).Encode(request{wants}); err != nil {
		return err
	}

	// The messages are filed outside the lock, and then take the place of what is here.
	var fetched *origin
	for decoder := gob.NewDecoder(stream); ; {
		var p part
		if err := decoder.Decode(&p); err != nil {
			return err
		}
		if p.Boot == 0 {
			s.mesh.Lock()
			s.since = min(s.since, p.Since)
			s.mesh.Unlock()
			return nil
		}
		// If the donor evicted what it had yet to send, the span starts anew.
		if fetched == nil || fetched.boot != p.Boot || fetched.through != p.After {
			fetched = &origin{boot: p.Boot, floor: p.After, unfilled: p.Unfilled}
		}
		fetched.through, fetched.state, fetched.changedAt = p.Through, p.State, p.ChangedAt
		for _, m := range p.Messages {
			fetched.log.add(m.Seq, m.At, []byte(m.Channel), m.Payload)
		}
		for fetched.log.bytes > s.options.MaxBytes {
			fetched.floor, fetched.unfilled = fetched.log.dropRecord(), false
		}
		if p.Last {
			s.mesh.Lock()
			s.merge(fetched)
			s.mesh.Unlock()
			fetched = nil
		}
	}
}

// merge joins a peer's span of an origin with this store's, where they meet.
func (s *Store) merge(fetched *origin) {
	i, known := s.search(fetched.boot)
	if !known {
		s.wakeAll()
		if fetched.state == open {
			fetched.changedAt = s.now() // the mesh gets a replay age from now to hear of it
		}
		s.origins, s.grown = slices.Insert(s.origins, i, fetched), true
		return
	}
	o := s.origins[i]
	reach := s.reach(o)
	if fetched.floor > reach || fetched.through < o.floor {
		return
	}
	if o.unfilled && fetched.floor < o.floor {
		s.wakeAll()
		fetched.log.extend(&o.log, fetched.through)
		o.log.clear()
		o.log, o.floor, o.unfilled = fetched.log, fetched.floor, fetched.unfilled
	} else if fetched.head() > reach {
		s.wakeAll()
		o.log.extend(&fetched.log, reach)
	}
	o.through, o.appending, s.grown = max(reach, fetched.through), 0, true
	if fetched.state == ended && o.state != ended {
		o.state, o.changedAt = ended, fetched.changedAt
	} else if _, _, awaited := s.mesh.OriginLocked(o.boot); fetched.state == cut && !awaited {
		s.cut(o)
	}
}
