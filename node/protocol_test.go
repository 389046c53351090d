package node_test

import (
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestProtocolErrorFollowsTheRepliesEarned(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	bystander := nodes[0].Dial()
	for input, reason := range map[string]string{
		"*x\r\n":                            "invalid multibulk length",
		"*1048577\r\n":                      "invalid multibulk length",
		"*1\r\n$33554433\r\n":               "invalid bulk length",
		"*1\r\n$-2\r\n":                     "invalid bulk length",
		"*1\r\n$99999999999999999999\r\n":   "invalid bulk length",
		"*1\r\n+PING\r\n":                   "expected '$', got '+'",
		"ECHO \"open\r\n":                   "unbalanced quotes in request",
		strings.Repeat("x", 64<<10+1):       "too big inline request",
		"*x\r\n" + strings.Repeat("y", 1e6): "invalid multibulk length",
	} {
		c := nodes[0].Dial()
		// The confirmation is held back for the peer, and the error must wait behind it.
		c.SendRaw([]byte("ECHO a\r\nSUBSCRIBE c\r\n" + input + "\r\nPING\r\n"))
		c.Expect(`"a"`, `*["subscribe" "c" :1]`, "-ERR Protocol error: "+reason)
		if extra := c.ExpectClosed(); extra > 0 {
			t.Errorf("%.20q: %d bytes followed the error", input, extra)
		}
		bystander.Check(":0", "PUBLISH", "c", "x")
	}
}

func TestWebRequestRunsNoCommand(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	for _, head := range []string{"POST / HTTP/1.1\r\n", "post\r\n", "PUT / HTTP/1.1\r\nHost: localhost\r\n", "MULTI\r\nhOsT: x\r\nEXEC\r\n"} {
		c := n.Dial()
		c.SendRaw([]byte(head + "\r\nSET smuggled 1\r\n"))
		c.ExpectClosed()
		n.Dial().Check(":0", "EXISTS", "smuggled")
	}
}

func TestCommandsMayArriveByteByByte(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c, other := n.Dial(), n.Dial()
	for _, b := range append(redistest.Encode("ECHO", "a\r\nb"), "ECHO 'c d'\r\n*0\r\nPING\n"...) {
		c.SendRaw([]byte{b})
		other.Check(`"between"`, "ECHO", "between")
	}
	c.Expect(`"a\r\nb"`, `"c d"`, "+PONG")
}

func TestHalfClosedClientGetsAllItsReplies(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	c, payload := narrowWindow(t, nodes[0].Dial()), strings.Repeat("x", 1<<20)
	c.SendRaw(append(bytes.Repeat(redistest.Encode("ECHO", payload), 12), "SUBSCRIBE c\r\n*1\r\n$4\r\nPI"...))
	if err := c.Socket.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	for i := range 12 {
		if c.Next().Text != payload {
			t.Fatalf("reply %d is not what was sent", i)
		}
	}
	c.Expect(`*["subscribe" "c" :1]`)
	c.ExpectClosed()
	nodes[0].Dial().Check(":0", "PUBLISH", "c", "x")
}

// bytesAllocatedBy measures the whole process, so its test must not be parallel.
func bytesAllocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAnnouncedLengthsTakeNoMemory(t *testing.T) {
	n := nodetest.Start(t)
	allocated := bytesAllocatedBy(func() {
		for range 20 {
			// One write is one read, so the reply shows that the rest has been seen too.
			c := n.Dial()
			c.SendRaw([]byte("PING\r\n*1048576\r\n$33554432\r\nx"))
			c.Expect("+PONG")
		}
	})
	if allocated > 8<<20 {
		t.Errorf("20 clients that sent a few bytes each took %d bytes", allocated)
	}
}

func TestNoGoroutineOutlivesClose(t *testing.T) {
	others := goleak.IgnoreCurrent()
	nodes := nodetest.Cluster(t, 2)
	idle, blocked, partial := nodetest.Subscriber(t, nodes[0], "PING"), nodetest.Subscriber(t, nodes[0], "PING"), nodetest.Subscriber(t, nodes[0], "PING")
	blocked.Send("WAIT", "5", "0")
	partial.SendRaw([]byte("*2\r\n$4\r\nEC"))
	behind := narrowWindow(t, nodetest.Subscriber(t, nodes[0], "SUBSCRIBE c"))
	const backlog = 12
	for i := range backlog {
		idle.Check(":1", "PUBLISH", "c", fmt.Sprint(i, strings.Repeat("x", 1<<20)))
	}

	closed := make(chan error)
	for _, n := range nodes {
		go func() { closed <- n.Close() }()
	}
	idle.ExpectClosed()
	for range backlog { // what it was owed still arrives
		behind.Next()
	}
	for range nodes {
		if err := <-closed; err != nil {
			t.Error(err)
		}
	}
	for _, c := range []*redistest.Client{blocked, partial, behind} {
		c.ExpectClosed()
	}
	if err := findLeaks(others); err != nil {
		t.Error(err)
	}
}
