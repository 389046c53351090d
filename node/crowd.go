package node

import "time"

const (
	// crowdGap is the longest time between two batches of a crowd.
	crowdGap = 200 * time.Microsecond
	// crowdBatch is the largest batch for which a write of its own is a waste.
	crowdBatch = 4 << 10
)

// crowd notices when many clients each publish a little, as those do that wait
// for every reply. A write to a link for each would cost as much as all the rest.
type crowd struct {
	lastClient int64
	lastBatch  time.Time
}

// add notes a batch that published, and reports whether it is one of a crowd.
func (c *crowd) add(client int64, bytes int, now time.Time) bool {
	crowded := client != c.lastClient && bytes <= crowdBatch && now.Sub(c.lastBatch) < crowdGap
	c.lastClient, c.lastBatch = client, now
	return crowded
}
