package node_test

import (
	"net"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Redis runs the 16 kB of its first read, whatever becomes of the replies.
func TestAClientThatClosesWithoutReadingHasItsWritesRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems drop the input of a connection that was reset")
	}
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "shared-keys", "a")
	watcher := nodes[0].Dial()
	const count = 100
	for _, commands := range [][]string{
		{"INCR n"},
		{"INCR n", "SELECT 0", "PUBLISH c m"},
		{"MULTI", "INCR n", "EXEC", "PING"},
		{"EVAL redis.call('incr','n') 0", "PING"},
		{"RPUSH l job", "BLPOP l 0", "INCR n"},
	} {
		for _, n := range nodes {
			watcher.Check("+OK", "FLUSHALL")
			c := n.Dial()
			pipeline(c, slices.Repeat(commands, count)...)
			c.Close()
			redistest.Eventually(t, "every "+commands[0], func() bool { return watcher.Do("GET", "n").Text == strconv.Itoa(count) })
		}
	}
}

// The end of the input and the leader's answer may come for the same turn.
func TestAClientThatEndsItsInputAsItIsAnsweredGoesOn(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "name", "a", "shared-keys", "a")
	for i := range 300 {
		socket, err := net.Dial("tcp", n.Addr())
		if err != nil {
			t.Fatal(err)
		}
		c := redistest.Adopt(t, redistest.Wrap(socket))
		c.Check(":1", "RPUSH", "l", "job")
		pipeline(c, "BLPOP l 0", "PING")
		for began := time.Now(); time.Since(began) < time.Duration(i)*3*time.Microsecond; { // a sleep is too coarse
		}
		if err := socket.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		c.Expect(`*["l" "job"]`, "+PONG")
		c.ExpectClosed()
		c.Close()
	}
}

func TestAClientThatEndsItsInputIsServedUntilItWouldBlock(t *testing.T) {
	t.Parallel()
	for _, n := range nodetest.Cluster(t, 2, "shared-keys", "a") {
		socket, err := net.Dial("tcp", n.Addr())
		if err != nil {
			t.Fatal(err)
		}
		c := redistest.Adopt(t, redistest.Wrap(socket))
		pipeline(c, "RPUSH l job", "BLPOP l 0", "BLPOP l 0", "SET never 1")
		if err := socket.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		c.Expect(":1", `*["l" "job"]`)
		c.ExpectClosed()
		other := n.Dial()
		pipeline(other, "RPUSH l kept", "LPOP l", "EXISTS never")
		other.Expect(":1", `"kept"`, ":0")
	}
}
