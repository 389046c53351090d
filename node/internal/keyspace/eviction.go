package keyspace

import "strings"

// Policy is a value of maxmemory-policy. The zero Policy evicts nothing.
type Policy string

// ByFrequency reports whether the policy is one of the two LFU ones.
func (p Policy) ByFrequency() bool { return strings.HasSuffix(string(p), "-lfu") }

// Eviction says how keys are chosen for eviction.
type Eviction struct {
	Policy Policy
	// Samples is how many keys are compared for each one that is evicted.
	Samples int
	// LogFactor and DecayMinutes are lfu-log-factor and lfu-decay-time.
	LogFactor, DecayMinutes int
}
