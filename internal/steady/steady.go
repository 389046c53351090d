// Package steady is the process's monotonic clock. A reading is the time since the process started. It
// takes a third of the memory of a time.Time, and is quicker to get, since it leaves the wall clock out.
package steady

import "time"

var start = time.Now()

// Now reads the clock.
func Now() time.Duration { return time.Since(start) }

// At returns the reading at a time that came from time.Now.
func At(t time.Time) time.Duration { return t.Sub(start) }
