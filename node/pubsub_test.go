package node_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestCountsCoverTheCluster(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 3)
	onB := nodetest.Subscriber(t, nodes[1], "SUBSCRIBE t")
	onC := nodetest.Subscriber(t, nodes[2], "PSUBSCRIBE t*", "PSUBSCRIBE u*")
	nodes[0].Dial().Check(":2", "PUBLISH", "t", "x")
	onB.Expect(`*["message" "t" "x"]`)
	onC.Expect(`*["pmessage" "t*" "t" "x"]`)

	var each []*redistest.Client
	for _, n := range nodes {
		each = append(each, nodetest.Subscriber(t, n, "SUBSCRIBE req", "PSUBSCRIBE u*", "SSUBSCRIBE shard"))
	}
	for _, n := range nodes {
		c := n.Dial()
		c.Check(`*["req" :3 "shard" :0]`, "PUBSUB", "NUMSUB", "req", "shard")
		c.Check(`*["req" :0 "shard" :3]`, "PUBSUB", "SHARDNUMSUB", "req", "shard")
		c.Check(`*["req"]`, "PUBSUB", "CHANNELS", "r*")
		c.Check(`*["shard"]`, "PUBSUB", "SHARDCHANNELS")
		c.Check(":2", "PUBSUB", "NUMPAT")
	}

	c := nodes[0].Dial()
	each[1].Do("UNSUBSCRIBE", "req")
	c.Check(`*["req" :2]`, "PUBSUB", "NUMSUB", "req")
	if err := nodes[2].Close(); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "the subscribers of a node that left to stop counting", func() bool {
		return c.Do("PUBSUB", "NUMSUB", "req").Field("req").Text == "1"
	})
	c.Check(":1", "PUBSUB", "NUMPAT")
}

func TestConfirmedSubscriptionMissesNothing(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 3)
	publisher, subscriber := nodes[0].Dial(), nodes[1].Dial()
	for i := range 5000 {
		name, commands := "c"+strconv.Itoa(i), [][2]string{{"SUBSCRIBE", "PUBLISH"}, {"PSUBSCRIBE", "PUBLISH"}, {"SSUBSCRIBE", "SPUBLISH"}}[i%3]
		subscriber.Do(commands[0], name)
		publisher.Check(":1", commands[1], name, name)
		if got := subscriber.Next(); got.Items[len(got.Items)-1].Text != name {
			t.Fatalf("round %d: got %s", i, got)
		}
	}
}

func TestMessageCrossesOnceAndOnlyWhereWanted(t *testing.T) {
	t.Parallel()
	const messages = 10_000
	nodes := nodetest.Cluster(t, 3)
	var subscribers []*redistest.Client
	for i := range 100 {
		subscribers = append(subscribers, nodetest.Subscriber(t, nodes[1], []string{"SUBSCRIBE t", "PSUBSCRIBE t*"}[i%2]))
	}
	nodetest.Subscriber(t, nodes[2], "SUBSCRIBE other", "SSUBSCRIBE t")
	publisher := nodes[0].Dial()
	publishAndCheck := func(reply string) {
		publisher.SendRaw([]byte(strings.Repeat("PUBLISH t x\r\n", messages)))
		for range messages {
			publisher.Expect(reply)
		}
		publisher.Check(":2", "WAIT", "2", "0")
		for i, want := range []int{0, messages, 0} {
			if got := nodes[i].Dial().Do("MESH", "INFO").InfoField("mesh_messages_received"); got != strconv.Itoa(want) {
				t.Fatalf("node %d has received %s messages, want %d", i, got, want)
			}
		}
	}
	publishAndCheck(":100")
	for _, c := range subscribers {
		c.Close()
	}
	redistest.Eventually(t, "the subscribers to be forgotten", func() bool {
		return publisher.Do("PUBSUB", "NUMSUB", "t").Field("t").Text == "0" && publisher.Do("PUBSUB", "NUMPAT").Text == "0"
	})
	publishAndCheck(":0")
}

