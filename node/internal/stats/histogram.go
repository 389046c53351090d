package stats

import (
	"math"
	"math/bits"
	"time"
)

// Each doubling of the nanoseconds has 1<<stepBits buckets, so that a bucket is 3% wide at most.
const (
	stepBits    = 5
	longestBits = 37 // about two minutes; longer times count as that
	buckets     = (longestBits - stepBits + 1) << stepBits
)

// Histogram is a distribution of times, in constant memory.
type Histogram struct {
	total  uint64
	counts [buckets]uint64
}

func bucketOf(took time.Duration) int {
	n := uint64(min(max(took, 0), 1<<longestBits-1))
	shift := max(bits.Len64(n)-stepBits-1, 0)
	return shift<<stepBits + int(n>>shift)
}

// endOf returns the longest time in a bucket.
func endOf(bucket int) time.Duration {
	shift := max(bucket>>stepBits-1, 0)
	return time.Duration(bucket-shift<<stepBits+1)<<shift - 1
}

// Add counts calls that each took a time.
func (h *Histogram) Add(took time.Duration, calls uint64) {
	h.counts[bucketOf(took)] += calls
	h.total += calls
}

// Calls returns how many were added.
func (h *Histogram) Calls() uint64 { return h.total }

// Percentile returns the time within which that percentage of the calls ended.
func (h *Histogram) Percentile(percent float64) time.Duration {
	wanted, seen := max(uint64(math.Round(percent/100*float64(h.total))), 1), uint64(0)
	for bucket := range h.counts {
		if seen += h.counts[bucket]; seen >= min(wanted, h.total) {
			return endOf(bucket)
		}
	}
	return 0
}

// Doubling is the number of calls that were shorter than a limit.
type Doubling struct {
	Limit time.Duration
	Calls uint64
}

// Doublings returns the limits that double from about a microsecond, without those that add no call.
func (h *Histogram) Doublings() (all []Doubling) {
	var bucket int
	var seen uint64
	for limit := 1024 * time.Nanosecond; seen < h.total; limit *= 2 {
		before := seen
		for ; bucket < buckets && endOf(bucket) < limit; bucket++ {
			seen += h.counts[bucket]
		}
		if seen > before {
			all = append(all, Doubling{limit, seen})
		}
	}
	return all
}
