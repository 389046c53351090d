//go:build linux

package shared

import (
	"errors"
	"os"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// expectClusterDown sends a command to each of the nodes at once, and returns the connections.
func expectClusterDown(t *testing.T, nodes []*clustertest.Node, command ...string) (clients []*redistest.Client) {
	t.Helper()
	for i, n := range nodes {
		clients = append(clients, n.Dial())
		clients[i].Send(command...)
	}
	for i, c := range clients {
		if reply := c.Next(); !reply.IsError("CLUSTERDOWN") {
			t.Fatalf("%s answered %q with %s, and has no majority", nodes[i].Name, command, reply)
		}
	}
	return clients
}

func awaitNoLeader(t *testing.T, nodes ...*clustertest.Node) {
	t.Helper()
	for _, n := range nodes {
		redistest.Eventually(t, n.Name+" to know no leader", func() bool { return n.Keys("leader") == "" })
	}
}

func TestClusterDownMeansNoEffect(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--shared-keys-timeout", "300ms")
	c.Nodes[0].Dial().Check(":1", "INCR", "count")
	crashAll(t, c.Followers())
	awaitNoLeader(t, c.Running()...)
	expectClusterDown(t, c.Running(), "GET", "count")
	expectClusterDown(t, c.Running(), "BLPOP", "list", "0")
	clients := expectClusterDown(t, c.Running(), "INCR", "count")
	c.Start()
	for _, client := range clients {
		client.Check(`"1"`, "GET", "count")
	}
}

func TestAnUnknownOutcomeClosesTheConnection(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--shared-keys-timeout", "300ms")
	followers := c.Followers()
	writers := map[string]*redistest.Client{"leader": c.Leader().Dial(), "gateway": c.Gateways()[0].Dial()}
	freeze(t, followers...)
	for key, w := range writers {
		w.Send("INCR", key)
	}
	refused := map[string]bool{}
	for key, w := range writers {
		// On a slow machine the leader may step down before the command reaches it.
		reply, err := w.Read()
		if refused[key] = reply.IsError("CLUSTERDOWN"); errors.Is(err, os.ErrDeadlineExceeded) || err == nil && !refused[key] {
			t.Errorf("the %s answered %s, %v", key, reply, err)
		}
	}
	thaw(t, followers...)
	c.AwaitSettled()
	for key := range writers {
		if count := integer(c.Nodes[0].Do("GET", key)); count > 1 || count == 1 && refused[key] {
			t.Errorf("the INCR on the %s took effect %d times; refused: %t", key, count, refused[key])
		}
	}
}

func TestACommandWaitsForTheMajorityToReturn(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--shared-keys-timeout", "1m")
	gateway := c.Gateways()[0]
	crashAll(t, c.Voters())
	awaitNoLeader(t, gateway)
	writer := gateway.Dial()
	writer.Send("INCR", "count")
	c.Voters()[1].Start()
	c.Voters()[2].Start()
	writer.Expect(":1")
}

// The time-out is longer than a test waits, so nothing here can have waited for a leader.
func TestPubSubNeedsNoMajority(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, 3, 1, "--shared-keys-timeout", "1m")
	voter, gateway := c.Nodes[0], c.Gateways()[0]
	exchange := func() {
		t.Helper()
		for from, to := range map[*clustertest.Node]*clustertest.Node{voter: gateway, gateway: voter} {
			from.Dial().Send("SET", "stuck", "behind no other client")
			listener, publisher := listen(to), from.Dial()
			publisher.Do("HELLO", "3", "SETNAME", "publisher")
			publisher.SendRaw(pipeline([]string{"SELECT", "1"}, []string{"PING"}, []string{"PUBLISH", "news", "alone"},
				[]string{"MULTI"}, []string{"PUBLISH", "news", "queued"}, []string{"EXEC"}))
			publisher.Expect("+OK", "+PONG", ":1", "+OK", "+QUEUED", "*[:1]")
			listener.Expect(`*["pmessage" "news" "news" "alone"]`, `*["pmessage" "news" "news" "queued"]`)
			listener.Do("PUNSUBSCRIBE", "news")
		}
	}
	voter.Start()
	gateway.Start()
	for _, n := range c.Running() {
		redistest.Eventually(t, "the link", func() bool { return n.Do("MESH", "INFO").InfoField("mesh_links") == "1" })
	}
	exchange() // before the cluster is founded
	c.Start()
	crashAll(t, c.Voters()[1:])
	awaitNoLeader(t, voter, gateway)
	exchange()
}
