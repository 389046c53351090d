//go:build race

package gossip

// Under the race detector, sync.Pool drops items at random, which allocates.
const poolsDropItems = true
