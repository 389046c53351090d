package node_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// blockInTurn gives each command a client of its own, and waits until that is blocked.
func blockInTurn(t *testing.T, n *nodetest.Node, lines ...string) (clients []*redistest.Client) {
	t.Helper()
	observer := n.Dial()
	before, _ := strconv.Atoi(observer.Do("INFO", "clients").InfoField("blocked_clients"))
	for i, line := range lines {
		clients = append(clients, n.Dial())
		clients[i].Send(strings.Fields(line)...)
		awaitBlockedClients(t, observer, before+i+1)
	}
	return clients
}

func TestWaitersAreServedInOrderAfterTheTransaction(t *testing.T) {
	inBothLogModes(t, func(t *testing.T, settings ...string) {
		n := nodetest.Start(t, settings...)
		waiters := blockInTurn(t, n, "BZPOPMIN q 0", "BLPOP other q q 0", "BLMOVE q next LEFT LEFT 0", "BLMPOP 0 1 q LEFT COUNT 5", "BRPOP q 0", "BRPOP next 0")
		waiters[1].Send("PING")
		c := n.Dial()
		sendTransaction(c, "RPUSH q gone", "DEL q", "RPUSH q a b c d", "LLEN q")
		c.Expect("*[:1 :1 :4 :4]")
		c.Check(":0", "EXISTS", "q", "next")
		waiters[1].Expect(`*["q" "a"]`, "+PONG")
		waiters[2].Expect(`"b"`)
		waiters[3].Expect(`*["q" *["c" "d"]]`)
		waiters[5].Expect(`*["next" "b"]`)
		c.Check(":1", "ZADD", "q", "1.1", "m")
		waiters[0].Expect(`*["q" "m" "1.1"]`)
		if list := c.Do("CLIENT", "LIST").Text; strings.Count(list, "flags=b") != 1 {
			t.Errorf("one client is still blocked:\n%s", list)
		}
	})
}

func TestAWaiterIsAnsweredThoughItsNextCommandIsUnfinished(t *testing.T) {
	n := nodetest.Start(t)
	waiter, c := n.Dial(), n.Dial()
	waiter.SendRaw([]byte("BLPOP q 0\r\n*1\r\n$4\r\nPI"))
	redistest.Eventually(t, "the waiter to block", func() bool { return c.Do("INFO", "clients").InfoField("blocked_clients") == "1" })
	c.Check(":1", "RPUSH", "q", "a")
	waiter.Expect(`*["q" "a"]`)
}

func TestWaitersAreServedAfterTheScript(t *testing.T) {
	n := nodetest.Start(t)
	waiter := blockInTurn(t, n, "BLPOP q 0")[0]
	n.Dial().Check(":2", "EVAL", "redis.call('RPUSH', 'q', 'a'); redis.call('BLPOP', 'empty', 0); return redis.call('LPUSH', 'q', 'b')", "0")
	waiter.Expect(`*["q" "b"]`)
}

func TestPopsThatWaitedSurviveARestart(t *testing.T) {
	settings := []string{"dir", t.TempDir(), "appendonly", "yes", "appendfsync", "always"}
	n := nodetest.Start(t, settings...)
	waiters := blockInTurn(t, n, "BRPOPLPUSH l done 0", "BLMPOP 0 1 l LEFT COUNT 2", "BZPOPMAX z 0", "BZMPOP 0 1 z MIN COUNT 2")
	n.Dial().Check(":4", "RPUSH", "l", "a", "b", "c", "d")
	n.Dial().Check(":4", "ZADD", "z", "1", "a", "2", "b", "3", "c", "4", "d")
	for _, waiter := range waiters {
		waiter.Next()
	}
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	c := nodetest.Start(t, settings...).Dial()
	c.Check(`*["c"]`, "LRANGE", "l", "0", "-1")
	c.Check(`*["d"]`, "LRANGE", "done", "0", "-1")
	c.Check(`*["c"]`, "ZRANGE", "z", "0", "-1")
}

