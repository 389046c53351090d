//go:build !race

package allocation

// maxBatchAllocations covers the whole process: gossip adds a little, the replay log two for a
// segment while its link lags, and crypto/tls one for each read of a link.
const maxBatchAllocations = loadBatch / 20
