//go:build unix && !openbsd

package oslimit

import (
	"math"
	"syscall"
)

// Files returns the soft limit on open files, which the Go runtime has raised as far as it goes.
func Files() int { return int(min(softLimit(syscall.RLIMIT_NOFILE), math.MaxInt32)) }

// runtimeReservation is address space that the Go runtime takes and does not fill.
const runtimeReservation = 1200 << 20

func memoryResourceLimit() uint64 {
	addresses := softLimit(syscall.RLIMIT_AS)
	return min(softLimit(syscall.RLIMIT_DATA), addresses-min(runtimeReservation, addresses/4*3))
}

func softLimit(resource int) uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return uint64(limit.Cur) //nolint:unconvert // it is signed on FreeBSD
}
