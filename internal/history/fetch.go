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

	"github.com/grapevine-pubsub/grapevine/internal/budget"
)

// A fetch that fails later than retryWithin has probably stalled, and would again.
const retryWithin = time.Second

// Fetching returns nil if the store is fit to be read, and otherwise a channel
// that is closed when it has fetched what its peers have and it lacks.
func (s *Store) Fetching() <-chan struct{} { return s.fetching }

func (s *Store) requestFetch() {
	if s.fetching == nil {
		s.fetching = make(chan struct{})
	}
	signal(s.fetchDue)
}

func (s *Store) linkedPeers() []uint64 {
	s.mesh.Lock()
	defer s.mesh.Unlock()
	return s.mesh.HistoryPeersLocked()
}

// fetch asks every peer in turn, since any of them may have just started or have
// missed something. Those after the first mostly have nothing to add. A stream
// that breaks gets another try, since giving up would cost readers a gap.
func (s *Store) fetch(ctx context.Context) {
	for _, peer := range s.linkedPeers() {
		if began := time.Now(); !s.fetchFrom(ctx, peer, nil) && time.Since(began) < retryWithin {
			s.fetchFrom(ctx, peer, nil)
		}
	}
}

// fetchFrom fetches from one peer, and reports whether that went to the end. The new
// records of the linked origins are left to their links.
func (s *Store) fetchFrom(ctx context.Context, peer uint64, linked []uint64) bool {
	err := s.mesh.FetchHistory(ctx, peer, func(stream io.ReadWriter) error { return s.receive(stream, linked) })
	if err != nil && ctx.Err() == nil {
		s.options.Logger.Info("cannot fetch history from a peer", zap.String("boot", fmt.Sprintf("%016x", peer)), zap.Error(err))
	}
	return err == nil
}

func (s *Store) receive(stream io.ReadWriter, linked []uint64) error {
	wants := map[uint64]want{}
	s.mesh.Lock()
	for _, o := range s.origins {
		w := want{After: s.completeUpTo(o)}
		if slices.Contains(linked, o.boot) {
			w.After = math.MaxUint64
		}
		if o.unfilled {
			w.Hole = o.floor
		}
		wants[o.boot] = w
	}
	s.mesh.Unlock()
	if err := gob.NewEncoder(stream).Encode(request{Wants: wants, Sparse: true}); err != nil {
		return err
	}

	// The messages are indexed outside the lock, and then take the place of what is here.
	var staged *Store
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
		// If the peer evicted what it had yet to send, the span starts anew.
		if staged == nil || staged.origins[0].boot != p.Boot || staged.origins[0].through != p.After {
			staged = s.newStaging(&origin{boot: p.Boot, log: newMessageLog(), floor: p.After, unfilled: p.Unfilled})
		}
		if staged.stage(&p); p.Last {
			s.runInSteps((&merge{store: s, fetched: staged.origins[0]}).step)
			s.runInSteps(s.evict) // before the next origin adds to the excess
			staged = nil
		}
	}
}

// newStaging returns a store with no mesh and no readers, which holds one origin's
// parts to this store's size by the same rules, outside the lock.
func (s *Store) newStaging(o *origin) *Store {
	return &Store{options: Options{MaxBytes: s.options.MaxBytes, MaxAge: math.MaxInt64}, budget: budget.Unlimited{}, origins: []*origin{o}}
}

// stage adds a part to a staging store.
func (s *Store) stage(p *part) {
	o := s.origins[0]
	log := o.log
	o.through, o.state, o.changedAt = p.Through, p.State, p.ChangedAt
	for _, m := range p.Messages {
		s.weights.update(log.addEntry(entry{seq: m.Seq, index: m.Index, shared: m.Shared, at: m.At, payload: m.Payload}, m.Channel))
	}
	for _, l := range p.Losses {
		log.channel(l.Channel).lose(l.Lost)
	}
	if p.Forgotten != nil {
		log.forgotten.addAll(p.Forgotten)
		log.lost = log.lost.join(log.forgotten.all)
	}
	if p.ForgotSent {
		for name, c := range log.channels.Scan {
			c.lose(log.forgotten.of(name))
		}
	}
	log.head = max(log.head, log.lost.Seq)
	s.evict()
}
