package node_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func namesBothOptions(reply redistest.Frame) bool {
	return reply.IsError("ERR") && strings.Contains(reply.Text, "--shared-keys") && strings.Contains(reply.Text, "--keys yes")
}

func TestKeysNoRefusesEveryCommandOnKeys(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "keys", "No").Dial()
	refused := 0
	for _, info := range c.Do("COMMAND").Items {
		name, flags := info.Items[0].Text, info.Items[2].String()
		if strings.HasPrefix(name, "eval") || !strings.Contains(flags, "write") && !strings.Contains(flags, "readonly") {
			continue
		}
		arity, _ := strconv.Atoi(strings.TrimPrefix(info.Items[1].Text, "-"))
		if reply := c.Do(append([]string{name}, slices.Repeat([]string{"1"}, arity-1)...)...); !namesBothOptions(reply) {
			t.Errorf("%s answered %s", name, reply)
		}
		refused++
	}
	if refused < 100 {
		t.Errorf("only %d commands were tried", refused)
	}
	for _, args := range [][]string{{"WATCH", "k"}, {"MEMORY", "USAGE", "k"}, {"XINFO", "STREAM", "k"}, {"EVAL", "return redis.call('INCR', 'k')", "0"}} {
		if reply := c.Do(args...); !namesBothOptions(reply) {
			t.Errorf("%q answered %s", args, reply)
		}
	}
}

func TestKeysNoLeavesPubSubWhole(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "keys", "no")
	subscriber, c := n.Dial(), n.Dial()
	subscriber.Do("SUBSCRIBE", "news")
	c.Check("+OK", "SELECT", "1")

	c.Check("+OK", "MULTI")
	c.Check("+QUEUED", "PUBLISH", "news", "aborted")
	if set, exec := c.Do("SET", "k", "v"), c.Do("EXEC"); !namesBothOptions(set) || !exec.IsError("EXECABORT") {
		t.Errorf("SET answered %s, and EXEC %s", set, exec)
	}
	c.Check("+OK", "MULTI")
	c.Check("+QUEUED", "SPUBLISH", "other", "x")
	c.Check("+QUEUED", "PUBLISH", "news", "queued")
	c.Check("*[:0 :1]", "EXEC")
	c.Check(":1", "EVAL", "return redis.call('PUBLISH', 'news', 'scripted')", "0")
	c.Check(`*["ssubscribe" "shard" :1]`, "SSUBSCRIBE", "shard")
	subscriber.Expect(`*["message" "news" "queued"]`, `*["message" "news" "scripted"]`)
}
