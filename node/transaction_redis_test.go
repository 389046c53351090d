package node_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var transactionSteps = flag.Int("transaction-steps", 4000, "random commands in each run of transactions against Redis")

// keyTwin is one client of a node and one of Redis that send the same commands.
type keyTwin struct {
	t           *testing.T
	node, redis *redistest.Client
	queued      [][]string // since MULTI
	inMulti     bool
}

// keyTwins starts a node and a Redis with the same settings, and returns a way to connect to both.
func keyTwins(t *testing.T, settings ...string) (dial func() *keyTwin) {
	var flags []string
	for pair := range slices.Chunk(settings, 2) {
		flags = append(flags, "--"+pair[0], pair[1])
	}
	redis, n := redistest.StartRedis(t, flags...), nodetest.Start(t, settings...)
	return func() *keyTwin { return &keyTwin{t: t, node: n.Dial(), redis: redistest.Dial(t, redis)} }
}

// do checks that the reply, and the pushes ahead of it, are Redis's.
func (w *keyTwin) do(args ...string) redistest.Frame {
	w.t.Helper()
	w.node.Send(args...)
	w.redis.Send(args...)
	reply, got := w.read(w.node, args)
	if _, want := w.read(w.redis, args); got != want {
		w.t.Fatalf("%q after queueing %q\ngot  %s\nwant %s", args, w.queued, got, want)
	}
	switch name := strings.ToUpper(args[0]); {
	case reply.String() == "+QUEUED":
		w.queued = append(w.queued, args)
	case name == "MULTI" && reply.Type == '+':
		w.inMulti = true
	case name == "EXEC", (name == "DISCARD" || name == "RESET") && reply.Type == '+':
		w.queued, w.inMulti = nil, false
	}
	return reply
}

// script runs commands that are parted by semicolons.
func (w *keyTwin) script(commands string) {
	w.t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		w.do(strings.Fields(command)...)
	}
}

func (w *keyTwin) read(c *redistest.Client, args []string) (reply redistest.Frame, normal string) {
	w.t.Helper()
	var parts []string
	for reply = c.Next(); reply.Type == '>'; reply = c.Next() {
		parts = append(parts, reply.String())
	}
	switch {
	case args[0] == "HELLO":
		parts = append(parts, reply.Field("proto").String())
	case args[0] == "EXEC" && reply.Type == '*' && !reply.Null && len(reply.Items) == len(w.queued):
		for i, item := range reply.Items {
			parts = append(parts, keytest.Normalize(w.queued[i], item))
		}
	default:
		parts = append(parts, keytest.Normalize(args, reply))
	}
	return reply, fmt.Sprintf("%c%s", reply.Type, parts)
}

// transactionStep returns a random command that suits a client's state.
func transactionStep(random *rand.Rand, keys *keytest.Generator, inMulti bool) []string {
	switch roll := random.IntN(200); {
	case roll < 1:
		odd := []string{"MULTI", "EXEC", "DISCARD", "EXEC now", "MULTI now", "DISCARD now", "WATCH", "WATCH a", "UNWATCH a", "NOSUCH a", "CONFIG NOSUCH"}
		return strings.Fields(odd[random.IntN(len(odd))])
	case roll < 3:
		wide := []string{"FLUSHDB", "FLUSHALL", "SWAPDB 0 1", "SWAPDB 1 2", "SWAPDB 0 0", "SELECT 0", "SELECT 0", "SELECT 1"}
		return strings.Fields(wide[random.IntN(len(wide))])
	case roll < 5:
		return []string{"UNWATCH"}
	case roll < 11:
		return []string{"PUBLISH", "news", keys.Key()}
	case inMulti && roll < 14:
		return []string{"DISCARD"}
	case inMulti && roll < 55:
		return []string{"EXEC"}
	case !inMulti && roll < 45:
		return []string{"WATCH", keys.Key(), keys.Key()}
	case !inMulti && roll < 85:
		return []string{"MULTI"}
	}
	return keys.Next()
}

func TestInterleavedTransactionsMatchRedis(t *testing.T) {
	// With the log on, messages and replies take the path that waits for the disk.
	for seed, appendOnly := range []string{"no", "no", "yes"} {
		t.Run(fmt.Sprintf("seed=%d,appendonly=%s", seed, appendOnly), func(t *testing.T) {
			dial := keyTwins(t, "appendonly", appendOnly)
			listener, clients := dial(), []*keyTwin{dial(), dial(), dial()}
			listener.script("CONFIG SET notify-keyspace-events KEAn; PSUBSCRIBE *")
			clients[0].do("HELLO", "3")
			random, keys := rand.New(rand.NewPCG(uint64(seed), 1)), keytest.NewGenerator(uint64(seed))
			outcomes := map[string]int{}
			for step := range *transactionSteps {
				c := clients[random.IntN(len(clients))]
				if random.IntN(150) == 0 {
					c.do("RESET")
					c.do("HELLO", fmt.Sprint(2+random.IntN(2)))
				}
				args := transactionStep(random, keys, c.inMulti)
				switch reply := c.do(args...); {
				case args[0] != "EXEC":
				case reply.Null:
					outcomes["broken watch"]++
				case reply.IsError("EXECABORT"):
					outcomes["aborted"]++
				case len(reply.Items) > 1:
					outcomes["ran"]++
				}
				if step%200 == 199 {
					compareTwinMessages(dial(), listener)
				}
			}
			if len(outcomes) != 3 {
				t.Errorf("the run missed an outcome of EXEC: %v", outcomes)
			}
		})
	}
}

