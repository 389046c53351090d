package gossip

import (
	"iter"
	"sync"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

// Lock guards a Mesh and its host. Unlock must call Mesh.TakeOutputLocked as the
// last step of the hold, and flush the result after the release.
type Lock interface {
	sync.Locker
	// Charge counts work in this hold of the lock, in bytes copied or compared.
	Charge(work int)
	// Spent counts one step of a loop, and reports whether this hold has had its
	// time. The mesh then leaves the rest of that loop to a later hold.
	Spent() bool
}

// loopLock is the Lock of a host whose event loops read the links too.
type loopLock interface {
	EventLoops() *eventloop.Group
	// UnlockInTurn is Unlock that leaves the writes to the turn.
	UnlockInTurn(*eventloop.Turn)
}

// Lock takes the lock that guards the mesh and its host.
func (m *Mesh) Lock() { m.lock.Lock() }

// Unlock releases the lock, and then writes what was queued under it.
func (m *Mesh) Unlock() { m.lock.Unlock() }

// yieldLocked lets others have the lock, and returns with a new time budget.
func (m *Mesh) yieldLocked() {
	m.Unlock()
	m.lockAgain()
}

// lockAgain is Lock for a loop that has used up a budget. Only one such loop at a time competes
// for the lock, so the host's clients wait for one of their holds however many links are busy.
// The queue is the mesh's own: behind the host's heavy clients, a link could time out.
func (m *Mesh) lockAgain() {
	m.yielded <- struct{}{}
	m.Lock()
	<-m.yielded
}

// ownTopicsLocked returns the host's topics for a walk that may release the lock.
func (m *Mesh) ownTopicsLocked() iter.Seq2[Topic, int] {
	if _, own := m.lock.(*ownLock); !own {
		return m.host.Interest()
	}
	// A Host is promised that the lock is held throughout Interest, so it is copied now.
	var topics []Topic
	var counts []int
	for topic, subscribers := range m.host.Interest() {
		topics, counts = append(topics, topic), append(counts, subscribers)
	}
	return func(yield func(Topic, int) bool) {
		for i, topic := range topics {
			if !yield(topic, counts[i]) {
				return
			}
		}
	}
}

// Output is the frames that one hold of the lock has queued on links.
type Output struct {
	links      *socket.Batch // nil if there are none
	expectMore bool
}

// TakeOutputLocked ends a hold of the lock. It queues the links' frames, and calls
// neither Deliver nor Report.
func (m *Mesh) TakeOutputLocked() Output {
	out := Output{expectMore: m.expectMore}
	if len(m.dirty) > 0 {
		out.links = socket.NewBatch()
		for _, l := range m.dirty {
			out.links.Add(&l.socket, l.queueFrames())
		}
		clear(m.dirty)
		m.dirty = m.dirty[:0]
	}
	m.expectMore, m.clock = false, 0
	return out
}

// Flush writes the frames, and the host's own output unless that is nil. It is
// called without the lock.
func (o Output) Flush(host Flusher) {
	// Links go first, since their messages have further to travel, unless they wait for more.
	if o.links != nil && !o.expectMore {
		o.links.Flush()
	}
	if host != nil {
		host.Flush()
	}
	if o.links != nil && o.expectMore {
		o.links.FlushSoon()
	}
}

// LeaveTo takes the place of Flush in the turn of an event loop.
func (o Output) LeaveTo(turn *eventloop.Turn) {
	if o.links != nil {
		turn.Links = o.links
	}
}

// ExpectMoreLocked says that other goroutines are likely to be about to publish
// a little each, so this release of the lock lets them share its writes to links.
func (m *Mesh) ExpectMoreLocked() { m.expectMore = true }

// ownLock is the Lock of a mesh whose host has none.
type ownLock struct {
	mesh *Mesh
	host Host
	mu   sync.Mutex
	budget.Budget
}

func (l *ownLock) Lock() {
	l.mu.Lock()
	l.Reset()
}

func (l *ownLock) Unlock() {
	hostOutput := l.host.Settle()
	l.mesh.history.Evict()
	linkOutput := l.mesh.TakeOutputLocked()
	l.mu.Unlock()
	linkOutput.Flush(hostOutput)
}
