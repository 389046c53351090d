package stats

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// An entry keeps as much of a call as one in Redis does.
const (
	slowArgs     = 32
	slowArgBytes = 128
)

// SlowCall is an entry of the slow log.
type SlowCall struct {
	ID         int64
	At         time.Time
	Took       time.Duration
	Args       []string
	Addr, Name string
}

// SlowLog is the latest calls that were slow.
type SlowLog struct {
	slowerThan time.Duration
	limit      int
	calls      []*SlowCall // the oldest first
	nextID     int64
}

// Takes reports whether a call of this length belongs in the log.
func (l *SlowLog) Takes(took time.Duration) bool {
	return took >= l.slowerThan && l.slowerThan >= 0 && l.limit > 0
}

// Add logs a call, and copies the start of its arguments and of its client's name.
func (l *SlowLog) Add(args [][]byte, took time.Duration, addr, name string) {
	call := &SlowCall{ID: l.nextID, At: time.Now(), Took: took, Addr: addr, Name: strings.Clone(name[:min(len(name), slowArgBytes)])}
	for i, arg := range args[:min(len(args), slowArgs)] {
		switch {
		case i == slowArgs-1 && len(args) > slowArgs:
			call.Args = append(call.Args, fmt.Sprintf("... (%d more arguments)", len(args)-i))
		case len(arg) > slowArgBytes:
			call.Args = append(call.Args, fmt.Sprintf("%s... (%d more bytes)", arg[:slowArgBytes], len(arg)-slowArgBytes))
		default:
			call.Args = append(call.Args, string(arg))
		}
	}
	l.nextID++
	l.calls = append(l.calls, call)
	l.trim()
}

func (l *SlowLog) trim() {
	if excess := len(l.calls) - l.limit; excess > 0 {
		clear(l.calls[:excess])
		l.calls = l.calls[excess:]
	}
}

// Len counts the entries.
func (l *SlowLog) Len() int { return len(l.calls) }

// Latest yields so many entries, which must not be more than Len, the newest first.
func (l *SlowLog) Latest(count int) iter.Seq2[int, *SlowCall] {
	return slices.Backward(l.calls[len(l.calls)-count:])
}

// Reset drops the entries. Their ids are not used again.
func (l *SlowLog) Reset() { l.calls = nil }