func compareTwinMessages(publisher, listener *keyTwin) {
	listener.t.Helper()
	publisher.script("PUBLISH end now; QUIT")
	for {
		want := listener.redis.Next()
		if listener.node.Expect(want.String()); want.Items[2].Text == "end" {
			return
		}
	}
}

func TestInvalidationsMatchRedis(t *testing.T) {
	dial := keyTwins(t)
	var clients []*keyTwin
	for _, options := range []string{"", "NOLOOP", "OPTIN", "OPTOUT", "optin noloop"} {
		c := dial()
		c.script("HELLO 3; CLIENT TRACKING ON " + options)
		clients = append(clients, c)
	}
	random, keys := rand.New(rand.NewPCG(7, 1)), keytest.NewGenerator(7)
	for range *transactionSteps {
		c := clients[random.IntN(len(clients))]
		if random.IntN(3) == 0 {
			c.do("CLIENT", "CACHING", []string{"YES", "no"}[random.IntN(2)])
		}
		// Redis leaves caches stale after SWAPDB, and the node does not.
		if args := transactionStep(random, keys, c.inMulti); !strings.EqualFold(args[0], "SWAPDB") {
			c.do(args...)
		}
	}
}

func TestTrackingOptionsMatchRedis(t *testing.T) {
	dial := keyTwins(t)
	c, writer := dial(), dial()
	c.script("CLIENT TRACKING ON; GET k; SET k 1; PING; CLIENT TRACKING OFF; HELLO 3")
	c.script("CLIENT CACHING YES; CLIENT TRACKING; CLIENT TRACKING maybe; CLIENT TRACKING ON junk; CLIENT TRACKING ON OPTIN OPTOUT")
	c.script("CLIENT TRACKING ON; CLIENT CACHING YES; CLIENT CACHING NO; CLIENT CACHING maybe; CLIENT CACHING")
	c.script("CLIENT TRACKING ON OPTIN; CLIENT TRACKING ON OPTOUT; CLIENT TRACKING OFF; CLIENT TRACKING ON OPTOUT; CLIENT TRACKING ON OPTIN")
	for _, ending := range []string{"PING", "CLIENT TRACKING OFF", "RESET; HELLO 3"} {
		c.script("CLIENT TRACKING ON; MGET a b; " + ending)
		writer.script("MSET a 1 b 2; SET a 2")
		c.do("PING")
	}
}

func TestMaxMemoryMatchesRedis(t *testing.T) {
	dial := keyTwins(t)
	c, admin := dial(), dial()
	const full, roomy = "SELECT 9; SET ballast 1; CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"
	for _, queued := range []string{"SET a 1", "GET a", "DEL a", "PUBLISH c x"} {
		c.script("MULTI; " + queued)
		admin.script(full)
		c.script("EXEC; MULTI; " + queued + "; EXEC; MULTI; WATCH a; MULTI; DISCARD; MULTI; RESET; PUBLISH c x")
		admin.script(roomy)
	}
	keys := keytest.NewGenerator(3)
	for step := range 1500 {
		if step%100 == 0 {
			admin.script([]string{roomy, full}[step/100%2])
		}
		// These could take the ballast, and Redis is over any limit even when empty.
		if args := keys.Next(); !strings.EqualFold(args[0], "FLUSHALL") {
			c.do(args...)
		}
	}
}

func TestPersistenceCommandsMatchRedis(t *testing.T) {
	c := keyTwins(t)()
	idle := func() {
		for _, server := range []*redistest.Client{c.node, c.redis} {
			redistest.Eventually(t, "the end of all jobs", func() bool {
				info := server.Do("INFO", "persistence").Text
				return !strings.Contains(info, "_in_progress:1") && !strings.Contains(info, "_scheduled:1")
			})
		}
	}
	for _, commands := range []string{
		"SET a 1; SAVE; SAVE now; LASTSAVE now; BGSAVE now; BGSAVE SCHEDULE now; BGREWRITEAOF now",
		"BGSAVE", "BGSAVE schedule", "BGREWRITEAOF", "MULTI; SAVE; EXEC", "MULTI; BGREWRITEAOF; SET a 2; EXEC", "MULTI; BGSAVE; SET a 3; EXEC",
	} {
		c.script(commands)
		idle()
	}
	for name, values := range map[string][]string{
		"save":                        {"3600 1 300 100", "900", "a b", "0 1", "10 -1", ""},
		"appendonly":                  {"maybe", "YES", "no"},
		"appendfsync":                 {"Always", "no", "often", "everysec"},
		"no-appendfsync-on-rewrite":   {"yes", "1", "no"},
		"stop-writes-on-bgsave-error": {"no", "", "yes"},
		"auto-aof-rewrite-percentage": {"0", "250", "-1", "x"},
		"auto-aof-rewrite-min-size":   {"1mb", "2M", "0", "big"},
		"appendfilename":              {"other.aof"},
		"appenddirname":               {"other"},
		"databases":                   {"4"},
		"maxmemory":                   {"1gb", "100MB", "lots", "0"},
		"maxmemory-policy":            {"AllKeys-LFU", "volatile-ttl", "lru", "NoEviction"},
		"lfu-log-factor":              {"0", "-1", "10"},
		"lfu-decay-time":              {"0", "x", "1"},
		"notify-keyspace-events":      {"KEA", "Ex", "?", ""},
		"tracking-table-max-keys":     {"10", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			c := keyTwin{t: t, node: c.node, redis: c.redis}
			c.do("CONFIG", "GET", name)
			for _, value := range values {
				c.do("CONFIG", "SET", name, value)
				c.do("CONFIG", "GET", name)
			}
		})
	}
}
