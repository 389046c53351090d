package node_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// largeReply is more than the kernel buffers for a client with a narrow window.
const largeReply = 16 << 20

// askForLargeReply returns a client that has yet to read it, and its id.
func askForLargeReply(t *testing.T, n *nodetest.Node, then string) (c *redistest.Client, id string) {
	t.Helper()
	c = narrowWindow(t, n.Dial())
	id = c.Do("CLIENT", "ID").Text
	c.SendRaw(append(redistest.Encode("ECHO", strings.Repeat("x", largeReply)), then...))
	return c, id
}

func TestClosingClientThatDoesNotReadIsListedAndCanBeEnded(t *testing.T) {
	t.Parallel()
	for reason, end := range map[string]func(admin *redistest.Client, id string){
		"killed": func(admin *redistest.Client, id string) { admin.Check(":1", "CLIENT", "KILL", "ID", id) },
		"idle":   func(admin *redistest.Client, _ string) { admin.Check("+OK", "CONFIG", "SET", "timeout", "1") },
	} {
		t.Run(reason, func(t *testing.T) {
			n := nodetest.Start(t)
			c, id := askForLargeReply(t, n, "QUIT\r\n")
			admin := n.Dial()
			listed := func() string { return admin.Do("CLIENT", "LIST", "ID", id).Text }
			redistest.Eventually(t, "the flag c", func() bool { return strings.Contains(listed(), " flags=c ") })
			if got := admin.Do("INFO", "clients").InfoField("connected_clients"); got != "2" {
				t.Errorf("connected_clients is %s", got)
			}
			end(admin, id)
			redistest.Eventually(t, "the client to go", func() bool { return listed() == "" })
			if got := admin.Do("INFO", "stats").InfoField("clients_closed_" + reason); got != "1" {
				t.Errorf("clients_closed_%s is %s", reason, got)
			}
			if got := c.ExpectClosed(); got >= largeReply {
				t.Errorf("all %d bytes were still sent", got)
			}
		})
	}
}

func TestTimeoutSparesAClientThatIsReading(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c, _ := askForLargeReply(t, n, "")
	const reads = 64
	for i := range reads {
		if _, err := io.CopyN(io.Discard, c.Socket, largeReply/reads); err != nil {
			t.Fatalf("read %d: %v", i, err)
		}
		if i == 0 { // only now, since on a busy machine the reply can take a second to begin
			n.Dial().Check("+OK", "CONFIG", "SET", "timeout", "1")
		}
		time.Sleep(3 * time.Second / reads)
	}
}

func TestMutedEndlessReplyIsNotProduced(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	c.Check(":1", "SADD", "s", "m")
	c.SendRaw([]byte("CLIENT REPLY SKIP\r\nSRANDMEMBER s -9223372036854775807\r\n"))
	c.Check("+PONG", "PING")
}
