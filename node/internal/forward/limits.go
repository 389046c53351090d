package forward

import "time"

// How often a [Transport] must act.
const (
	// TickEvery is the time between calls of Node.Tick.
	TickEvery = 50 * time.Millisecond
	// HeartbeatEvery is the time between two of Node.Heartbeat on each Wire.
	HeartbeatEvery = 200 * time.Millisecond
)

const (
	defaultTimeout = 5 * time.Second
	// maxSilence closes a stream. A failover does not wait for it, since a new leader announces itself.
	maxSilence = 1500 * time.Millisecond
	// maxFrame has room for a batch or answer and the fields around it.
	maxFrame = MaxBatch + 1<<10
	// maxName is the longest name of a node that is accepted from a peer.
	maxName = 1 << 10
	// maxPeers bounds the streams that a node dials, and maxCallers those that it accepts.
	maxPeers, maxCallers = 64, 4096
	// maxRemotes bounds the connections of one origin.
	maxRemotes = 1 << 20
	// overhead estimates the memory of a batch, answer or record beyond its bytes.
	overhead = 96
	// keptBuffer is the largest buffer that is kept for reuse.
	keptBuffer = 256 << 10
)

// limits are the bounds that tests lower. One item may always pass a bound that has not been reached.
type limits struct {
	// window is how much an origin sends ahead of the answers. Both ends must agree on it.
	window int
	// entry ends a round of batches, so that the log can start on their effects.
	entry int
	// uncommitted and held stop the leader from running batches until the log has caught up.
	uncommitted, held int
	// output stops the batches of one origin until it has read its answers.
	output int
	// excess is what an origin may be sent beyond output, in notices and the answers of blocked batches, which
	// cannot be put off. Past it, the origin's stream is closed.
	excess int
	// originRecords and allRecords bound the records of one origin and of all, and origins their number.
	originRecords, allRecords, origins int
	// recordAge is how long the records of an origin outlast its last write.
	recordAge time.Duration
}

var defaultLimits = limits{
	window: 8 << 20, entry: 1 << 20, uncommitted: 16 << 20, held: 64 << 20, output: 16 << 20, excess: 256 << 20,
	originRecords: 128 << 20, allRecords: 256 << 20, origins: 4096, recordAge: 10 * time.Minute,
}

// emptied returns a buffer for reuse, or nil if it is too large to keep.
func emptied(buffer []byte) []byte {
	if cap(buffer) > keptBuffer {
		return nil
	}
	return buffer[:0]
}
