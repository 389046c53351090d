// Package slots shares the process's open files among the Redis and HTTP ports,
// and keeps some from both for links and the disk. It has its own lock, so that a
// health check never waits for the engine's.
package slots

import (
	"container/list"
	"io"
	"sync"
)

const (
	// reservedFiles are kept from connections.
	reservedFiles = 512
	// spareConnections leave room for probes and scrapes on a node that is full of clients.
	spareConnections = 64
)

// ClientCapacity returns how many clients a limit on open files has room for.
func ClientCapacity(files int) int { return files - min(reservedFiles, files/4) }

// Pool counts open connections. When it is full, a new connection takes the place
// of the idle one that has been so for longest.
type Pool struct {
	files int

	mu    sync.Mutex
	limit int
	open  int
	idle  list.List // of *Slot, the oldest first
}

// NewPool returns a pool for a limit on open files. SetMaxClients must follow.
func NewPool(files int) *Pool { return &Pool{files: files} }

// SetMaxClients makes room for so many clients, at most ClientCapacity, and a few more connections.
// The limit never falls, so that clients from before a lowered setting cannot lock health checks out.
func (p *Pool) SetMaxClients(clients int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = max(p.limit, clients+max(min(spareConnections, (p.files-ClientCapacity(p.files))/4), 1))
}

// Slot is one connection's place in a pool.
type Slot struct {
	pool *Pool
	conn io.Closer

	// Guarded by the pool's lock.
	released bool
	idle     *list.Element // nil unless it may be closed to make room
}

// Take finds room for a connection, or returns nil. Release must follow when it closes, unless Keep has.
func (p *Pool) Take(conn io.Closer) *Slot {
	if !p.Enter() {
		return nil
	}
	return &Slot{pool: p, conn: conn}
}

// Enter is Take for a connection that is never idle, and so needs no Slot. Leave must follow if it reports true.
func (p *Pool) Enter() bool {
	var displaced *Slot
	p.mu.Lock()
	if p.open >= p.limit {
		if p.idle.Len() == 0 {
			p.mu.Unlock()
			return false
		}
		displaced = p.idle.Front().Value.(*Slot)
		displaced.releaseLocked()
	}
	p.open++
	p.mu.Unlock()
	if displaced != nil {
		displaced.conn.Close()
	}
	return true
}

// Leave undoes Enter or Keep.
func (p *Pool) Leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
}

// Replace names what has taken the connection's place, and reports false if the slot has gone to another meanwhile.
func (s *Slot) Replace(conn io.Closer) bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if !s.released {
		s.conn = conn
	}
	return !s.released
}

// SetIdle says whether the connection may be closed to make room. Of those that
// may, it becomes the last.
func (s *Slot) SetIdle(idle bool) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.leaveIdleLocked(); idle && !s.released {
		s.idle = s.pool.idle.PushBack(s)
	}
}

// Keep trades the slot for a place as Enter gives it, in the pool that it returns. That is nil if the slot has gone to another.
func (s *Slot) Keep() *Pool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.released {
		return nil
	}
	s.releaseLocked()
	s.pool.open++
	return s.pool
}

// Release gives the slot back. Further calls do nothing.
func (s *Slot) Release() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.releaseLocked()
}

func (s *Slot) releaseLocked() {
	if s.leaveIdleLocked(); !s.released {
		s.released = true
		s.pool.open--
	}
}

func (s *Slot) leaveIdleLocked() {
	if s.idle != nil {
		s.pool.idle.Remove(s.idle)
		s.idle = nil
	}
}
