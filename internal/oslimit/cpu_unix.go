//go:build unix

package oslimit

import (
	"syscall"
	"time"
)

// CPUTime returns the processor time that the process has used.
func CPUTime() (user, system time.Duration) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}
