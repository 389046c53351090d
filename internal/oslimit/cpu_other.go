//go:build !unix

package oslimit

import "time"

// CPUTime is not known on this system.
func CPUTime() (user, system time.Duration) { return 0, 0 }
