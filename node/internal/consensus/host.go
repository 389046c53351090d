package consensus

import (
	"io"
	"time"
)

// TickEvery is how often a Host calls [Core.Tick]. Ticks that a stalled process has missed are not made up for,
// so that it does not take its own pause for the others' silence.
const TickEvery = 50 * time.Millisecond

// Lane is a queue of slow work. A Host does each lane's work in order, and different lanes at the same time.
type Lane int

// The lanes.
const (
	LaneLog      Lane = iota // writes and syncs the log
	LaneMachine              // calls the Machine
	LaneSnapshot             // writes snapshots and removes files
	LaneReceive              // stores a snapshot from the leader
	Lanes                    // their number
)

// Host gives a Core its goroutines, network and chance. It calls the Core's methods, other than those of [Log], and
// the functions named done one at a time, and follows each call or run of calls with [Core.Turn]. None of its own
// methods blocks or calls the Core.
type Host interface {
	// Wake asks for a Turn soon. Any goroutine may call it.
	Wake()
	// Run does work on a lane, and then calls done.
	Run(lane Lane, work, done func())
	// Send passes a message to the named node's [Core.Receive], or loses it.
	Send(to string, message Message)
	// Stream passes offer and what body writes to the named node's [Core.ReceiveSnapshot], apart from all other
	// work. It then calls done, with nil if that node took them.
	Stream(to string, offer Message, body func(io.Writer) error, done func(error))
	// Now is the time since any fixed moment. It only tunes speed.
	Now() time.Duration
	// Random draws a number.
	Random() uint64
	// Failed reports the error that has stopped the voter.
	Failed(err error)
}
