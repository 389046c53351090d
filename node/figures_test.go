package node_test

import (
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestFiguresOfInfoCountAsThoseOfRedis(t *testing.T) {
	t.Parallel()
	var infos []redistest.Frame
	for _, addr := range []string{redistest.StartRedis(t), nodetest.Start(t).Addr()} {
		c := redistest.Dial(t, addr)
		awaitInfoNumber(t, c, "connected_clients", 1)
		redistest.Dial(t, addr).Send("WAIT", "1", "0")
		awaitBlockedClients(t, c, 1)
		c.Check("+OK", "CONFIG", "RESETSTAT")
		other := redistest.Dial(t, addr)
		for _, args := range [][]string{
			{"HELLO", "3"}, {"CLIENT", "TRACKING", "ON"}, {"SET", "a", "1"}, {"GET", "a"}, {"GET", "b"}, {"NOSUCH"},
			{"MULTI"}, {"SET", "c", "1"}, {"GET", "a"}, {"EXEC"}, {"SUBSCRIBE", "c"}, {"PSUBSCRIBE", "p"}, {"SSUBSCRIBE", "s"},
		} {
			other.Do(args...)
		}
		infos = append(infos, c.Do("INFO"))
	}
	for _, name := range []string{
		"connected_clients", "blocked_clients", "tracking_clients", "tracking_total_keys", "total_connections_received",
		"keyspace_hits", "keyspace_misses", "pubsub_channels", "pubsub_patterns", "pubsubshard_channels", "evicted_clients",
		"rdb_changes_since_last_save", "db0",
	} {
		if want, got := infos[0].InfoField(name), infos[1].InfoField(name); got != want || want == "" {
			t.Errorf("%s is %q, and %q in Redis", name, got, want)
		}
	}
}

func TestFiguresCountMessagesAndAreReset(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	nodetest.Subscriber(t, nodes[0], "SUBSCRIBE c", "PSUBSCRIBE c*")
	nodetest.Subscriber(t, nodes[1], "SUBSCRIBE c")
	here, there := nodes[0].Dial(), nodes[1].Dial()
	check := func(c *redistest.Client, want map[string]int) {
		t.Helper()
		info := c.Do("INFO")
		for name, count := range want {
			if got := info.InfoField(name); got != strconv.Itoa(count) {
				t.Errorf("%s is %q, want %d", name, got, count)
			}
		}
	}
	here.Check(":3", "PUBLISH", "c", "x")
	here.Check(":0", "PUBLISH", "other", "x")
	here.Check(":1", "WAIT", "1", "0")
	there.Check(":1", "CLIENT", "KILL", "TYPE", "pubsub")
	check(here, map[string]int{"messages_published": 2, "messages_delivered": 2, "pubsub_clients": 1, "log_lines_dropped": 0})
	check(there, map[string]int{"messages_published": 0, "messages_delivered": 1, "pubsub_clients": 0, "clients_closed_killed": 1})
	there.Check("+OK", "CONFIG", "RESETSTAT")
	check(there, map[string]int{"messages_delivered": 0, "clients_closed_killed": 0, "connected_clients": 1})
}
