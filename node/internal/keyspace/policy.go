package keyspace

import "slices"

// Policy is a value of maxmemory-policy.
type Policy uint8

// The policies. A volatile one evicts only keys that have a deadline.
const (
	NoEviction Policy = iota
	VolatileLRU
	VolatileLFU
	VolatileRandom
	VolatileTTL
	AllKeysLRU
	AllKeysLFU
	AllKeysRandom
)

// PolicyNames lists the names of the policies in Redis's order, which has the first one last.
var PolicyNames = []string{
	"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "allkeys-lru", "allkeys-lfu", "allkeys-random", "noeviction",
}

// PolicyNamed returns the policy that has one of PolicyNames.
func PolicyNamed(name string) Policy {
	return Policy((slices.Index(PolicyNames, name) + 1) % len(PolicyNames))
}

func (p Policy) String() string { return PolicyNames[(int(p)+len(PolicyNames)-1)%len(PolicyNames)] }

// ByFrequency reports whether the policy is one of the two LFU ones.
func (p Policy) ByFrequency() bool { return p == VolatileLFU || p == AllKeysLFU }

func (p Policy) volatile() bool { return p >= VolatileLRU && p <= VolatileTTL }

// Eviction says how keys are chosen for eviction.
type Eviction struct {
	Policy Policy
	// Samples is how many keys are drawn for each one that is evicted by recency or frequency.
	Samples int
	// LogFactor and DecayMinutes are lfu-log-factor and lfu-decay-time.
	LogFactor, DecayMinutes int
}
