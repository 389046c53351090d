package node_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// awaitTopRow repeats an action until a list of MESH TOP has a row with these fields and values.
func awaitTopRow(t *testing.T, asker *redistest.Client, action func(), list string, fields ...string) (row redistest.Frame) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprintf("%q among the %s", fields, list), func() bool {
		action()
		return slices.ContainsFunc(asker.Do("MESH", "TOP").Field(list).Items, func(item redistest.Frame) bool {
			row = item
			for pair := range slices.Chunk(fields, 2) {
				if item.Field(pair[0]).Text != pair[1] {
					return false
				}
			}
			return true
		})
	})
	return row
}

func TestMeshTopNamesEveryKindOfPublisher(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) []*nodetest.Node{
		"own keys":    func(t *testing.T) []*nodetest.Node { return nodetest.Cluster(t, 2, "appendonly", "yes") },
		"shared keys": func(t *testing.T) []*nodetest.Node { return nodetest.Shared(t, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := start(t)
			asker, b := nodes[0].Dial(), nodes[1]
			plain, script, transaction := b.Dial(), b.Dial(), b.Dial()
			plain.Check("+OK", "ACL", "SETUSER", "app", "on", ">secret", "+@all", "&*", "~*")
			plain.Check("+OK", "AUTH", "app", "secret")
			users := map[*redistest.Client]string{plain: "app", script: "default", transaction: "default"}
			publishAll := func() {
				plain.Do("SPUBLISH", "\xff\r\n", "x")
				script.Do("EVAL", "return redis.call('PUBLISH', 'script', 'x')", "0")
				for _, command := range []string{"MULTI", "SET k v", "PUBLISH transaction x", "EXEC"} {
					transaction.Do(strings.Fields(command)...)
				}
				brief := b.Dial()
				brief.Check("+OK", "CLIENT", "SETNAME", "brief")
				brief.Do("PUBLISH", "brief", "x")
				brief.Close()
				response, err := http.Post("http://"+b.HTTPAddr()+"/publish?channel=http", "", strings.NewReader("x"))
				if err != nil {
					t.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
			for channel, c := range map[string]*redistest.Client{"\xff\r\n": plain, "script": script, "transaction": transaction} {
				awaitTopRow(t, asker, publishAll, "publishers", "node", "b", "id", c.Do("CLIENT", "ID").Text, "addr", c.Socket.LocalAddr().String(),
					"user", users[c], "closed", "0", "channel", channel, "channel-percent", "100")
			}
			awaitTopRow(t, asker, publishAll, "publishers", "node", "b", "id", "0", "addr", "127.0.0.1", "name", "brief", "channel", "brief")
			awaitTopRow(t, asker, publishAll, "publishers", "node", "b", "id", "0", "addr", "127.0.0.1", "name", "", "channel", "http")
			awaitTopRow(t, asker, publishAll, "channels", "name", "\xff\r\n", "shard", "1")
		})
	}
}

func TestMeshTopNamesASlowSubscriberOfAnotherNode(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "cluster-key", "a-key-for-this-test")
	stuck, asker := nodetest.Subscriber(t, nodes[1], "CLIENT SETNAME stuck", "SUBSCRIBE c"), nodes[0].Dial()
	defer stuck.Close()
	for range 12 { // more than the kernel holds for it
		asker.Do("PUBLISH", "c", strings.Repeat("x", 1<<20))
	}
	asker.Do("HELLO", "3")
	awaitTopRow(t, asker, func() {}, "subscribers", "node", "b", "name", "stuck", "addr", stuck.Socket.LocalAddr().String())
}

func TestMeshTopTakesAnOrderAndACount(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	redistest.Eventually(t, "each order to name its channel", func() bool {
		c.Do("PUBLISH", "many", "")
		c.Do("PUBLISH", "many", "")
		c.Do("PUBLISH", "large", strings.Repeat("x", 100))
		many, large := c.Do("MESH", "TOP", "COUNT", "1").Field("channels").Items, c.Do("mesh", "top", "by", "Bytes").Field("channels").Items
		return len(many) == 1 && many[0].Field("name").Text == "many" && len(large) == 2 && large[0].Field("name").Text == "large"
	})
	c.Check("-ERR syntax error", "MESH", "TOP", "COUNT")
	c.Check("-ERR count must be between 1 and 100", "MESH", "TOP", "COUNT", "101")
	c.Check(`-ERR cannot rank by "a\r\n": say messages or bytes`, "MESH", "TOP", "BY", "a\r\n")
	c.Check(`-ERR unknown option "rows": the options are by and count`, "MESH", "TOP", "rows", "1")
	c.Check("+OK", "MULTI")
	c.Check("-ERR Command not allowed inside a transaction", "MESH", "TOP")
}

func TestClientListCountsMessagesAndBytes(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	totals := func(n *nodetest.Node, c *redistest.Client) string {
		line := regexp.MustCompile(` addr=` + regexp.QuoteMeta(c.Socket.LocalAddr().String()) + ` .* lib-ver= (.*)`)
		return line.FindStringSubmatch(n.Dial().Do("CLIENT", "LIST").Text)[1]
	}
	twice := nodetest.Subscriber(t, nodes[1], "SUBSCRIBE c", "PSUBSCRIBE *")
	once := nodetest.Subscriber(t, nodes[1], "HELLO 3", "SUBSCRIBE c")
	publisher := nodes[0].Dial()
	input := slices.Concat(redistest.Encode("PUBLISH", "c", "x"), redistest.Encode("PUBLISH", "c", "y"), redistest.Encode("PUBLISH", "c", strings.Repeat("z", 20_000)))
	publisher.SendRaw(input)
	publisher.Expect(":3", ":3", ":3")
	want := fmt.Sprintf("tot-net-in=%d tot-net-out=12 tot-cmds=3 messages-published=3 messages-received=0", len(input))
	redistest.Eventually(t, want, func() bool { return totals(nodes[0], publisher) == want })
	for c, messages := range map[*redistest.Client]int{once: 3, twice: 6} {
		for range messages {
			c.Next()
		}
		if got := totals(nodes[1], c); !strings.HasSuffix(got, fmt.Sprint(" tot-cmds=2 messages-published=0 messages-received=", messages)) {
			t.Errorf("after %d messages: %s", messages, got)
		}
	}
}
