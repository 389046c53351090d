package node_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// sharedCluster is three voters and a gateway.
type sharedCluster struct {
	leader, follower, other, gateway *nodetest.Node
}

func startShared(t *testing.T, settings ...string) sharedCluster {
	nodes := nodetest.Shared(t, 4, settings...)
	i := nodetest.Leader(t, nodes...)
	return sharedCluster{nodes[i], nodes[(i+1)%3], nodes[(i+2)%3], nodes[3]}
}

// pipeline sends commands, given as words with spaces between them, in one write.
func pipeline(c *redistest.Client, commands ...string) {
	var raw []byte
	for _, command := range commands {
		raw = append(raw, redistest.Encode(strings.Fields(command)...)...)
	}
	c.SendRaw(raw)
}

// awaitBlocked returns once the leader has all that many blocked clients of a node.
func awaitBlocked(t *testing.T, n *nodetest.Node, count int) {
	t.Helper()
	c := n.Dial()
	defer c.Close()
	redistest.Eventually(t, "blocked clients", func() bool { return c.Do("INFO", "clients").InfoField("blocked_clients") == strconv.Itoa(count) })
	c.Do("DBSIZE") // a node's batches reach the leader in order
}

func TestSharedKeysAnswerAsOneNodeDoes(t *testing.T) {
	t.Parallel()
	cluster, alone := startShared(t), nodetest.Start(t)
	pipelines := [][]string{
		{"SET k v", "GET k", "INCR k", "PING", "APPEND k w", "GET", "NOSUCH", "GET k", "DBSIZE", "INFO keyspace"},
		{"SELECT 3", "SET k three", "SELECT 0", "GET k", "SWAPDB 0 3", "GET k", "SELECT 99", "GET k"},
		{"MULTI", "INCR n", "EXEC", "MULTI", "INCR n", "LPUSH n x", "EXEC", "MULTI", "EXEC", "GET n"},
		{"MULTI", "SET a 1", "SELECT 2", "SET a 2", "CLIENT SETNAME me", "PUBLISH c m", "ECHO e", "GET a", "EXEC", "GET a", "CLIENT GETNAME"},
		{"MULTI", "HSET h f v", "HGETALL h", "HELLO 4", "HGETALL h", "UNWATCH", "EXEC", "HGETALL h"},
		{"SET a 1", "MULTI", "MULTI", "WATCH a", "INCR a", "EXEC", "MULTI", "INCR a", "GET", "EXEC", "EXEC", "MULTI", "INCR a", "DISCARD", "GET a"},
		{"WATCH w", "SET w 1", "MULTI", "PING", "EXEC", "MULTI", "GET w", "EXEC"},
		{"WATCH w", "SET w 1", "UNWATCH", "MULTI", "GET w", "EXEC", "WATCH w", "SET w 2", "MULTI", "DISCARD", "MULTI", "GET w", "EXEC"},
		{"WATCH w", "SET w 1", "RESET", "MULTI", "GET w", "EXEC"},
		{"CLIENT REPLY SKIP", "SET r 1", "INCR r", "CLIENT REPLY OFF", "INCR r", "MULTI", "INCR r", "EXEC", "CLIENT REPLY ON", "GET r"},
		{"RPUSH l a b", "BLPOP l 0", "BLPOP l 0", "BLPOP l 0.01", "MULTI", "BLPOP l 0", "EXEC", "XREAD BLOCK 1 STREAMS s $", "LLEN l"},
		{"SCRIPT FLUSH", "EVAL return(redis.call('incr','n')) 0", "SCRIPT LOAD return(7)", "EVAL_RO return(redis.call('del','n')) 0", "SCRIPT KILL"},
		{"CLIENT TRACKING ON", "GET t", "SET t 1", "GET t", "MULTI", "DEL t", "GET u", "EXEC", "FLUSHALL", "GET t", "CLIENT TRACKING OFF", "SET t 2"},
		{"CLIENT TRACKING ON OPTIN", "GET t", "CLIENT CACHING YES", "GET u", "CLIENT CACHING YES", "MULTI", "GET v", "EXEC", "MSET t 1 u 1 v 1"},
		{"CLIENT TRACKING ON OPTOUT NOLOOP", "GET t", "SET t 1", "GET u", "CLIENT TRACKING OFF", "CLIENT TRACKING ON", "SET u 1"},
		{"SET m 1", "CONFIG SET maxmemory 1", "SET m 2", "CONFIG GET maxmemory", "DEL m", "CONFIG SET maxmemory 0", "CONFIG SET maxmemory x"},
	}
	run := func(n *nodetest.Node, version string, commands []string) (replies []string) {
		c := n.Dial()
		defer c.Close()
		c.Check("+OK", "FLUSHALL")
		c.Do("HELLO", version)
		pipeline(c, append(slices.Clone(commands), "ECHO end")...)
		for reply := c.Next(); reply.Text != "end"; reply = c.Next() {
			replies = append(replies, reply.String())
		}
		return replies
	}
	for _, version := range []string{"2", "3"} {
		for _, commands := range pipelines {
			want := run(alone, version, commands)
			for _, n := range []*nodetest.Node{cluster.leader, cluster.follower, cluster.gateway} {
				if got := run(n, version, commands); !slices.Equal(got, want) {
					t.Errorf("RESP%s %q:\n got %q\nwant %q", version, commands, got, want)
				}
			}
		}
	}
}

