//go:build linux

package shared

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const runaway = "redis.call('SET', 'k', 'half') while true do end"

func startRunaway(t *testing.T) (c *clustertest.Cluster, leader *clustertest.Node, runner *redistest.Client) {
	c = clustertest.Start(t, 3, 1, "--busy-reply-threshold", "10")
	leader, runner = c.Leader(), c.Gateways()[0].Dial()
	runner.Check("+OK", "SET", "k", "before")
	runner.Send("EVAL", runaway, "0")
	leader.AwaitOutput("a script has passed busy-reply-threshold")
	return c, leader, runner
}

// expectUndone waits out the BUSY of a script that is ending.
func expectUndone(t *testing.T, n *clustertest.Node) {
	t.Helper()
	redistest.Eventually(t, "the end of the script", func() bool { return !n.Do("GET", "k").IsError("BUSY") })
	n.Dial().Check(`"before"`, "GET", "k")
}

func TestAScriptWhoseClientHasGoneIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(runner, other *redistest.Client){
		"it hangs up":  func(runner, _ *redistest.Client) { runner.Close() },
		"it is killed": func(_, other *redistest.Client) { other.Do("CLIENT", "KILL", "TYPE", "normal") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, leader, runner := startRunaway(t)
			gateway := c.Gateways()[0]
			other := gateway.Dial()
			leave(runner, other)
			leader.Crash()
			redistest.Eventually(t, "the end of the script", func() bool { return other.Do("GET", "k").Text == "before" })
		})
	}
}

// Otherwise SCRIPT KILL, which goes to the leader, would leave the script running on the one before.
func TestADeposedLeaderStopsItsScript(t *testing.T) {
	t.Parallel()
	c, old, runner := startRunaway(t)
	freeze(t, old)
	next := c.LeaderOf(clustertest.Without(c.Nodes, old))
	next.AwaitOutput("a script has passed busy-reply-threshold")
	thaw(t, old)
	c.Gateways()[0].Dial().Check("+OK", "SCRIPT", "KILL")
	if reply := runner.Next(); !reply.IsError("ERR Script killed") {
		t.Errorf("the script gave %s", reply)
	}
	expectUndone(t, old)
}
