package node_test

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	down         = "-CLUSTERDOWN no majority of the voters can be reached; the command had no effect"
	notPublished = "-CLUSTERDOWN not published, since it was pipelined behind a write that no majority of the voters could take"
)

func TestNothingIsPublishedBehindARefusedWrite(t *testing.T) {
	t.Parallel()
	never, write := redistest.Encode("PUBLISH", "c", "never"), redistest.Encode("SET", "k", "v")
	for name, test := range map[string]func(t *testing.T, n *nodetest.Node, c *redistest.Client){
		"every way to publish": func(_ *testing.T, _ *nodetest.Node, c *redistest.Client) {
			pipeline(c, "SET k v", "MULTI", "PUBLISH c never", "EXEC", "PING", "SPUBLISH c never", "EVAL redis.call('publish','c','never') 0", "PUBLISH c never")
			c.Expect(down, "+OK", "+QUEUED", "-EXECABORT Transaction discarded because of: "+notPublished[1:], "+PONG", notPublished, notPublished, notPublished)
		},
		"a blocking pop": func(_ *testing.T, _ *nodetest.Node, c *redistest.Client) {
			pipeline(c, "BLPOP l 0", "PUBLISH c never")
			c.Expect(down, notPublished)
		},
		"a read is no write": func(_ *testing.T, _ *nodetest.Node, c *redistest.Client) {
			pipeline(c, "GET k", "PUBLISH other m")
			c.Expect(down, ":0")
		},
		"a pipeline of many reads": func(_ *testing.T, _ *nodetest.Node, c *redistest.Client) {
			c.SendRaw(slices.Concat(write, bytes.Repeat(never, 2000)))
			c.Expect(down)
			c.Expect(slices.Repeat([]string{notPublished}, 2000)...)
		},
		"a large command that ends after the refusal": func(_ *testing.T, _ *nodetest.Node, c *redistest.Client) {
			large := redistest.Encode("PUBLISH", "c", strings.Repeat("x", 100<<10))
			c.SendRaw(slices.Concat(write, large[:90<<10]))
			c.Expect(down)
			c.SendRaw(slices.Concat(large[90<<10:], redistest.Encode("PUBLISH", "other", "m")))
			c.Expect(notPublished, ":0")
		},
		"a client that has ended its input": func(t *testing.T, n *nodetest.Node, _ *redistest.Client) {
			socket, err := net.Dial("tcp", n.Addr())
			if err != nil {
				t.Fatal(err)
			}
			c := redistest.Adopt(t, redistest.Wrap(socket))
			c.SendRaw(slices.Concat(write, bytes.Repeat(never, 500)))
			if err := socket.(*net.TCPConn).CloseWrite(); err != nil {
				t.Fatal(err)
			}
			for reply, err := c.Read(); err == nil; reply, err = c.Read() {
				if !reply.IsError("CLUSTERDOWN") {
					t.Fatalf("got %s", reply)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.Start(t, "name", "a", "shared-keys", "a,b,c", "shared-keys-timeout", "200ms")
			subscriber := n.Dial()
			subscriber.Do("SSUBSCRIBE", "c")
			subscriber.Do("SUBSCRIBE", "c")
			c := n.Dial()
			test(t, n, c)
			c.Check(":1", "PUBLISH", "c", "after")
			subscriber.Expect(`*["message" "c" "after"]`)
		})
	}
}

func TestNothingIsPublishedBehindAWriteThatGotBusy(t *testing.T) {
	t.Parallel()
	const busy = "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
	n := nodetest.Start(t, "name", "a", "shared-keys", "a", "busy-reply-threshold", "10")
	subscriber, writer, reader := n.Dial(), n.Dial(), n.Dial()
	subscriber.Do("SUBSCRIBE", "c")
	n.Dial().Send("EVAL", "while true do end", "0")
	redistest.Eventually(t, "the warning", func() bool { return n.Logs.FilterMessageSnippet("busy-reply-threshold").Len() > 0 })
	pipeline(writer, "SET k v", "PING", "PUBLISH c never")
	writer.Expect(busy, "+PONG", busy)
	pipeline(reader, "GET k", "PUBLISH c during")
	reader.Expect(busy, ":1")
	writer.Check("+OK", "SCRIPT", "KILL")
	writer.Check(":1", "PUBLISH", "c", "after")
	subscriber.Expect(`*["message" "c" "during"]`, `*["message" "c" "after"]`)
}