func TestSharedKeysAcrossNodes(t *testing.T) {
	t.Parallel()
	cluster := startShared(t)
	test := func(name string, run func(t *testing.T, leader, follower, gateway *redistest.Client)) {
		t.Run(name, func(t *testing.T) {
			leader := redistest.Dial(t, cluster.leader.Addr())
			leader.Check("+OK", "FLUSHALL")
			run(t, leader, redistest.Dial(t, cluster.follower.Addr()), redistest.Dial(t, cluster.gateway.Addr()))
		})
	}
	test("a long pipeline with large replies, and then bad input", func(_ *testing.T, leader, _, gateway *redistest.Client) {
		large := strings.Repeat("x", 300<<10)
		leader.Check("+OK", "SET", "large", large)
		raw := slices.Concat(bytes.Repeat(redistest.Encode("INCR", "n"), 3000), bytes.Repeat(redistest.Encode("GET", "large"), 10), []byte("*x\r\n"))
		gateway.SendRaw(raw)
		for i := range 3000 {
			gateway.Expect(fmt.Sprint(":", i+1))
		}
		for range 10 {
			gateway.Expect(strconv.Quote(large))
		}
		gateway.Expect("-ERR Protocol error: invalid multibulk length")
		gateway.ExpectClosed()
	})
	test("WATCH sees another node's write", func(t *testing.T, _, follower, gateway *redistest.Client) {
		gateway.Check("+OK", "WATCH", "k")
		follower.Check("+OK", "SET", "k", "1")
		pipeline(gateway, "MULTI", "SET k 2", "EXEC")
		if gateway.Expect("+OK", "+QUEUED"); !gateway.Next().Null {
			t.Error("the transaction ran")
		}
	})
	test("waiters are served in order, unless they left or were unblocked", func(t *testing.T, leader, follower, gateway *redistest.Client) {
		gone := cluster.other.Dial()
		gone.Send("BLPOP", "jobs", "0")
		awaitBlocked(t, cluster.other, 1)
		id := strings.TrimPrefix(follower.Do("CLIENT", "ID").String(), ":")
		follower.Send("BLPOP", "jobs", "0")
		awaitBlocked(t, cluster.follower, 1)
		pipeline(gateway, "BLPOP jobs 0", "LLEN jobs")
		awaitBlocked(t, cluster.gateway, 1)
		gone.Close()
		awaitBlocked(t, cluster.other, 0)
		cluster.follower.Dial().Check(":1", "CLIENT", "UNBLOCK", id, "ERROR")
		follower.Expect("-UNBLOCKED client unblocked via CLIENT UNBLOCK")
		leader.Check(":2", "RPUSH", "jobs", "one", "two")
		gateway.Expect(`*["jobs" "one"]`, ":1")
	})
	test("messages follow their writes, once", func(t *testing.T, leader, follower, gateway *redistest.Client) {
		gateway.Check("+OK", "CONFIG", "SET", "notify-keyspace-events", "Ex")
		defer gateway.Check("+OK", "CONFIG", "SET", "notify-keyspace-events", "")
		follower.Do("PSUBSCRIBE", "*")
		pipeline(gateway, "SET a 1", "PUBLISH c a", "MULTI", "PUBLISH c b", "SET b 1", "EXEC", "EVAL redis.call('set','c',1)return(redis.call('publish','c','c')) 0")
		for _, key := range []string{"a", "b", "c"} {
			follower.Expect(`*["pmessage" "*" "c" "` + key + `"]`)
			leader.Check(`"1"`, "GET", key)
		}
		gateway.Expect("+OK", ":1", "+OK", "+QUEUED", "+QUEUED", "*[:1 +OK]", ":1")
		for _, key := range []string{"first", "second"} {
			gateway.Check("+OK", "SET", key, "v", "PX", "1")
			follower.Expect(`*["pmessage" "*" "__keyevent@0__:expired" "` + key + `"]`)
		}
	})
	test("eviction reaches the followers", func(t *testing.T, leader, follower, gateway *redistest.Client) {
		gateway.Check("+OK", "CONFIG", "SET", "maxmemory", "100kb", "maxmemory-policy", "allkeys-lru")
		defer gateway.Check("+OK", "CONFIG", "SET", "maxmemory", "0")
		for i := range 40 {
			gateway.Check("+OK", "SET", strconv.Itoa(i), strings.Repeat("x", 10<<10))
		}
		redistest.Eventually(t, "the same few keys and the same limit everywhere", func() bool {
			kept := leader.Do("INFO").InfoField("db0")
			return strings.HasPrefix(kept, "keys=9,") && follower.Do("INFO").InfoField("db0") == kept &&
				gateway.Do("INFO").InfoField("db0") == kept && gateway.Do("INFO").InfoField("maxmemory") == "102400"
		})
	})
	test("a busy script is killed from another node", func(t *testing.T, leader, follower, gateway *redistest.Client) {
		gateway.Check("+OK", "CONFIG", "SET", "busy-reply-threshold", "20")
		follower.Send("EVAL", "while true do end", "0")
		redistest.Eventually(t, "the warning", func() bool { return cluster.leader.Logs.FilterMessageSnippet("busy-reply-threshold").Len() > 0 })
		if reply := leader.Do("GET", "k"); !reply.IsError("BUSY") {
			t.Errorf("GET gave %s", reply)
		}
		leader.Check(":0", "PUBLISH", "nobody", "m")
		gateway.Check("+OK", "SCRIPT", "KILL")
		if reply := follower.Next(); !reply.IsError("ERR Script killed") {
			t.Errorf("the script gave %s", reply)
		}
		gateway.Check("+OK", "CONFIG", "SET", "busy-reply-threshold", "5000")
	})
}

