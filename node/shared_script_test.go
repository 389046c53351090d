package node_test

import (
	"fmt"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestScriptKillUndoesAScriptThatHasWritten(t *testing.T) {
	t.Parallel()
	const runaway = "redis.call('incr', 'n') redis.call('rpush', 'jobs', 'half') redis.call('publish', 'c', 'half') while true do end"
	for _, voters := range []string{"a", "a,b,c"} {
		t.Run(voters, func(t *testing.T) {
			t.Parallel()
			nodes := nodetest.Cluster(t, 3, "shared-keys", voters, "busy-reply-threshold", "10", "notify-keyspace-events", "Kl")
			i := nodetest.Leader(t, nodes...)
			leader, other := nodes[i], nodes[(i+1)%3]
			runner, operator, popper, subscriber := other.Dial(), nodes[(i+2)%3].Dial(), leader.Dial(), leader.Dial()
			subscriber.Do("PSUBSCRIBE", "*")
			popper.Send("BLPOP", "jobs", "0")
			awaitBlocked(t, leader, 1)

			var raw []byte
			for _, command := range [][]string{{"INCR", "n"}, {"MULTI"}, {"INCR", "n"}, {"EVAL", runaway, "0"}, {"EXEC"}, {"INCR", "n"}} {
				raw = append(raw, redistest.Encode(command...)...)
			}
			runner.SendRaw(raw)
			redistest.Eventually(t, "the warning", func() bool { return leader.Logs.FilterMessageSnippet("busy-reply-threshold").Len() > 0 })
			operator.Check("+OK", "SCRIPT", "KILL")
			runner.Expect(":1", "+OK", "+QUEUED", "+QUEUED",
				"-ERR Script killed by user with SCRIPT KILL; its writes were undone, with any transaction around it", ":2")

			runner.Check(":1", "RPUSH", "jobs", "whole")
			popper.Expect(`*["jobs" "whole"]`)
			for _, event := range []string{"rpush", "lpop"} {
				subscriber.Expect(fmt.Sprintf(`*["pmessage" "*" "__keyspace@0__:jobs" %q]`, event))
			}
			c := leader.Dial()
			c.Check("+OK", "SAVE")
			nodetest.Start(t, "dir", c.Do("CONFIG", "GET", "dir").Items[1].Text).Dial().Check(`"2"`, "GET", "n")
		})
	}
}
