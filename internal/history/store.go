// Package history keeps the recent messages of chosen channels, so that a reader
// can catch up on any node.
//
// Messages are stored under their origin, the boot that published them, with the
// record numbers of that boot's replay log. Those numbers are the same on every
// node, so a Cursor, which is a position for each origin, is too.
//
// A full store evicts from its heaviest channel, so a log has holes. Each channel knows how
// far its loss reaches, and a read reports a gap only for the losses of the channels that it selects.
//
// A Store is guarded by the mesh's lock. Its methods need that lock held, apart
// from Run and ServeFetch. Work that does not fit in the budget of one hold goes
// on in later ones: a read in its caller's, and the rest in those of Run.
package history

import (
	"context"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// Mesh is what a Store uses of the mesh, whose methods describe these.
type Mesh interface {
	sync.Locker
	OriginLocked(boot uint64) (position uint64, known, awaited bool)
	HistoryPeersLocked() []uint64
	FetchHistory(ctx context.Context, boot uint64, talk func(io.ReadWriter) error) error
}

// Options are the settings of a Store.
type Options struct {
	// Patterns name the channels to keep.
	Patterns []string
	// Hidden names channels that no read returns. Their messages are kept all the same,
	// so that a cursor counts a record's messages alike on every node.
	Hidden   []string
	MaxAge   time.Duration
	MaxBytes int64
	// ReplayAge is the mesh's: the most by which one node can lag another unawares.
	ReplayAge time.Duration
	Logger    *zap.Logger
	// Budget is the time left in a hold of the mesh's lock. Nil means no limit.
	Budget budget.Meter
}

// millis is a Unix time. Times cross nodes, whose clocks may differ by maxSkew.
type millis int64

const (
	minute  millis = 60_000
	maxSkew        = minute
)

// Store holds the kept messages of one node.
type Store struct {
	// Fixed by New and Attach.
	options      Options
	mesh         Mesh
	self         *origin
	outlines     []pattern.Outline // of options.Patterns
	patternsHash uint16
	budget       budget.Meter
	fetchDue     chan struct{} // signals Run
	backlogDue   chan struct{} // signals runBacklog

	// Guarded by the mesh's lock.
	followers Followers // may be nil
	kept      pattern.Index[struct{}]
	matches   []struct{}    // scratch
	origins   []*origin     // by boot
	since     millis        // a cursor from before it may have missed whole origins
	clock     millis        // time of this hold of the lock; 0 until somebody asks
	added     int           // messages since the last eviction
	grown     bool          // since the last eviction
	linked    bool          // there has been a link
	fetching  chan struct{} // closed when no fetch is under way or due; nil then
	arriving  *origin       // of the last message kept in this hold
	waiters   waiters

	weights   weights
	freeing   *channel // has entries left of the record that it lost last
	lastStamp stamp

	// Scratch for AppendHead.
	headPositions []position
	headBytes     []byte
}

// New returns an empty store. Attach must follow before the mesh starts.
func New(options Options) *Store {
	s := &Store{
		options: options, budget: options.Budget, since: millis(time.Now().UnixMilli()),
		fetchDue: make(chan struct{}, 1), backlogDue: make(chan struct{}, 1),
	}
	if s.budget == nil {
		s.budget = budget.Unlimited{}
	}
	s.kept.Meter, s.waiters.table = s.budget, newWaitTable(s.budget)
	sorted := slices.Compact(slices.Sorted(slices.Values(options.Patterns)))
	s.patternsHash = uint16(crc32.ChecksumIEEE([]byte(strings.Join(sorted, "\x00"))))
	for _, p := range options.Patterns {
		s.kept.Put(p, struct{}{})
		s.outlines = append(s.outlines, pattern.OutlineOf(p))
	}
	return s
}

// Attach gives the store its mesh, and that node's boot.
func (s *Store) Attach(mesh Mesh, boot uint64) {
	s.mesh = mesh
	s.self = s.origin(boot) // so that peers can learn that it has published nothing to keep
	s.Evict()
}

// Patterns returns the patterns of the channels to keep.
func (s *Store) Patterns() []string { return s.options.Patterns }

// Keeps reports whether a channel is kept.
func (s *Store) Keeps(channel []byte) bool {
	s.matches = s.kept.AppendMatches(s.matches[:0], channel)
	return len(s.matches) > 0
}

// outlineWork is the work of compiling one byte of a pattern.
const outlineWork = 16

// KeepsAll reports whether every channel that a pattern matches is known to be kept.
func (s *Store) KeepsAll(p string) bool {
	s.budget.Charge(len(p) * outlineWork)
	asked := pattern.OutlineOf(p)
	if asked.Literal {
		return s.Keeps([]byte(asked.Prefix))
	}
	return slices.Contains(s.options.Patterns, p) || slices.ContainsFunc(s.outlines, func(o pattern.Outline) bool { return o.Covers(asked) })
}

// KeepsNone reports whether no channel that a pattern matches can be kept.
func (s *Store) KeepsNone(p string) bool {
	s.budget.Charge(len(p) * outlineWork)
	asked := pattern.OutlineOf(p)
	if asked.Literal {
		return !s.Keeps([]byte(asked.Prefix))
	}
	return !slices.ContainsFunc(s.outlines, func(o pattern.Outline) bool { return !o.Excludes(asked) })
}

// Size returns the number of messages kept and the memory that they take, with what is
// remembered of dropped ones. It costs one step for each origin.
func (s *Store) Size() (messages int, bytes int64) {
	for _, o := range s.origins {
		messages, bytes = messages+o.log.len(), bytes+o.log.size()
	}
	return messages, bytes
}

// Keep stores a message if its channel is kept. A peer's store may have supplied it already.
func (s *Store) Keep(boot, seq uint64, channel, payload []byte) {
	if !s.Keeps(channel) {
		return
	}
	o := s.origin(boot)
	if seq <= o.through && seq != o.appending {
		return
	}
	s.wakeFor(boot, seq, channel)
	o.through, o.appending, s.grown = seq, seq, true
	s.added, s.arriving = s.added+1, o
	s.weights.update(o.log.add(seq, s.now(), channel, payload))
	s.budget.Charge(len(channel) + len(payload))
	s.announce(channel, payload)
}

func (s *Store) now() millis {
	if s.clock == 0 {
		s.clock = millis(time.Now().UnixMilli())
	}
	return s.clock
}