func TestATrackingClientCountsOnceAndOnItsOwnNode(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "shared-keys", "a")
	var clients []*redistest.Client
	for _, n := range nodes {
		c := n.Dial()
		c.Do("HELLO", "3")
		pipeline(c, "CLIENT TRACKING ON", "CLIENT TRACKING ON NOLOOP", "GET k")
		c.Expect("+OK", "+OK", "_")
		clients = append(clients, c)
	}
	for _, c := range clients {
		for _, want := range []string{"1", "0"} {
			if got := c.Do("INFO", "clients").InfoField("tracking_clients"); got != want {
				t.Errorf("tracking_clients is %s, want %s", got, want)
			}
			c.Check("+OK", "CLIENT", "TRACKING", "OFF")
		}
	}
}

func TestAVoterThatStartsWithoutTheFlagWarnsAndKeepsItsKeys(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(wantWarnings int, use func(*redistest.Client), settings ...string) {
		n := nodetest.Start(t, append(settings, "name", "a", "dir", dir)...)
		use(n.Dial())
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
		if got := n.Logs.FilterMessageSnippet("without --shared-keys").Len(); got != wantWarnings {
			t.Errorf("with %q there are %d warnings", settings, got)
		}
	}
	run(0, func(c *redistest.Client) { c.Check(":0", "EXISTS", "k") })
	run(0, func(c *redistest.Client) { c.Check("+OK", "SET", "k", "v") }, "shared-keys", "a")
	run(1, func(c *redistest.Client) { c.Check(":0", "EXISTS", "k") })
	run(0, func(c *redistest.Client) { c.Check(`"v"`, "GET", "k") }, "shared-keys", "a")
}
