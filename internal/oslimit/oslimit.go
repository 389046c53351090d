// Package oslimit tells how much memory and how many files this process may use, and how
// much processor time it has used.
package oslimit

import (
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// givenLimit is GOMEMLIMIT, as it was before FitCollector.
var givenLimit = debug.SetMemoryLimit(-1)

// SystemMemory is the machine's, or 0 if the system does not tell.
var SystemMemory, _ = memlimit.FromSystem()

// Memory returns the least of GOMEMLIMIT, the control group's limit, the resource
// limits and the machine's memory.
func Memory() int64 {
	least := min(uint64(givenLimit), memoryResourceLimit())
	for _, read := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := read(); err == nil {
			least = min(least, limit)
		}
	}
	return int64(least)
}

// FitCollector has the garbage collector work harder as the process nears its
// memory, unless GOMEMLIMIT says when. Otherwise the heap grows to twice what is
// in use, whatever the limit. It is for a program's main function.
func FitCollector() {
	if givenLimit == math.MaxInt64 {
		debug.SetMemoryLimit(Memory() / 10 * 8)
	}
}
