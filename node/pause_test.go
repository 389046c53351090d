package node_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestPauseOfWritesLetsReadsGoOn(t *testing.T) {
	n := nodetest.Start(t)
	c, queued := n.Dial(), n.Dial()
	queued.Check("+OK", "MULTI")
	queued.Check("+QUEUED", "INCR", "n")
	c.Check(":1", "RPUSH", "q", "job")
	c.Check("+OK", "CLIENT", "PAUSE", "100000", "WRITE")
	c.Check("+OK", "CLIENT", "PAUSE", "1", "WRITE") // which does not shorten it
	id := queued.Socket.LocalAddr().String()
	queued.Send("EXEC")
	awaitBlockedClients(t, c, 1)
	held := blockInTurn(t, n, "SET k v", "PUBLISH c m", "BLPOP empty 0.001", "LPOP q", "EVAL return(1) 0")
	held[0].Send("GET", "k")
	held[3].Close()
	awaitBlockedClients(t, c, 5)
	c.Check(":1", "EVAL_RO", "return redis.call('LLEN', 'q')", "0")
	c.Check(":0", "EXISTS", "k", "n")
	for line := range strings.Lines(c.Do("CLIENT", "LIST").Text) {
		if strings.Contains(line, " addr="+id+" ") {
			c.Check(":0", "CLIENT", "UNBLOCK", strings.TrimPrefix(strings.Fields(line)[0], "id="))
		}
	}
	c.Check("+OK", "CLIENT", "UNPAUSE")
	queued.Expect("*[:1]")
	held[0].Expect("+OK", `"v"`)
	held[1].Expect(":0")
	held[4].Expect(":1")
	if reply := held[2].Next(); !reply.Null {
		t.Errorf("got %s", reply)
	}
	c.Check(":1", "LLEN", "q")
}

func TestPauseOfWritesGoesByWhatACallMayChange(t *testing.T) {
	const reader = "#!lua flags=no-writes\nreturn redis.call('EXISTS', 'sketch')"
	n := nodetest.Start(t)
	c, queued := n.Dial(), n.Dial()
	digest := c.Do("SCRIPT", "LOAD", reader).Text
	c.Check(":1", "PFADD", "sketch", "a")
	queued.Check("+OK", "MULTI")
	queued.Check("+QUEUED", "PFCOUNT", "sketch")
	c.Check("+OK", "CLIENT", "PAUSE", "100000", "WRITE")
	queued.Send("EXEC")
	awaitBlockedClients(t, c, 1)
	held := blockInTurn(t, n, "PFCOUNT sketch") // which stores its answer in the key
	c.Check(":1", "EVAL", reader, "0")
	c.Check(":1", "EVALSHA", digest, "0")
	c.Check("+OK", "MULTI")
	c.Check("+QUEUED", "EVALSHA", digest, "0")
	c.Check("+QUEUED", "EVAL_RO", "return 2", "0")
	c.Check("*[:1 :2]", "EXEC")
	c.Check("+OK", "CLIENT", "UNPAUSE")
	queued.Expect("*[:1]")
	held[0].Expect(":1")
}

func TestRandomKeyAnswersWhenAPauseKeepsOnlyExpiredKeys(t *testing.T) {
	c := nodetest.Start(t).Dial()
	sendTransaction(c, "SET brief v PX 1", "CLIENT PAUSE 100000 WRITE")
	c.Expect("*[+OK +OK]")
	redistest.Eventually(t, "the deadline", func() bool { return c.Do("GET", "brief").Null })
	c.Check(`"brief"`, "RANDOMKEY") // as in Redis
}

func TestHealthChecksGoOnDuringAPause(t *testing.T) {
	n := nodetest.Start(t)
	n.Dial().Check("+OK", "CLIENT", "PAUSE", "100000", "ALL")
	client := http.Client{Timeout: 10 * time.Second}
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		response, err := client.Get("http://" + n.HTTPAddr() + path)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", path, response, err)
		}
		response.Body.Close()
	}
}

func TestPauseKeepsExpiredKeysAndEvictsNothing(t *testing.T) {
	c := nodetest.Start(t, "maxmemory-policy", "allkeys-random").Dial()
	sendTransaction(c, "SET brief v PX 1", "SET lasting v", "CLIENT PAUSE 100000 WRITE", "CONFIG SET maxmemory 1")
	c.Expect("*[+OK +OK +OK +OK]")
	redistest.Eventually(t, "the deadline", func() bool { return c.Do("GET", "brief").Null })
	time.Sleep(250 * time.Millisecond) // two rounds of housekeeping, in which nothing may happen
	c.Check(":2", "DBSIZE")
	c.Check("+OK", "CLIENT", "UNPAUSE")
	redistest.Eventually(t, "an empty database", func() bool { return c.Do("DBSIZE").Text == "0" })
}

func TestPauseOfAllEndsByItself(t *testing.T) {
	c, began := nodetest.Start(t).Dial(), time.Now()
	c.Check("+OK", "CLIENT", "PAUSE", "100")
	if c.Check("+PONG", "PING"); time.Since(began) < 100*time.Millisecond {
		t.Errorf("PING was answered after %v", time.Since(began))
	}
}

func TestPausedNodeReceivesMessagesAndStops(t *testing.T) {
	nodes := nodetest.Cluster(t, 2)
	subscriber, c := nodes[0].Dial(), nodes[0].Dial()
	subscriber.Do("SUBSCRIBE", "c")
	c.Check("+OK", "CLIENT", "PAUSE", "9000000000000000", "ALL")
	c.Send("PING")
	nodes[1].Dial().Check(":1", "PUBLISH", "c", "m")
	subscriber.Expect(`*["message" "c" "m"]`)
	if err := nodes[0].Close(); err != nil {
		t.Fatal(err)
	}
	if unread := c.ExpectClosed(); unread != 0 {
		t.Errorf("a paused client got %d bytes", unread)
	}
}

func TestNoEvictSparesAClient(t *testing.T) {
	n := nodetest.Start(t, "maxmemory-clients", "4mb")
	spared, other := n.Dial(), n.Dial()
	spared.Check("+OK", "CLIENT", "NO-EVICT", "ON")
	for c, commands := range map[*redistest.Client]int{spared: 25, other: 5} {
		c.Check("+OK", "MULTI")
		for range commands {
			c.Check("+QUEUED", "SET", "k", strings.Repeat("v", 100<<10))
		}
	}
	for range 20 {
		spared.Check("+QUEUED", "SET", "k", strings.Repeat("v", 100<<10))
	}
	other.ExpectClosed()
	spared.Check("+OK", "DISCARD")
}

func TestNoTouchLeavesAKeyUnused(t *testing.T) {
	c := nodetest.Start(t, "maxmemory-policy", "allkeys-lfu", "lfu-log-factor", "0", "lfu-decay-time", "0").Dial()
	c.Check("+OK", "SET", "k", "v")
	c.Check("+OK", "CLIENT", "NO-TOUCH", "on")
	c.Check(`"v"`, "GET", "k")
	c.Check(":5", "OBJECT", "FREQ", "k")
	c.Check(":1", "TOUCH", "k")
	c.Check(":6", "OBJECT", "FREQ", "k")
	c.Check("+RESET", "RESET")
	c.Check(`"v"`, "GET", "k")
	c.Check(":7", "OBJECT", "FREQ", "k")
}
