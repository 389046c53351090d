// Package budget bounds the time for which a lock is held. Every loop under the
// lock asks Spent between its steps, and on true leaves the rest to a later hold.
//
// Reading the clock costs a tenth of a PUBLISH, so Spent reads it only after
// enough work has been counted. A step that may be much longer than an ordinary
// command says so with Charge.
package budget

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/steady"
)

const (
	// Slice is how long one hold may last before its loops yield.
	Slice = 2 * time.Millisecond
	// ShortSlice is the same for a holder that went ahead of others because it is usually quick.
	ShortSlice = Slice / 8
)

// Work is counted in bytes copied or compared, which take about a nanosecond each.
const (
	// Step is the work of an ordinary step, such as a lookup and a small copy.
	Step = 256
	// Unknown is the work of a step that may have taken any time. It makes Spent read the clock.
	Unknown = 128 * Step
)

// Meter is a Budget as the code under the lock sees it.
type Meter interface {
	// Charge counts work beyond that of an ordinary step.
	Charge(work int)
	// Spent counts one step, and reports whether the hold has had its time. Once
	// true, it stays so until the lock is released.
	Spent() bool
}

// Budget is the time left in one hold of a lock, and is guarded by that lock.
type Budget struct {
	began time.Duration // on the steady clock
	read  time.Duration // when the clock last was
	slice time.Duration
	work  int // since the clock was last read
	spent bool
}

// Reset starts a hold.
func (b *Budget) Reset() {
	now := steady.Now()
	*b = Budget{began: now, read: now, slice: Slice}
}

// Now reads the steady clock.
func (b *Budget) Now() time.Duration {
	b.read = steady.Now()
	return b.read
}

// LastReading returns the latest time that the budget has seen on that clock, which is in this hold.
func (b *Budget) LastReading() time.Duration { return b.read }

// Began returns the start of this hold on that clock.
func (b *Budget) Began() time.Duration { return b.began }

// Shorten gives this hold a ShortSlice.
func (b *Budget) Shorten() { b.slice = ShortSlice }

// Exhaust leaves this hold no more time.
func (b *Budget) Exhaust() { b.slice, b.spent = -1, true }

// Used returns the time since the hold started.
func (b *Budget) Used() time.Duration { return b.Now() - b.began }

// Exhausted reports whether Spent has found that a hold with a whole Slice is over.
func (b *Budget) Exhausted() bool { return b.spent && b.slice == Slice }

// Charge implements Meter.
func (b *Budget) Charge(work int) { b.work += min(work, Unknown) }

// Spent implements Meter.
func (b *Budget) Spent() bool {
	if b.work += Step; b.work >= Unknown {
		b.readClock()
	}
	return b.spent
}

func (b *Budget) readClock() { b.work, b.spent = 0, b.Used() > b.slice }

// Unlimited is a Meter that is never spent.
type Unlimited struct{}

// Charge implements Meter.
func (Unlimited) Charge(int) {}

// Spent implements Meter.
func (Unlimited) Spent() bool { return false }
