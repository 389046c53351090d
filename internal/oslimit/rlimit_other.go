//go:build !unix || openbsd

package oslimit

import "math"

// Files returns a number that no process reaches.
func Files() int { return math.MaxInt32 }

func memoryResourceLimit() uint64 { return math.MaxInt64 }
