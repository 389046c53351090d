package history

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"
)

const sweepInterval = time.Second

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
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for stopped := false; !stopped; {
		select {
		case <-ctx.Done():
			stopped = true
		case <-s.fetchDue:
			s.fetch(ctx)
		case <-ticker.C:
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

// fetch asks every peer in turn, since any of them may have just started or have
// missed something. Those after the first mostly have nothing to add.
func (s *Store) fetch(ctx context.Context) {
	s.mesh.Lock()
	donors := s.mesh.DonorsLocked()
	s.mesh.Unlock()
	for _, donor := range donors {
		if err := s.mesh.AskKeeper(ctx, donor, s.receive); err != nil && ctx.Err() == nil {
			s.options.Logger.Info("cannot fetch history from a peer", zap.String("boot", fmt.Sprintf("%016x", donor)), zap.Error(err))
		}
	}
}

func (s *Store) receive(stream io.ReadWriter) error {
	wants := map[uint64]want{}
	s.mesh.Lock()
	for _, o := range s.origins {
		if o.unfilled {
			wants[o.boot] = want{Until: o.floor}
		} else {
			wants[o.boot] = want{After: s.reach(o)}
		}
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
	if o.unfilled && fetched.floor <= o.floor {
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
	}
}
