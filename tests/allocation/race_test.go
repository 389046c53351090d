//go:build race

package allocation

// Under the race detector, pools drop a quarter of what they are given. That adds 100 to 300 allocations
// to a batch, and more if it is split into more writes, so this limit finds only a cost for each message.
const maxBatchAllocations = loadBatch / 2