// Wide topics are gathered into runs, shared if large, and lone subscribers are
// written to directly. Each subscriber must see one order through all of that.
func TestEachNodesOrderHoldsAcrossTopics(t *testing.T) {
	t.Parallel()
	nodes, random := nodetest.Cluster(t, 3), rand.New(rand.NewPCG(1, 0))
	type listener struct {
		*redistest.Client
		marker byte
		copies map[string]int // of a message, by channel
	}
	var listeners []listener
	topics := []string{"w0", "w1", "shard"}
	for i := range 18 {
		own := fmt.Sprint("own", i)
		commands, copies := []string{"HELLO " + "23"[i%2:][:1], "SUBSCRIBE " + own, "SUBSCRIBE w0"}, map[string]int{own: 1, "w0": 1}
		if random.IntN(2) == 0 {
			commands, copies["w0"], copies["w1"] = append(commands, "PSUBSCRIBE w?"), 2, 1
		}
		if random.IntN(2) == 0 {
			commands, copies["shard"] = append(commands, "SSUBSCRIBE shard"), 1
		}
		listeners, topics = append(listeners, listener{nodetest.Subscriber(t, nodes[i%3], commands...), "*>"[i%2], copies}), append(topics, own, "w0")
	}

	var input [3][]byte
	var sent [3][][2]string // channel and payload, by node
	for from := range nodes {
		for len(sent[from]) < 600 {
			channel, verb := topics[random.IntN(len(topics))], "PUBLISH"
			if channel == "shard" {
				verb = "SPUBLISH"
			}
			for range 1 + random.IntN(4) {
				payload := fmt.Sprint(from, len(sent[from]), strings.Repeat("x", []int{0, 0, 0, 10, 900, 3000}[random.IntN(6)]))
				sent[from], input[from] = append(sent[from], [2]string{channel, payload}), append(input[from], redistest.Encode(verb, channel, payload)...)
			}
		}
	}
	for from, n := range nodes {
		n.Dial().SendRaw(input[from])
	}

	for i, l := range listeners {
		var want [3][][2]string
		for from := range sent {
			for _, message := range sent[from] {
				for range l.copies[message[0]] {
					want[from] = append(want[from], message)
				}
			}
		}
		for len(want[0])+len(want[1])+len(want[2]) > 0 {
			f := l.Next()
			got := [2]string{f.Items[len(f.Items)-2].Text, f.Items[len(f.Items)-1].Text}
			queue := &want[got[1][0]-'0']
			if f.Type != l.marker || len(*queue) == 0 || got != (*queue)[0] {
				t.Fatalf("subscriber %d got %.60s, want %c and %.20q", i, f, l.marker, (*queue)[:min(1, len(*queue))])
			}
			*queue = (*queue)[1:]
		}
		if extra := framesOfStep(l.Client, nil); len(extra) > 1 {
			t.Fatalf("subscriber %d also got %.200s", i, extra)
		}
	}
}

func TestVeryWideChannelReachesEverySubscriber(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	subscribers := make([]*redistest.Client, 600) // enough for several cores to share the writes
	for i := range subscribers {
		subscribers[i] = nodetest.Subscriber(t, n, "SUBSCRIBE wide")
	}
	n.Dial().SendRaw([]byte("PUBLISH wide 1\r\nPUBLISH wide 2\r\n"))
	for _, c := range subscribers {
		c.Expect(`*["message" "wide" "1"]`, `*["message" "wide" "2"]`)
	}
}

func TestOwnMessagesKeepTheirPlaceAmongReplies(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c := nodetest.Subscriber(t, n, "HELLO 3", "SUBSCRIBE c")
	for range 2 { // alone, and then in a run shared with another
		c.SendRaw([]byte("PUBLISH c 1\r\nPING\r\nPUBLISH c 2\r\nUNSUBSCRIBE c\r\nPUBLISH c 3\r\nSUBSCRIBE c\r\n"))
		count, _ := strconv.Atoi(c.Next().Text)
		c.Expect(`>["message" "c" "1"]`, "+PONG", fmt.Sprint(":", count), `>["message" "c" "2"]`,
			`>["unsubscribe" "c" :0]`, fmt.Sprint(":", count-1), `>["subscribe" "c" :1]`)
		nodetest.Subscriber(t, n, "SUBSCRIBE c")
	}
}

// BenchmarkPublishAmongPatterns, in tests/allocation, measures what this costs.
func TestOneOfManyPatternsMatches(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c := nodetest.UserPatternSubscriber(t, n, 100_000)
	n.Dial().Check(":1", "PUBLISH", "user:7:x", "m")
	c.Expect(`*["pmessage" "user:7:*" "user:7:x" "m"]`)
}
