// Package history keeps the recent messages of chosen channels, so that a reader
// can catch up on any node.
//
// Messages are filed under their origin, the boot that published them, with the
// record numbers of that boot's replay log. Those numbers are the same on every
// node, so a Cursor, which is a position for each origin, is too.
//
// A Store is the mesh's Keeper and is guarded by the mesh's lock. Its methods
// need that lock held, apart from Run and Donate.
package history

import (
	"cmp"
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
	DonorsLocked() []uint64
	AskKeeper(ctx context.Context, boot uint64, talk func(io.ReadWriter) error) error
}

// Options are the settings of a Store.
type Options struct {
	// Patterns name the channels to keep.
	Patterns []string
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

type originState uint8

const (
	open  originState = iota
	ended             // it said goodbye
	cut               // it went without one, so its last messages may be lost
)

// origin is what is kept of one boot. The store has every message of it that is
// numbered above floor and up to through.
type origin struct {
	boot           uint64
	log            messageLog
	floor, through uint64
	unfilled       bool   // floor is from a hole that a peer may fill, not from eviction
	appending      uint64 // the record whose messages are arriving
	state          originState
	changedAt      millis // when it was first heard of, or its state changed
}

// head is the position of a reader who has seen all that is here.
func (o *origin) head() uint64 {
	if o.log.len() == 0 {
		return o.floor
	}
	return o.log.at(o.log.end - 1).seq
}

// Store holds the kept messages of one node.
type Store struct {
	// Fixed by New and Attach.
	options      Options
	mesh         Mesh
	outlines     []pattern.Outline // of options.Patterns
	patternsHash uint16
	fetchDue     chan struct{} // signals Run

	// Guarded by the mesh's lock.
	kept     pattern.Index[struct{}]
	matches  []struct{}    // scratch
	holding  []*origin     // scratch
	origins  []*origin     // by boot
	since    millis        // a cursor from before it may have missed whole origins
	clock    millis        // time of this hold of the lock; 0 until somebody asks
	grown    bool          // since the last Settle
	linked   bool          // there has been a link
	fetching chan struct{} // closed when no fetch is under way or due; nil then
	waiters  waiters
}

// New returns an empty store. Attach must follow before the mesh starts.
func New(options Options) *Store {
	s := &Store{options: options, fetchDue: make(chan struct{}, 1), since: millis(time.Now().UnixMilli())}
	sorted := slices.Compact(slices.Sorted(slices.Values(options.Patterns)))
	s.patternsHash = uint16(crc32.ChecksumIEEE([]byte(strings.Join(sorted, "\x00"))))
	for _, p := range options.Patterns {
		s.kept.Put(p, struct{}{})
		s.outlines = append(s.outlines, pattern.OutlineOf(p))
	}
	return s
}

// Attach gives the store the mesh whose Keeper it is, and that node's boot.
func (s *Store) Attach(mesh Mesh, boot uint64) {
	s.mesh = mesh
	s.origin(boot) // so that peers can learn that it has published nothing to keep
	s.Evict()
}

// Patterns returns the patterns of the channels to keep.
func (s *Store) Patterns() []string { return s.options.Patterns }

// Keeps reports whether a channel is kept.
func (s *Store) Keeps(channel []byte) bool {
	s.matches = s.kept.AppendMatches(s.matches[:0], channel)
	return len(s.matches) > 0
}

// KeepsAll reports whether every channel that a pattern matches is known to be kept.
func (s *Store) KeepsAll(p string) bool {
	asked := pattern.OutlineOf(p)
	if asked.Literal {
		return s.Keeps([]byte(asked.Prefix))
	}
	return slices.Contains(s.options.Patterns, p) || slices.ContainsFunc(s.outlines, func(o pattern.Outline) bool { return o.Covers(asked) })
}

// KeepsNone reports whether no channel that a pattern matches can be kept.
func (s *Store) KeepsNone(p string) bool {
	asked := pattern.OutlineOf(p)
	if asked.Literal {
		return !s.Keeps([]byte(asked.Prefix))
	}
	return !slices.ContainsFunc(s.outlines, func(o pattern.Outline) bool { return !o.Excludes(asked) })
}

// Size returns the number of messages kept and the memory that they take.
func (s *Store) Size() (messages int, bytes int64) {
	for _, o := range s.origins {
		messages, bytes = messages+o.log.len(), bytes+o.log.bytes
	}
	return messages, bytes
}

// Keep files a message if its channel is kept. A peer's store may have supplied it already.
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
	o.log.add(seq, s.now(), channel, payload)
}

// Linked notes that an origin's messages are arriving again, and that those up
// to skipped will not.
func (s *Store) Linked(boot, skipped uint64) {
	o := s.origin(boot)
	if o.state == cut {
		o.state, o.changedAt = open, s.now()
	}
	if skipped > o.through {
		// What came before a hole is of no use to a cursor.
		s.wakeAll()
		o.log.clear()
		o.floor, o.through, o.unfilled = skipped, skipped, true
	}
	if !s.linked || o.unfilled {
		s.linked = true
		s.requestFetch()
	}
}

// Left notes that an origin has said goodbye after its last message.
func (s *Store) Left(boot uint64) {
	o := s.origin(boot)
	o.through, o.state, o.changedAt = s.reach(o), ended, s.now()
}

// Lost notes that the mesh has given up on an origin. Peers may have heard more of it.
func (s *Store) Lost(boot uint64) {
	s.cut(s.origin(boot))
	s.requestFetch()
}

func (s *Store) cut(o *origin) {
	if o.state == open {
		s.wakeAll()
		o.through, o.state, o.changedAt = s.reach(o), cut, s.now()
	}
}

// reach returns how far the store is complete for an origin. The mesh's position
// also passes the records that are not kept.
func (s *Store) reach(o *origin) uint64 {
	position, _, _ := s.mesh.OriginLocked(o.boot)
	return max(o.through, position)
}

func (s *Store) search(boot uint64) (int, bool) {
	return slices.BinarySearchFunc(s.origins, boot, func(o *origin, boot uint64) int { return cmp.Compare(o.boot, boot) })
}

// origin finds or adds an origin.
func (s *Store) origin(boot uint64) *origin {
	i, found := s.search(boot)
	if !found {
		s.origins = slices.Insert(s.origins, i, &origin{boot: boot, changedAt: s.now()})
	}
	return s.origins[i]
}

func (s *Store) now() millis {
	if s.clock == 0 {
		s.clock = millis(time.Now().UnixMilli())
	}
	return s.clock
}
