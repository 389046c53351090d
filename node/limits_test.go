package node_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// awaitClosedCount waits until a node has closed one client for a reason, and checks that it said so.
func awaitClosedCount(t *testing.T, n *nodetest.Node, reason string) {
	t.Helper()
	c := n.Dial()
	redistest.Eventually(t, "a client closed for "+reason, func() bool {
		return c.Do("INFO", "stats").InfoField("clients_closed_"+reason) == "1"
	})
	redistest.Eventually(t, "a log line about "+reason, func() bool {
		return n.Logs.FilterMessage("closing a client").Filter(func(entry observer.LoggedEntry) bool {
			return entry.ContextMap()["reason"] == reason
		}).Len() > 0
	})
}

// narrowWindow keeps the kernel from hiding much of a client's backlog.
func narrowWindow(t *testing.T, c *redistest.Client) *redistest.Client {
	t.Helper()
	if err := c.Socket.(*net.TCPConn).SetReadBuffer(256 << 10); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaultLimits(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	for name, want := range map[string]string{
		"proto-max-bulk-len": "33554432", "client-query-buffer-limit": "134217728", "max-inline-len": "65536",
		"max-arguments": "1048576", "max-channel-len": "4096", "max-pattern-len": "512", "max-subscriptions": "1000000",
		"client-output-buffer-limit": "normal 268435456 0 0 slave 0 0 0 pubsub 33554432 8388608 60",
	} {
		c.Check(fmt.Sprintf("*[%q %q]", name, want), "CONFIG", "GET", name)
	}
}

func TestNamesPastTheirLimitAreRefused(t *testing.T) {
	t.Parallel()
	c := nodetest.Subscriber(t, nodetest.Start(t), "HELLO 3")
	channel, pattern := strings.Repeat("c", 4096), strings.Repeat("p", 512)
	for _, command := range []string{"PUBLISH", "SPUBLISH", "SUBSCRIBE", "SSUBSCRIBE"} {
		c.Check("-ERR channel name of 4097 bytes exceeds max-channel-len (4096)", command, channel+"c", "x")
	}
	const tooLong = "-ERR pattern of 513 bytes exceeds max-pattern-len (512)"
	c.Check(tooLong, "PSUBSCRIBE", "fine", pattern+"p")
	c.Check(tooLong, "PUBSUB", "CHANNELS", pattern+"p")
	c.Check(fmt.Sprintf(`>["subscribe" %q :1]`, channel), "SUBSCRIBE", channel)
	c.Check(fmt.Sprintf(`>["psubscribe" %q :2]`, pattern), "PSUBSCRIBE", pattern)
	c.Check("+OK", "CONFIG", "SET", "max-channel-len", "5kb")
	c.Check(":0", "PUBLISH", channel+"c", "x")
}

func TestSubscriptionsPastTheLimitAreRefusedWhole(t *testing.T) {
	t.Parallel()
	c := nodetest.Subscriber(t, nodetest.Start(t, "max-subscriptions", "3"), "SUBSCRIBE a", "SSUBSCRIBE a")
	const refusal = "-ERR subscriptions of this client would exceed max-subscriptions (3)"
	c.Check(refusal, "SUBSCRIBE", "b", "c")
	c.Send("SUBSCRIBE", "a", "d", "d")
	c.Expect(`*["subscribe" "a" :1]`, `*["subscribe" "d" :2]`, `*["subscribe" "d" :2]`)
	c.Check(refusal, "PSUBSCRIBE", "a")
	c.Do("SUNSUBSCRIBE")
	c.Check(`*["psubscribe" "a" :3]`, "PSUBSCRIBE", "a")
}

func TestMaxClients(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "maxclients", "2")
	first, second := nodetest.Subscriber(t, n, "PING"), nodetest.Subscriber(t, n, "PING")
	refused := n.Dial()
	refused.Expect("-ERR max number of clients reached")
	refused.ExpectClosed()
	if got := first.Do("INFO").InfoField("rejected_connections"); got != "1" {
		t.Errorf("rejected_connections is %s", got)
	}
	second.Close()
	redistest.Eventually(t, "room for another client", func() bool {
		c := n.Dial()
		defer c.Close()
		_ = c.Write([]byte("PING\r\n")) // a refusal shows in the reply
		reply, _ := c.Read()
		return reply.Text == "PONG"
	})
}

func TestPendingInputPastTheLimitCloses(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"unparsed": "*2\r\n$4\r\nECHO\r\n$3000000\r\n" + strings.Repeat("x", 2<<20),
		"queued":   "MULTI\r\n" + strings.Repeat("ECHO "+strings.Repeat("x", 1<<10)+"\r\n", 2<<10),
		"blocked":  "WAIT 1 0\r\n" + strings.Repeat("PING\r\n", 400<<10),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.Start(t, "client-query-buffer-limit", "1mb")
			c := n.Dial()
			_ = c.Write([]byte(input)) // the node may close before the end
			c.ExpectClosed()
			awaitClosedCount(t, n, "pending_input")
		})
	}
}

