package consensus_test

import (
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func TestAVoterWithNoRoomForTheSnapshotSaysSo(t *testing.T) {
	c := newCluster(t, 1, "abc", "abc").found()
	node := c.follower()
	node.Kill()
	stop := c.load(5 * time.Millisecond)
	c.Run(2 * time.Second)
	stop()
	c.start(node)
	node.Disk.Err = syscall.ENOSPC
	c.awaitProblem(node.Name, "cannot write a snapshot", syscall.ENOSPC.Error())
	node.Disk.Err = nil
	if c.converge("abc"); node.Status().Problem != "" {
		c.fatalf("the problem stays")
	}
}

func TestASlowDiskIsLogged(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	c := newCluster(t, 1, "a", "a")
	c.Node("a").Logger = zap.New(core)
	if c.found(); logs.Len() > 0 {
		t.Fatalf("a quick disk gave %v", logs.All())
	}
	c.Node("a").Delays[consensus.LaneLog] = 3 * time.Second
	c.load(100 * time.Millisecond)
	c.await("a warning", 20*time.Second, func() bool { return logs.FilterMessageSnippet("disk is slow").Len() > 0 })
}
