package node_test

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestAStreamIsCopiedAndPassesBothWaysWithRedis(t *testing.T) {
	ours, redis := nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))
	both := func(lines string) {
		t.Helper()
		for line := range strings.SplitSeq(lines, ";") {
			args := strings.Fields(line)
			ours.Check(redis.Do(args...).String(), args...)
		}
	}
	both("XADD s 1-1 a 1; XADD s 2-1 b 2; XADD s 3-1 a 3; XDEL s 2-1; XGROUP CREATE s g 0; XREADGROUP GROUP g c COUNT 1 STREAMS s >")
	both("XGROUP CREATE empty g $ MKSTREAM; OBJECT ENCODING s; SORT s")
	for _, key := range []string{"s", "empty"} {
		ours.Check("+OK", "RESTORE", "restored", "0", redis.Do("DUMP", key).Text, "REPLACE")
		redis.Check("+OK", "RESTORE", "restored", "0", ours.Do("DUMP", key).Text, "REPLACE")
		both("COPY " + key + " copy REPLACE")
		for _, name := range []string{"restored", "copy", key} {
			both(strings.ReplaceAll("XRANGE K - +; XINFO GROUPS K; XPENDING K g; XADD K 3-1 a 4; XREADGROUP GROUP g d STREAMS K >", " K ", " "+name+" "))
		}
	}
}

func TestSortNamesItsDestinationAsAKey(t *testing.T) {
	c := nodetest.Start(t).Dial()
	c.Check(`*["k" "last"]`, strings.Fields("COMMAND GETKEYS SORT k STORE first BY store LIMIT 0 1 STORE last GET store")...)
	c.Check(`*["k"]`, strings.Fields("COMMAND GETKEYS SORT_RO k BY w")...)
}

func TestAReadOnlyScriptCannotStoreACount(t *testing.T) {
	c := nodetest.Start(t).Dial()
	c.Check(":1", "PFADD", "k", "a")
	const count = "return redis.call('PFCOUNT', KEYS[1])"
	if reply := c.Do("EVAL_RO", count, "1", "k"); !strings.Contains(reply.Text, "not allowed from read-only scripts") {
		t.Errorf("got %s", reply)
	}
	c.Check(":1", "EVAL", count, "1", "k")
}
