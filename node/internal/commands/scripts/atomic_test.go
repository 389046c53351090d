package scripts_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

// untilSubscribed is a loop that a test can end while the node is busy, by subscribing on a peer.
const untilSubscribed = " while redis.call('pubsub', 'numsub', 'end')[2] == 0 do end "

func awaitBusy(t *testing.T, c *redistest.Client) {
	t.Helper()
	redistest.Eventually(t, "BUSY", func() bool { return c.Do("PING").IsError("BUSY") })
}

func TestScriptKillEndsEveryKindOfLoop(t *testing.T) {
	n := nodetest.Start(t, "lua-time-limit", "10")
	runner, other := n.Dial(), n.Dial()
	for _, script := range []string{
		"while true do end",
		"while true do pcall(function() while true do end end) end",
		"while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
		"local function f() return f() end f()",
		"return ('a'):rep(99):find(('a*'):rep(99) .. 'b')",
		"table.insert({}, -2^31, 1)",
	} {
		runner.Send("EVAL", script, "0")
		awaitBusy(t, other)
		other.Check("+OK", "SCRIPT", "KILL")
		if reply := runner.Next(); !reply.IsError("ERR Script killed by user") {
			t.Errorf("%s: got %s", script, reply)
		}
		other.Check("+PONG", "PING")
	}
}

func TestABusyNodeKeepsItsLinksAndShowsNothingOfTheScript(t *testing.T) {
	nodes := nodetest.Cluster(t, 2, "busy-reply-threshold", "10")
	busy, peer := nodes[0], nodes[1].Dial()
	runner, other, waiter, listener := busy.Dial(), busy.Dial(), busy.Dial(), busy.Dial()
	listener.Do("SUBSCRIBE", "c")
	waiter.Send("BLPOP", "list", "0")
	redistest.Eventually(t, "the waiter", func() bool { return other.Do("INFO").InfoField("blocked_clients") == "1" })

	runner.Do("MULTI")
	runner.Do("PUBLISH", "c", "first")
	runner.Do("EVAL", "redis.call('rpush', 'list', 'half') redis.call('set', 'brief', 1, 'px', 1)"+untilSubscribed+
		"redis.call('lset', 'list', 0, 'whole') redis.call('publish', 'c', 'last') return {redis.call('get', 'brief'), ARGV[1]}", "0", "arg")
	runner.Send("EXEC")
	awaitBusy(t, other)
	if reply := busy.Dial().Do("SCRIPT", "KILL"); !reply.IsError("UNKILLABLE") {
		t.Errorf("SCRIPT KILL after a write: %s", reply)
	}
	other.Check("+OK", "MULTI")
	other.Do("GET", "brief")
	if reply := other.Do("EXEC"); !reply.IsError("EXECABORT") {
		t.Errorf("EXEC while busy: %s", reply)
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		response, err := http.Get("http://" + busy.HTTPAddr() + path)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", path, response, err)
		}
		response.Body.Close()
	}
	peer.Check(":1", "PUBLISH", "c", "from the peer")
	listener.Expect(`*["message" "c" "from the peer"]`)

	peer.Do("SUBSCRIBE", "end")
	runner.Expect(`*[:1 *["1" "arg"]]`)
	listener.Expect(`*["message" "c" "first"]`, `*["message" "c" "last"]`)
	waiter.Expect(`*["list" "whole"]`)
}

func TestLongScriptsInAPipelineLetOthersIn(t *testing.T) {
	const slow = "local function now() local t = redis.call('time') return t[1] * 1e6 + t[2] end " +
		"local start = now() while now() < start + 20000 do end return redis.call('incr', 'runs')"
	n := nodetest.Start(t)
	runner, other := n.Dial(), n.Dial()
	runner.SendRaw([]byte(strings.Repeat(string(redistest.Encode("EVAL", slow, "0")), 40)))
	runner.Expect(":1")
	if reply := other.Do("GET", "runs"); reply.Type != '$' || reply.Text == "40" {
		t.Errorf("another client got %s", reply)
	}
}

func TestAScriptsEffectsAreOneTransactionInTheLog(t *testing.T) {
	dir := t.TempDir()
	c := nodetest.Start(t, "dir", dir, "appendonly", "yes", "appendfsync", "always").Dial()
	c.Do("EVAL", "redis.call('set', 'a', 1) redis.call('get', 'a') redis.call('set', 'b', 2) error('late')", "0")
	files, _ := filepath.Glob(filepath.Join(dir, "appendonlydir", "*.incr.aof"))
	log, err := os.ReadFile(files[len(files)-1])
	var want string
	for _, args := range [][]string{{"MULTI"}, {"SELECT", "0"}, {"set", "a", "1"}, {"set", "b", "2"}, {"EXEC"}} {
		want += string(redistest.Encode(args...))
	}
	if err != nil || !strings.EqualFold(string(log), want) {
		t.Errorf("the log is %q, %v", log, err)
	}
}

func TestAStopSavesNoHalfScript(t *testing.T) {
	for name, settings := range map[string][]string{"log": {"appendonly", "yes"}, "snapshot": {"save", "1 1"}} {
		t.Run(name, func(t *testing.T) {
			settings = append(settings, "dir", t.TempDir(), "busy-reply-threshold", "10")
			n, err := node.Start(t.Context(), nodetest.Config(t, settings...))
			if err != nil {
				t.Fatal(err)
			}
			runner, other := redistest.Dial(t, n.Addr()), redistest.Dial(t, n.Addr())
			runner.Check("+OK", "SET", "k", "before")
			runner.Check("+OK", "SAVE")
			runner.Send("EVAL", "redis.call('set', 'k', 'half') redis.call('set', 'l', 'half') while true do end", "0")
			awaitBusy(t, other)
			began := time.Now()
			if err := n.Close(); (err != nil) != (name == "snapshot") || time.Since(began) > 7*time.Second {
				t.Errorf("Close took %s and returned %v", time.Since(began), err)
			}
			nodetest.Start(t, settings...).Dial().Check(`*["before" $-1]`, "MGET", "k", "l")
		})
	}
}

func TestAScriptsReadsAreTracked(t *testing.T) {
	n := nodetest.Start(t)
	c := n.Dial()
	c.Do("HELLO", "3")
	c.Check("+OK", "CLIENT", "TRACKING", "ON")
	c.Check("_", "EVAL_RO", "return redis.call('get', 'k')", "0")
	n.Dial().Check("+OK", "SET", "k", "v")
	c.Expect(`>["invalidate" *["k"]]`)
}

func TestBlockingCommandsAnswerAtOnce(t *testing.T) {
	const script = "return {redis.call('blpop', 'l', 0), redis.call('bzpopmin', 'z', 0), redis.call('xread', 'block', 0, 'streams', 's', '$')}"
	nodetest.Start(t).Dial().Check("*[$-1 $-1 $-1]", "EVAL", script, "0")
}
