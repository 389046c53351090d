package eventloop

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

// place is where a socket is between its turns.
type place uint8

const (
	running place = iota // in a turn, or before the first or after the last
	waiting
	queued
)

// schedule is what decides when a socket has a turn. The loop's mutex guards it.
type schedule struct {
	handler Handler
	behind  *Socket    // in the loop's queue
	changed *sync.Cond // nil until a goroutine has waited for input or room

	// input means that a read may find something. The reader clears it without the mutex.
	input atomic.Bool
	// readsToEnd means that a short read does not show the socket to be empty, since its end or urgent data has come.
	readsToEnd atomic.Bool

	place       place
	next        Next
	wideFlushes uint8
	long        bool // its last turn was
	woken       bool
	interrupted bool
	room        bool // for output, since a write last found none
}

// Serve hands the socket to its reader, whose first turn comes at once.
func (s *Socket) Serve(h Handler) {
	s.loop.mu.Lock()
	defer s.loop.unlockAndSignal()
	s.handler, s.next = h, Again
	s.leaveLocked()
}

// Wake gives the handler a turn that begins after the call.
func (s *Socket) Wake() {
	s.loop.mu.Lock()
	defer s.loop.unlockAndSignal()
	s.woken = true
	s.loop.scheduleLocked(s)
}

// Interrupt is Wake for a reader that waits for input, in or out of a turn.
func (s *Socket) Interrupt() {
	s.loop.mu.Lock()
	defer s.loop.unlockAndSignal()
	s.interrupted = true
	s.noteLocked(event{})
}

// TakeInput is for the reader. It reports whether a read may find something. Input that is there by then is not
// reported again, so the reader must take it all or call KeepInput.
func (s *Socket) TakeInput() bool { return s.input.Swap(false) }

// KeepInput undoes TakeInput.
func (s *Socket) KeepInput() { s.input.Store(true) }

// NoteShortRead follows a read that did not fill its buffer.
func (s *Socket) NoteShortRead() {
	if s.readsToEnd.Load() {
		s.KeepInput()
	}
}

// AwaitInput waits until a read is worth a try, or reports an Interrupt. It is not for a turn.
func (s *Socket) AwaitInput() (interrupted bool) {
	s.await(func() bool {
		interrupted, s.interrupted = s.interrupted, false
		return interrupted || s.input.Load()
	})
	return interrupted
}

// AwaitRoom follows a write that found the socket full, and waits until another is worth a try.
func (s *Socket) AwaitRoom() {
	s.await(func() (room bool) {
		room, s.room = s.room, false
		return room
	})
}

func (s *Socket) await(done func() bool) {
	s.loop.mu.Lock()
	defer s.loop.mu.Unlock()
	for !done() && !s.fd.closed() {
		if s.changed == nil {
			s.changed = sync.NewCond(&s.loop.mu)
		}
		s.changed.Wait()
	}
}

func (s *Socket) noteLocked(e event) {
	if e.unusual {
		s.readsToEnd.Store(true)
	}
	if s.room = s.room || e.room; e.input {
		s.input.Store(true)
	}
	if s.loop.scheduleLocked(s); s.changed != nil {
		s.changed.Broadcast()
	}
}

func (s *Socket) dueLocked() bool {
	switch {
	case s.next == End || s.wideFlushes >= maxWideFlushes:
		return false
	case s.next == Input:
		return s.woken || s.interrupted || s.input.Load()
	}
	return s.woken || s.next != Wake
}

// leaveLocked ends the socket's run of turns on one goroutine.
func (s *Socket) leaveLocked() {
	if s.next == End {
		go s.handler.End()
		return
	}
	s.place = waiting
	s.loop.scheduleLocked(s)
}

// serveApart takes turns for as long as they are due, on a goroutine that is not the loop's.
func (s *Socket) serveApart() {
	l := s.loop
	var turn Turn
	l.mu.Lock()
	defer l.unlockAndSignal()
	for due := true; due; due = s.long && s.dueLocked() {
		s.woken, s.interrupted = false, false
		l.mu.Unlock()
		began := steady.Now()
		next := s.handler.Serve(&turn)
		took := steady.Now() - began
		l.mu.Lock()
		s.endTurnApartLocked(&turn, next, took)
	}
	s.leaveLocked()
}

// endTurnApartLocked writes the output of a turn that is no part of a round. It releases the mutex meanwhile.
func (s *Socket) endTurnApartLocked(turn *Turn, next Next, took time.Duration) {
	var alone round
	long := took >= longTurn
	s.next, s.long = next, long
	alone.take(turn, s)
	s.loop.mu.Unlock()
	if s.loop.flush(&alone); long {
		runtime.Gosched() // those who waited for the same lock need a core too
	}
	s.loop.mu.Lock()
}
