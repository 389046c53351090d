package node_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMessagesThatWaitForTheDiskKeepTheirPlaceInAPipeline(t *testing.T) {
	t.Parallel()
	const message = `>["message" "c" "m"]`
	for _, fsync := range []string{"always", "everysec"} {
		n := nodetest.Start(t, "appendonly", "yes", "appendfsync", fsync)
		for pipeline, frames := range map[string][]string{
			"SET k v\nPUBLISH c m\nUNSUBSCRIBE c\n": {"+OK", ":1", message, `>["unsubscribe" "c" :0]`},
			"SET k v\nPUBLISH d m\nSUBSCRIBE d\n":   {"+OK", ":0", `>["subscribe" "d" :2]`},
			// Not yet a subscriber when it publishes.
			"UNSUBSCRIBE c\nSET k v\nPUBLISH d m\nSUBSCRIBE d\n": {`>["unsubscribe" "c" :0]`, "+OK", ":0", `>["subscribe" "d" :1]`},
			"MULTI\nSET k v\nPUBLISH c m\nEXEC\nPING\n":          {"+OK", "+QUEUED", "+QUEUED", "*[+OK :1]", message, "+PONG"},
		} {
			c := nodetest.Subscriber(t, n, "HELLO 3", "SUBSCRIBE c")
			c.SendRaw([]byte(pipeline))
			c.Expect(frames...)
			c.Check("+RESET", "RESET") // and no stray message before it
		}
	}
}

func TestMoreNamesThanOneStepTakes(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	names := make([]string, 2*8192+1) // two steps and a bit
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	c, observers := nodes[0].Dial(), []*redistest.Client{nodes[0].Dial(), nodes[1].Dial()}
	change := func(command string, count func(i int) int) {
		c.SendRaw(slices.Concat(redistest.Encode(append([]string{command}, names...)...), redistest.Encode("PING", "after")))
		for i, name := range names {
			c.Expect(fmt.Sprintf("*[%q %q :%d]", command, name, count(i)))
		}
	}
	subscribe := func() {
		change("subscribe", func(i int) int { return i + 1 })
		c.Expect(`*["pong" "after"]`)
		observers[1].Check(`*["16384" :1]`, "PUBSUB", "NUMSUB", "16384")
	}
	subscribe()
	change("unsubscribe", func(i int) int { return len(names) - i - 1 })
	c.Expect(`"after"`)
	observers[1].Check("*[]", "PUBSUB", "CHANNELS")

	subscribe()
	c.Send("UNSUBSCRIBE")
	for i := range names {
		if got := c.Next(); got.Items[2].Text != strconv.Itoa(len(names)-i-1) {
			t.Fatalf("confirmation %d is %s", i, got)
		}
	}

	subscribe()
	c.Close()
	for _, observer := range observers {
		redistest.Eventually(t, "the subscriptions to end", func() bool { return len(observer.Do("PUBSUB", "CHANNELS").Items) == 0 })
	}
}

func TestAPipelineOverManyChannelsKeepsItsOrderAndItsRefusals(t *testing.T) {
	t.Parallel()
	const channels = 1000
	nodes := nodetest.Cluster(t, 2)
	subscribers := []*redistest.Client{nodes[0].Dial(), nodes[1].Dial()}
	for i := range channels {
		name := fmt.Sprint("c.", i)
		subscribers[i%2].Check(fmt.Sprintf(`*["subscribe" %q :%d]`, name, i/2+1), "SUBSCRIBE", name)
	}
	publisher := nodes[0].Dial()
	publisher.Check("+OK", "ACL", "SETUSER", "p", "on", "nopass", "+@all", "&c.*")
	publisher.Check("+OK", "AUTH", "p", "any")

	tooLong := publisher.Do("PUBLISH", "c."+strings.Repeat("n", 4<<10), "").String()
	if !strings.HasPrefix(tooLong, "-ERR") {
		t.Fatalf("a name past the limit got %s", tooLong)
	}

	var pipeline []byte
	var replies []string
	var messages [2][]string
	for i := range 3 * channels {
		name, payload, reply := fmt.Sprint("c.", i*7%channels), strconv.Itoa(i), ":1"
		switch {
		case i%101 == 100:
			name, reply = "other", "-NOPERM No permissions to access a channel"
		case i%211 == 210:
			name, reply = "c."+strings.Repeat("n", 4<<10), tooLong
		case i%13 == 12:
			name, reply = "c.nobody", ":0"
		default:
			messages[i*7%2] = append(messages[i*7%2], fmt.Sprintf(`*["message" %q %q]`, name, payload))
		}
		pipeline, replies = append(pipeline, redistest.Encode("PUBLISH", name, payload)...), append(replies, reply)
	}
	for piece := range slices.Chunk(pipeline, 10_001) { // which cuts commands in two
		publisher.SendRaw(piece)
	}
	publisher.Expect(replies...)
	for i, s := range subscribers {
		s.Expect(messages[i]...)
	}
}
