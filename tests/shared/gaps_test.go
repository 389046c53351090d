//go:build linux

package shared

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// writeInDoubt sends announced writes to a node whose leader has just lost its majority, and returns the keys of
// those whose connections were closed. On a slow machine the leader steps down first, and they are refused.
func writeInDoubt(t *testing.T, nodes ...*clustertest.Node) (keys []string) {
	t.Helper()
	writers := map[string]*redistest.Client{}
	for _, n := range nodes {
		for _, way := range []string{"transaction", "script"} {
			key := way + ":" + n.Name
			writers[key] = n.Dial()
			writers[key].SendRaw(announcedWrite(way, key))
		}
	}
	for key, w := range writers {
		reply, err := w.Read()
		for err == nil && reply.Type == '+' {
			reply, err = w.Read()
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded) || err == nil && !reply.IsError("CLUSTERDOWN"):
			t.Fatalf("the write of %s got %s, %v", key, reply, err)
		case err != nil:
			keys = append(keys, key)
		}
	}
	return keys
}

func expectNoGap(t *testing.T, nodes ...*clustertest.Node) {
	t.Helper()
	for _, n := range nodes {
		if gaps := n.Do("MESH", "INFO").InfoField("mesh_gaps"); gaps != "0" {
			t.Errorf("%s has reported %s gaps", n.Name, gaps)
		}
	}
}

func TestNewsOfAnUnknownOutcomeComesOnceItCommits(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--notify-keyspace-events", "K$", "--shared-keys-timeout", "300ms")
	leader, gateway, followers := c.Leader(), c.Gateways()[0], c.Followers()
	listener := listen(gateway)
	freeze(t, followers...)
	keys := writeInDoubt(t, leader, gateway)
	thaw(t, followers[0]) // so that no leader can be without the writes
	c.LeaderOf([]*clustertest.Node{leader, gateway, followers[0]})
	thaw(t, followers[1])
	hear(t, listener, gateway, keys)
	for _, n := range []*clustertest.Node{leader, gateway} {
		n.Do("PUBLISH", "news", "end")
		listener.Expect(`*["pmessage" "news" "news" "end"]`)
	}
	expectNoGap(t, leader, gateway)
}

func TestANodeThatEndsInDoubtCausesAGap(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leads  bool
		reason string
	}{
		"an origin stops":   {false, "unconfirmed"},
		"an origin crashes": {false, "restarted"},
		"a leader stops":    {true, "unconfirmed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t, 3, 2, "--notify-keyspace-events", "K$", "--shared-keys-timeout", "300ms", "--on-gap", "disconnect")
			origin, bystander, ending := c.Gateways()[0], c.Gateways()[1], c.Gateways()[0]
			if test.leads {
				ending = c.Leader()
			}
			boot := ending.Do("MESH", "NODES").Items[0].Field("boot").Text
			listener, events := listen(bystander), bystander.Dial()
			events.Do("SUBSCRIBE", "__grapevine__:events")
			crashAll(t, c.Followers())
			if len(writeInDoubt(t, origin)) == 0 {
				t.Skip("the leader stepped down before a write reached it")
			}
			if test.reason == "restarted" {
				ending.Crash()
				ending.Launch()
			} else {
				must(t, ending.Signal(syscall.SIGTERM))
			}
			event := ""
			for !strings.Contains(event, `"gap"`) {
				event = events.Next().Items[2].Text
			}
			if want := fmt.Sprintf(`{"event":"gap","node":%q,"reason":%q,"boot":%q}`, ending.Name, test.reason, boot); event != want {
				t.Errorf("got %s, want %s", event, want)
			}
			listener.ExpectClosed()
		})
	}
}

func TestALeaderThatStopsUnderWritesLosesNoNews(t *testing.T) {
	t.Parallel()
	for _, voters := range []int{1, 3} {
		t.Run(fmt.Sprint(voters, " voters"), func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t, voters, 1, "--notify-keyspace-events", "K$", "--shared-keys-timeout", "1m", "--save", "3600 1")
			leader, gateway := c.Leader(), c.Gateways()[0]
			listener := listen(gateway)
			const writers, each = 8, 150
			var keys []string
			var clients []*redistest.Client
			for w := range writers {
				var raw []byte
				for i := range each {
					keys = append(keys, fmt.Sprint(w, ":", i))
					// The PING ends a batch, so that the writes go on throughout the stop.
					raw = append(append(raw, announcedWrite("script", keys[len(keys)-1])...), redistest.Encode("PING")...)
				}
				clients = append(clients, gateway.Dial())
				clients[w].SendRaw(raw)
			}
			clients[0].Expect("+OK")
			leader.Terminate()
			leader.Start()
			hear(t, listener, gateway, keys)
			expectNoGap(t, gateway)
		})
	}
}