func TestPendingRepliesPastTheLimitClose(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "client-output-buffer-limit", "normal 2mb 0 0")
	c := narrowWindow(t, n.Dial())
	c.Check("+OK", "SET", "k", strings.Repeat("x", 256<<10))
	c.SendRaw([]byte(strings.Repeat("GET k\r\n", 200)))
	awaitClosedCount(t, n, "pending_replies")
	c.ExpectClosed()
}

func TestStuckSubscriberHoldsUpNobody(t *testing.T) {
	nodes := nodetest.Cluster(t, 2)
	var stuck, readers []*redistest.Client
	for _, n := range nodes {
		stuck, readers = append(stuck, narrowWindow(t, nodetest.Subscriber(t, n, "SUBSCRIBE c"))), append(readers, nodetest.Subscriber(t, n, "SUBSCRIBE c"))
	}
	publisher, filler := nodes[0].Dial(), strings.Repeat("x", 512<<10)
	for i := range 256 {
		payload := strconv.Itoa(i) + filler
		publisher.Do("PUBLISH", "c", payload)
		for _, c := range readers {
			if c.Next().Items[2].Text != payload {
				t.Fatalf("message %d is not what was published", i)
			}
		}
	}
	for i, n := range nodes {
		awaitClosedCount(t, n, "pending_messages")
		stuck[i].ExpectClosed()
	}
	publisher.Check(":2", "PUBLISH", "c", "x")
}

func TestSoftLimitCountsOnlyUnbrokenTime(t *testing.T) {
	t.Parallel()
	const period, backlog = 2 * time.Second, 40
	// The period is long until the last step, so that a slow machine cannot run it out.
	n := nodetest.Start(t, "client-output-buffer-limit", "pubsub 0 1mb 1000")
	publisher, c := n.Dial(), narrowWindow(t, nodetest.Subscriber(t, n, "SUBSCRIBE c"))
	fallBehind := func() {
		for range backlog {
			publisher.Check(":1", "PUBLISH", "c", strings.Repeat("x", 256<<10))
		}
	}
	fallBehind()
	for range backlog {
		c.Next()
	}
	time.Sleep(period) // the passing of time is what is tested

	start := time.Now()
	fallBehind()
	publisher.Check("+OK", "CONFIG", "SET", "client-output-buffer-limit", fmt.Sprint("pubsub 0 1mb ", period.Seconds()))
	awaitClosedCount(t, n, "pending_messages")
	if waited := time.Since(start); waited < period {
		t.Errorf("closed %v after falling behind again", waited)
	}
}

func TestLoneMessageOfTheLargestSizePasses(t *testing.T) {
	nodes := nodetest.Cluster(t, 2, "link-timeout", "20s")
	subscribers := []*redistest.Client{
		nodetest.Subscriber(t, nodes[0], "SUBSCRIBE c"),
		nodetest.Subscriber(t, nodes[1], "PSUBSCRIBE c*"),
		nodetest.Subscriber(t, nodes[1], "HELLO 3", "PSUBSCRIBE c*"),
	}
	publisher, payload := nodes[0].Dial(), strings.Repeat("0123456789abcdef", 2<<20)
	publisher.Check(":3", "PUBLISH", "c", payload)
	publisher.Check(":3", "PUBLISH", "c", "next")
	publisher.Check(":1", "WAIT", "1", "0")
	for i, c := range subscribers {
		for _, want := range []string{payload, "next"} {
			if items := c.Next().Items; items[len(items)-1].Text != want {
				t.Fatalf("subscriber %d did not get %.20q", i, want)
			}
		}
	}
}

func TestLoneMessagePassesOncePerSubscription(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "client-output-buffer-limit", "pubsub 1mb 0 0")
	c := nodetest.Subscriber(t, n, "SUBSCRIBE c", "PSUBSCRIBE c*", "PSUBSCRIBE *")
	payload := strings.Repeat("x", 2<<20)
	n.Dial().Check(":3", "PUBLISH", "c", payload)
	for range 3 {
		if items := c.Next().Items; items[len(items)-1].Text != payload {
			t.Fatal("the message is not what was published")
		}
	}
}

func TestTimeoutSparesSubscribers(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "timeout", "1")
	subscriber := nodetest.Subscriber(t, n, "SUBSCRIBE c")
	n.Dial().ExpectClosed()
	subscriber.Check(`*["pong" ""]`, "PING")
}
