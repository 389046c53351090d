package node_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// sendTransaction queues commands and sends EXEC, whose reply it leaves unread.
func sendTransaction(c *redistest.Client, commands ...string) {
	c.Check("+OK", "MULTI")
	for _, command := range commands {
		c.Check("+QUEUED", strings.Fields(command)...)
	}
	c.Send("EXEC")
}

// inBothLogModes runs a test on the direct path, and on the one that waits for the disk.
func inBothLogModes(t *testing.T, test func(t *testing.T, settings ...string)) {
	t.Run("memory", func(t *testing.T) { test(t) })
	t.Run("always", func(t *testing.T) { test(t, "appendonly", "yes", "appendfsync", "always") })
}

func TestMessageToSelfFollowsTheWholeReplyOfExec(t *testing.T) {
	inBothLogModes(t, func(t *testing.T, settings ...string) {
		c := nodetest.Start(t, settings...).Dial()
		c.Do("HELLO", "3")
		c.Do("SUBSCRIBE", "c")
		sendTransaction(c, "PING", "PUBLISH c x", "PING")
		c.Expect(`*[+PONG :1 +PONG]`, `>["message" "c" "x"]`)
		sendTransaction(c, "PUBLISH c y", "INCR k")
		c.Expect(`*[:1 :1]`, `>["message" "c" "y"]`)
	})
}

func TestExpiryBreaksOnlyAWatchThatSawTheKeyAlive(t *testing.T) {
	c := nodetest.Start(t).Dial()
	// Most rounds end before the background has removed the key, and the last after.
	for _, lifetime := range []int{5, 5, 5, 50, 250} {
		// One write is one batch, in which the clock stands still.
		c.SendRaw(fmt.Appendf(nil, "SET k 1 PX %d\r\nWATCH k\r\nMULTI\r\nINCR k\r\n", min(lifetime, 50)))
		c.Expect("+OK", "+OK", "+OK", "+QUEUED")
		time.Sleep(time.Duration(lifetime+2) * time.Millisecond)
		c.Check("*-1", "EXEC")
		c.Check(":0", "EXISTS", "k")
	}
	for _, meanwhile := range []string{"PING", "GET k", "DEL k", "FLUSHALL", "SWAPDB 0 1"} {
		c.Check("+OK", "SET", "k", "1", "PXAT", "1")
		c.Check("+OK", "WATCH", "k")
		c.Do(strings.Fields(meanwhile)...)
		sendTransaction(c, "INCR k")
		c.Expect("*[:1]")
	}
}

func TestSubscribingInsideMultiGivesOneElementForEachCommand(t *testing.T) {
	n := nodetest.Start(t)
	for version, message := range map[string]string{"2": `*["message" "b" "x"]`, "3": `>["message" "b" "x"]`} {
		c := n.Dial()
		c.Do("HELLO", version)
		sendTransaction(c, "SUBSCRIBE a b", "PUBLISH b x", "PSUBSCRIBE p*", "UNSUBSCRIBE a b", "PUNSUBSCRIBE", "ECHO end")
		c.Expect(`*[*[*["subscribe" "a" :1] *["subscribe" "b" :2]] :1 *["psubscribe" "p*" :3] `+
			`*[*["unsubscribe" "a" :2] *["unsubscribe" "b" :1]] *["punsubscribe" "p*" :0] "end"]`, message)
		c.Check("+PONG", "PING")
	}
}

func TestClientThatKillsItselfInsideExecLeavesNothingBehind(t *testing.T) {
	n := nodetest.Start(t)
	c, other := n.Dial(), n.Dial()
	id := c.Do("CLIENT", "ID").Text
	sendTransaction(c, "SET a 1", "CLIENT KILL SKIPME no ID "+id, "SUBSCRIBE c", "WAIT 1 0", "SET b 2")
	c.Expect(`*[+OK :1 *["subscribe" "c" :1] :0 +OK]`)
	c.ExpectClosed()
	other.Check(`*["1" "2"]`, "MGET", "a", "b")
	other.Check(":0", "PUBLISH", "c", "x")
}

func TestTransactionsReachEveryNodeAsUnbrokenRuns(t *testing.T) {
	inBothLogModes(t, func(t *testing.T, settings ...string) {
		const rounds, run = 100, 5
		nodes := nodetest.Cluster(t, 3, settings...)
		var subscribers []*redistest.Client
		for _, n := range nodes {
			s := n.Dial()
			s.Do("PSUBSCRIBE", "part*")
			subscribers = append(subscribers, s)
		}
		// Each publisher sends runs of one length; those of 1 are plain PUBLISHes.
		lengths := []int{run, run, 1, run, 1, 1}
		var publishers errgroup.Group
		total := 0
		for id, length := range lengths {
			c := nodes[id/3].Dial()
			total += rounds * length
			publishers.Go(func() error { return publishTransactionRuns(c.Conn, id, rounds, length) })
		}
		if err := publishers.Wait(); err != nil {
			t.Fatal(err)
		}
		for _, s := range subscribers {
			next := make([]int, len(lengths))
			for seen := 0; seen < total; {
				first := s.Next()
				id, _ := strconv.Atoi(first.Items[3].Text[:1])
				for part := range lengths[id] {
					if part > 0 {
						first = s.Next()
					}
					if want := fmt.Sprintf(`*["pmessage" "part*" "part%d" "%d:%d"]`, part, id, next[id]); first.String() != want {
						t.Fatalf("got %s, want %s", first, want)
					}
				}
				next[id]++
				seen += lengths[id]
			}
		}
	})
}

func publishTransactionRuns(c *redistest.Conn, id, rounds, length int) error {
	for round := range rounds {
		var commands []string
		for part := range length {
			commands = append(commands, fmt.Sprintf("PUBLISH part%d %d:%d", part, id, round))
		}
		if length > 1 {
			commands = append(append([]string{"MULTI", "INCR runs"}, commands...), "EXEC")
		}
		for _, command := range commands {
			if err := c.Write([]byte(command + "\r\n")); err != nil {
				return err
			}
			if reply, err := c.Read(); err != nil || reply.Type == '-' {
				return fmt.Errorf("%s: got %s, error %w", command, reply, err)
			}
		}
	}
	return nil
}

func TestAbortedTransactionsPublishNothing(t *testing.T) {
	nodes := nodetest.Cluster(t, 2)
	near, far, c := nodes[0].Dial(), nodes[1].Dial(), nodes[0].Dial()
	near.Do("SUBSCRIBE", "c")
	far.Do("SUBSCRIBE", "c")

	c.SendRaw([]byte("MULTI\r\nPUBLISH c discarded\r\nDISCARD\r\nMULTI\r\nPUBLISH c reset\r\nRESET\r\nMULTI\r\nPUBLISH c spoiled\r\nGET\r\nEXEC\r\n"))
	c.Expect("+OK", "+QUEUED", "+OK", "+OK", "+QUEUED", "+RESET", "+OK", "+QUEUED",
		"-ERR wrong number of arguments for 'get' command", "-EXECABORT Transaction discarded because of previous errors.")
	c.Check("+OK", "WATCH", "k")
	c.Check("+OK", "SET", "k", "1")
	sendTransaction(c, "PUBLISH c watched")
	c.Expect("*-1")
	leaver := nodes[0].Dial()
	leaver.SendRaw([]byte("MULTI\r\nPUBLISH c left\r\nQUIT\r\n"))
	leaver.ExpectClosed()

	c.Check(":2", "PUBLISH", "c", "end")
	near.Expect(`*["message" "c" "end"]`)
	far.Expect(`*["message" "c" "end"]`)
}
