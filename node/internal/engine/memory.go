package engine

import (
	"cmp"
	"slices"
)

// clientMemory is the part of maxmemory-clients that no table counts for itself.
type clientMemory struct {
	held    int64 // input, transactions, watched keys and names
	freeing int64 // of clients that were closed, until their goroutines have released it
}

// SetInput records how much a client has sent that has not run, and the memory of its
// parked command. It counts the rest of the client's memory anew.
func (s *State) SetInput(c *Client, bytes, parked int) {
	c.input = bytes
	queued := int64(c.Multi.Bytes() + c.Watcher.Bytes())
	// An input buffer doubles as it grows.
	held := int64(2*bytes+parked) + queued + int64(len(c.Name)+len(c.LibName)+len(c.LibVersion))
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
	return c.heldBytes + c.Out.Pending() + c.Subscriber.Bytes() + s.tracking.BytesOf(c)
}

// allClientMemory counts what clients share once.
func (s *State) allClientMemory() int64 {
	return s.memory.held + s.outboxes.Account().Bytes() + s.Broker.Bytes() + s.tracking.Bytes()
}

func (s *State) enforceClientMemory() {
	if limit := s.settings.MaxClientMemory; limit > 0 && s.allClientMemory()-s.memory.freeing > limit {
		s.closeLargestClients()
	}
}

// closeLargestClients goes a tenth below the limit, so that the search is rare.
func (s *State) closeLargestClients() {
	type candidate struct {
		client *Client
		bytes  int64
	}
	var candidates []candidate
	for _, c := range s.clients.All() {
		if bytes := s.MemoryOf(c); bytes > 0 && !c.aborted && !c.NoEvict {
			candidates = append(candidates, candidate{c, bytes})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, largest := range candidates {
		// The total is read anew, since closing a client may free twice its bytes: buffers are rounded up.
		if s.allClientMemory()-s.memory.freeing <= s.settings.MaxClientMemory/10*9 {
			return
		}
		s.Kill(largest.client, ClosedForMemory)
	}
}
