package node_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// infoNumber returns a figure of INFO.
func infoNumber(t *testing.T, c *redistest.Client, name string) int {
	t.Helper()
	n, err := strconv.Atoi(c.Do("INFO").InfoField(name))
	if err != nil {
		t.Fatalf("INFO's %s: %v", name, err)
	}
	return n
}

func TestAnonymousInputIsBounded(t *testing.T) {
	t.Parallel()
	password := strings.Repeat("p", 16<<10)
	n := nodetest.Start(t, "requirepass", password)
	operator := n.Dial()
	operator.Check("+OK", "AUTH", password)

	// Each argument is legal, and the command never ends.
	command := redistest.Encode("ECHO", strings.Repeat("x", 11<<10), strings.Repeat("x", 11<<10))
	c := n.Dial()
	_ = c.Write(command[:len(command)-1]) // the node may close before the end
	c.ExpectClosed()
	if closed := infoNumber(t, operator, "clients_closed_unauthenticated"); closed != 1 {
		t.Errorf("counted %d closed clients", closed)
	}
}

func TestLimitsOfAnAnonymousClientEndWithinItsPipeline(t *testing.T) {
	t.Parallel()
	c, text := nodetest.Start(t, "requirepass", "secret").Dial(), strings.Repeat("x", 100<<10)
	c.SendRaw(append(redistest.Encode("AUTH", "secret"), redistest.Encode("ECHO", text)...))
	if c.Expect("+OK"); c.Next().Text != text {
		t.Error("the reply is not what was sent")
	}
	c.Check("+RESET", "RESET")
	_ = c.Write(redistest.Encode("ECHO", text)) // the node may close before the end
	c.Expect("-ERR Protocol error: unauthenticated bulk length")
}

func TestAnonymousClientThatReadsGetsEveryReply(t *testing.T) {
	t.Parallel()
	const commands = 5000
	c := nodetest.Start(t, "requirepass", "secret").Dial()
	c.SendRaw([]byte(strings.Repeat("PING\r\n", commands) + "AUTH secret\r\n"))
	for range commands {
		c.Expect("-NOAUTH Authentication required.")
	}
	c.Expect("+OK")
}

func TestAnonymousClientsThatNeverReadTakeLittleMemoryAndAreClosed(t *testing.T) {
	t.Parallel()
	const clients, allowance = 3, 64 << 10
	n := nodetest.Start(t, "requirepass", "secret")
	operator := nodetest.Subscriber(t, n, "AUTH secret")
	// The error repeats the arguments, so few commands fill the kernel's buffers.
	pipeline := []byte(strings.Repeat("NOSUCH "+strings.Repeat("x", 128)+"\r\n", 100))
	var senders sync.WaitGroup
	for range clients {
		c := narrowWindow(t, n.Dial())
		senders.Go(func() {
			for c.Write(pipeline) == nil {
			}
		})
	}
	redistest.Eventually(t, "the clients to be closed", func() bool {
		if held := infoNumber(t, operator, "mem_clients_normal"); held > clients*allowance {
			t.Fatalf("they hold %d bytes", held)
		}
		return infoNumber(t, operator, "clients_closed_unauthenticated") == clients
	})
	senders.Wait()
}
