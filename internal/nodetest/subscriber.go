package nodetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Subscriber opens a client and runs the commands on it, reading one reply for each.
func Subscriber(t testing.TB, n *Node, commands ...string) *redistest.Client {
	t.Helper()
	c := redistest.Dial(t, n.Addr())
	for _, command := range commands {
		if reply := c.Do(strings.Fields(command)...); reply.IsError("") {
			t.Fatalf("%s: %s", command, reply)
		}
	}
	return c
}

// UserPatternSubscriber opens a client with confirmed subscriptions to user:0:*, user:1:* and so on.
func UserPatternSubscriber(t testing.TB, n *Node, patterns int) *redistest.Client {
	t.Helper()
	c, command := redistest.Dial(t, n.Addr()), []string{"PSUBSCRIBE"}
	for i := range patterns {
		command = append(command, fmt.Sprintf("user:%d:*", i))
	}
	c.Send(command...)
	for range patterns {
		c.Next()
	}
	return c
}