func TestWaiterThatHungUpTakesNothing(t *testing.T) {
	n := nodetest.Start(t)
	c := n.Dial()
	for range 100 {
		gone := n.Dial()
		gone.Send("BLPOP", "q", "0")
		awaitBlockedClients(t, c, 1)
		gone.Close()
		c.Check(":1", "RPUSH", "q", "job")
		c.Check(`"job"`, "LPOP", "q")
	}
}

func TestGroupReaderBehindAPopLearnsOfADeletion(t *testing.T) {
	n := nodetest.Start(t)
	c := n.Dial()
	popper := blockInTurn(t, n, "BLPOP k 0")[0]
	c.Check("+OK", "XGROUP", "CREATE", "k", "g", "$", "MKSTREAM")
	readers := blockInTurn(t, n, "XREADGROUP GROUP g a BLOCK 0 STREAMS k >", "XREADGROUP GROUP g b BLOCK 0 STREAMS k >")
	c.Check(":1", "DEL", "k")
	for _, reader := range readers {
		if reply := reader.Next(); reply.Type != '-' {
			t.Errorf("got %s", reply)
		}
	}
	c.Check(":1", "RPUSH", "k", "a")
	popper.Expect(`*["k" "a"]`)
}

func TestOneEntryDoesNotRunEveryReaderOfAGroup(t *testing.T) {
	n := nodetest.Start(t)
	c := n.Dial()
	const group = "XREADGROUP GROUP g c BLOCK 0 STREAMS s >"
	c.Check("+OK", "XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
	blockInTurn(t, n, slices.Repeat([]string{group}, 10)...)
	// A reader of a group counts a hit each time that it runs.
	hits := func() int {
		n, _ := strconv.Atoi(c.Do("INFO", "stats").InfoField("keyspace_hits"))
		return n
	}
	before := hits()
	c.Do("XADD", "s", "*", "f", "v")
	if ran := hits() - before; ran == 0 || ran > 4 {
		t.Errorf("one entry caused %d lookups", ran)
	}
}

func TestClientUnblock(t *testing.T) {
	n := nodetest.Start(t)
	c, waiter := n.Dial(), n.Dial()
	id := waiter.Do("CLIENT", "ID").Text
	c.Check(":0", "CLIENT", "UNBLOCK", id)
	for line, timedOut := range map[string]string{"BLPOP q 0": "", "BLMOVE q r LEFT LEFT 100": "", "XREAD BLOCK 0 STREAMS s $": "", "WAIT 1 0": ":0"} {
		for _, reason := range []string{"TIMEOUT", "error"} {
			waiter.Send(strings.Fields(line)...)
			awaitBlockedClients(t, c, 1)
			sendTransaction(c, "CLIENT UNBLOCK "+id+" "+reason, "CLIENT UNBLOCK "+id, "RPUSH q a")
			c.Expect("*[:1 :0 :1]")
			switch reply := waiter.Next(); {
			case reason == "error" && reply.String() == "-UNBLOCKED client unblocked via CLIENT UNBLOCK":
			case reason == "TIMEOUT" && (reply.String() == timedOut || timedOut == "" && reply.Null && reply.Type == '*'):
			default:
				t.Errorf("%s ended by %s with %s", line, reason, reply)
			}
			c.Check(`"a"`, "LPOP", "q")
		}
	}
}

// blockingServer is a node or Redis, with clients that may be blocked.
type blockingServer struct {
	control, events *redistest.Client
	waiters         []*redistest.Client
}

func newBlockingServer(dial func() *redistest.Client) *blockingServer {
	s := &blockingServer{control: dial(), events: dial()}
	s.control.Check("+OK", "CONFIG", "SET", "notify-keyspace-events", "EA")
	s.events.Do("PSUBSCRIBE", "*")
	for i := range 6 {
		s.waiters = append(s.waiters, dial())
		s.waiters[i].Do("HELLO", strconv.Itoa(2+i%2))
	}
	return s
}

// play has each waiter send a command, makes some writes, unblocks those that are left, and returns all that was said.
func (s *blockingServer) play(t *testing.T, pops, writes []string) (said []string) {
	var ids []string
	for i, waiter := range s.waiters {
		ids = append(ids, waiter.Do("CLIENT", "ID").Text)
		waiter.Send(strings.Fields(pops[i])...)
		redistest.Eventually(t, pops[i], func() bool {
			return strings.Contains(s.control.Do("CLIENT", "LIST", "ID", ids[i]).Text, "cmd=b")
		})
	}
	for _, write := range writes {
		said = append(said, s.control.Do(strings.Fields(write)...).String())
	}
	for i, waiter := range s.waiters {
		said = append(said, s.control.Do("CLIENT", "UNBLOCK", ids[i]).String(), waiter.Next().String())
	}
	for s.control.Do("PUBLISH", "end", ""); !strings.Contains(said[len(said)-1], `"end"`); {
		said = append(said, s.events.Next().String())
	}
	return said
}

func TestBlockingPopsMatchRedis(t *testing.T) {
	addr := redistest.StartRedis(t)
	redis, node := newBlockingServer(func() *redistest.Client { return redistest.Dial(t, addr) }), newBlockingServer(nodetest.Start(t).Dial)
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(n int, templates ...string) (lines []string) {
		for range n {
			line := templates[random.IntN(len(templates))]
			for strings.Contains(line, "#") {
				line = strings.Replace(line, "#", fmt.Sprint(random.IntN(3)), 1)
			}
			lines = append(lines, line)
		}
		return lines
	}
	for round := range 150 {
		pops := pick(6, "BLPOP l# l# 0", "BRPOP l# 100", "BLMOVE l# done RIGHT LEFT 0", "BRPOPLPUSH l# done 0", "BLMPOP 0 2 l# l# RIGHT COUNT 2",
			"BZPOPMIN z# z# 0", "BZPOPMAX z# 0", "BZMPOP 0 2 z# z# MAX COUNT 2", "BZMPOP 1e3 1 z# MIN", "BZPOPMIN done 0")
		writes := pick(3, "RPUSH l# a b", "LPUSH l# c", "ZADD z# 1 a 2.5 b", "RENAME done l#", "ZUNIONSTORE z# 2 z# z#", "LMOVE done l# LEFT LEFT", "FLUSHDB")
		if got, want := node.play(t, pops, writes), redis.play(t, pops, writes); !slices.Equal(got, want) {
			t.Fatalf("round %d: %q, then %q\ngot  %q\nwant %q", round, pops, writes, got, want)
		}
	}
	for _, line := range []string{
		"FLUSHALL", "BLPOP a 0.001", "BLMOVE a b LEFT LEFT 0.001", "BZMPOP 0.001 1 a MIN",
		"MULTI", "BLPOP a 0", "BLMOVE a b LEFT LEFT 0", "BRPOPLPUSH a b 0", "BZPOPMIN a 0", "BLMPOP 0 1 a LEFT", "EXEC",
		"CLIENT UNBLOCK x", "CLIENT UNBLOCK 1 x", "CLIENT UNBLOCK 1 ERROR x", "CLIENT PAUSE x", "CLIENT PAUSE -1", "CLIENT PAUSE 1 x",
		"CLIENT PAUSE 1 ALL x", "CLIENT PAUSE 0", "CLIENT UNPAUSE", "CLIENT NO-EVICT x", "CLIENT NO-EVICT on",
	} {
		got, want := node.control.Do(strings.Fields(line)...), redis.control.Do(strings.Fields(line)...)
		if fmt.Sprint(got.Type, got) != fmt.Sprint(want.Type, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
