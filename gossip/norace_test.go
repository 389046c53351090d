//go:build !race

package gossip

const poolsDropItems = false
