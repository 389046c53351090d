package consensus_test

import (
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func TestWritesWaitForTheLastCommitOnlyAmongNearVoters(t *testing.T) {
	for latency, waits := range map[time.Duration]bool{200 * time.Microsecond: true, 60 * time.Millisecond: false} {
		c := newCluster(t, 1, "abc", "abc")
		c.MaxLatency = latency
		for _, node := range c.Nodes() {
			node.Delays[consensus.LaneLog], node.SnapshotAfter = 200*time.Microsecond, 1<<20
		}
		c.found().Run(500 * time.Millisecond)
		leader, before := c.Leader(), len(c.history)
		logAfterWrite := func() int64 {
			c.write()
			c.Run(consensus.TickEvery + time.Millisecond)
			return leader.Status().LogBytes
		}
		c.Isolate(leader.Name)
		if first, second := logAfterWrite(), logAfterWrite(); (second == first) != waits {
			t.Errorf("with a latency of %v, a write behind an open commit took the log from %d to %d bytes", latency, first, second)
		}
		c.Heal()
		c.await("both writes", time.Second, func() bool { return len(c.history) == before+2 })
	}
}
