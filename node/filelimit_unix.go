//go:build unix

package node

import (
	"math"
	"syscall"
)

// openFileLimit returns the soft limit, which the Go runtime has raised as far as it goes.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
