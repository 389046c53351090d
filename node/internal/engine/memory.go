package engine

import (
	"container/heap"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// clientMemory is the part of maxmemory-clients that no table counts for itself.
type clientMemory struct {
	held    int64           // input, transactions, watched keys and names
	freeing int64           // of clients that were closed, until their goroutines have released it
	search  *largestClients // nil unless one is under way
}

// SetInput records how much a client has sent that has not run, and the memory of its
// parked command. It counts the rest of the client's memory anew.
func (s *State) SetInput(c *Client, bytes, parked int) {
	c.input = bytes
	queued := int64(c.Multi.Bytes() + c.Watcher.Bytes())
	// An input buffer doubles as it grows.
	held := int64(2*bytes+parked) + queued + int64(len(c.Name)+len(c.Library.Name)+len(c.Library.Version))
	s.memory.held += held - c.heldBytes
	c.heldBytes = held
}

// CheckInputLimit closes a client that has more input waiting than one may.
func (s *State) CheckInputLimit(c *Client) {
	if waiting := int64(c.input + c.Multi.Bytes() + c.Watcher.Bytes()); waiting > s.settings.MaxInput && !c.closing {
		s.Dismiss(c, ClosedForInput)
	}
}

// MemoryOf estimates what a client would take if it shared nothing with others.
func (s *State) MemoryOf(c *Client) int64 {
	bytes := c.heldBytes + c.Out.Pending() + c.Subscriber.Bytes() + s.tracking.BytesOf(c)
	if c.member != nil {
		bytes += c.member.seats.Bytes()
	}
	return bytes
}

// allClientMemory counts what clients share once.
func (s *State) allClientMemory() int64 {
	return s.memory.held + s.outboxes.Account().Bytes() + s.Broker.Bytes() + s.presence.Bytes() + s.tracking.Bytes()
}

// keptClientMemory leaves out what closed clients are about to release.
func (s *State) keptClientMemory() int64 { return s.allClientMemory() - s.memory.freeing }

// enforceClientMemory goes a tenth below the limit, so that the search is rare.
func (s *State) enforceClientMemory() {
	limit, m := s.settings.MaxClientMemory, &s.memory
	if m.search == nil && limit > 0 && s.keptClientMemory() > limit {
		m.search = &largestClients{unmeasured: s.clients.Cursor(), excess: s.keptClientMemory() - limit/10*9}
	}
	if m.search != nil && (limit == 0 || s.measureClients(m.search) && s.closeLargestClients(m.search, limit/10*9)) {
		m.search = nil
	}
}

// largestClients is a search for the clients to close, which may take several holds.
type largestClients struct {
	unmeasured *shrinking.Cursor[int64, *Client]
	measured   clientsBySize
	// excess is what is left to free. It does not follow growth during the search, which may be
	// that of a client already measured as small. The next search finds that one.
	excess int64
}

func (s *State) measureClients(l *largestClients) (done bool) {
	for steps := 0; steps < minSteps || !s.putOff(); steps++ {
		_, c, more := l.unmeasured.Next()
		if !more {
			return true
		}
		l.measured.add(c, s.closableMemory(c))
	}
	return false
}

// closableMemory is 0 for a client that may not be closed for its memory.
func (s *State) closableMemory(c *Client) int64 {
	if c.aborted || c.NoEvict {
		return 0
	}
	return s.MemoryOf(c)
}

func (s *State) closeLargestClients(l *largestClients, target int64) (done bool) {
	for steps := 0; len(l.measured) > 0 && l.excess > 0 && s.keptClientMemory() > target; steps++ {
		if steps >= minSteps && s.putOff() {
			return false
		}
		largest := heap.Pop(&l.measured).(sizedClient)
		if bytes := s.closableMemory(largest.client); bytes < largest.bytes { // it has shrunk or gone since
			l.measured.add(largest.client, bytes)
			continue
		}
		// The total is read anew, since closing a client may free twice its bytes: buffers are rounded up.
		before := s.keptClientMemory()
		s.Kill(largest.client, ClosedForMemory)
		l.excess -= before - s.keptClientMemory()
	}
	return true
}

type sizedClient struct {
	client *Client
	bytes  int64
}

// clientsBySize is a heap with the largest first.
type clientsBySize []sizedClient

func (h *clientsBySize) add(c *Client, bytes int64) {
	if bytes > 0 {
		*h = append(*h, sizedClient{c, bytes})
		heap.Fix(h, len(*h)-1)
	}
}

func (h clientsBySize) Len() int           { return len(h) }
func (h clientsBySize) Less(i, j int) bool { return h[i].bytes > h[j].bytes }
func (h clientsBySize) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *clientsBySize) Push(c any)        { *h = append(*h, c.(sizedClient)) }

func (h *clientsBySize) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
