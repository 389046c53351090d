package node_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// These tests have another client observe long work half done, which it could not if that
// work held the lock throughout. A busy machine may miss the moment, so they try again.

const manyChannels = 100_000

// seesPartway polls the number of channels until it is the final one, and reports whether it was ever in between.
func seesPartway(t *testing.T, observer *redistest.Client, final int) (partway bool) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprint(final, " channels"), func() bool {
		channels := infoNumber(t, observer, "pubsub_channels")
		partway = partway || 0 < channels && channels < manyChannels
		return channels == final
	})
	return partway
}

func TestOthersAreServedWhileManySubscriptionsComeAndGo(t *testing.T) {
	subscribe := numberedCommand("SUBSCRIBE", "%d", manyChannels)
	for name, leave := range map[string]func(subscriber, observer *redistest.Client){
		"UNSUBSCRIBE":       func(c, _ *redistest.Client) { c.Send("UNSUBSCRIBE") },
		"UNSUBSCRIBE names": func(c, _ *redistest.Client) { c.SendRaw(numberedCommand("UNSUBSCRIBE", "%d", manyChannels)) },
		"RESET":             func(c, _ *redistest.Client) { c.Send("RESET") },
		"QUIT":              func(c, _ *redistest.Client) { c.Send("QUIT") },
		"disconnect":        func(c, _ *redistest.Client) { c.Close() },
		"CLIENT KILL":       func(_, c *redistest.Client) { c.Check(":1", "CLIENT", "KILL", "TYPE", "pubsub") },
	} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.Start(t)
			observer := n.Dial()
			var coming, going bool
			redistest.Eventually(t, "a reply while they come and one while they go", func() bool {
				c := n.Dial()
				var reader sync.WaitGroup
				defer reader.Wait()
				defer c.Close()
				reader.Go(func() { _, _ = io.Copy(io.Discard, c.Socket) })
				c.SendRaw(subscribe)
				coming = seesPartway(t, observer, manyChannels) || coming
				leave(c, observer)
				going = seesPartway(t, observer, 0) || going
				return coming && going
			})
		})
	}
}

func TestALargeSubscribeIsConfirmedInOrderBeforeTheNextCommand(t *testing.T) {
	nodes := nodetest.Cluster(t, 2)
	c := nodes[0].Dial()
	c.SendRaw(append(numberedCommand("SUBSCRIBE", "%d", manyChannels), "PING\r\n"...))
	for i := range manyChannels {
		c.Expect(fmt.Sprintf(`*["subscribe" "%d" :%d]`, i, i+1))
	}
	c.Expect(`*["pong" ""]`)
	other, last := nodes[1].Dial(), fmt.Sprint(manyChannels-1)
	other.Check(fmt.Sprintf(`*["0" :1 %q :1]`, last), "PUBSUB", "NUMSUB", "0", last)
	c.Check("+RESET", "RESET")
	other.Check("*[]", "PUBSUB", "CHANNELS")
}

func TestOthersAreServedDuringALongHistoryRead(t *testing.T) {
	const channels = 50_000
	n := nodetest.Start(t, "history", "*")
	observer, input := n.Dial(), []byte("CLIENT REPLY OFF\r\n")
	for i := range channels {
		input = fmt.Appendf(input, "PUBLISH channel:%d x\r\n", i)
	}
	observer.SendRaw(input)
	observer.Check("+OK", "CLIENT", "REPLY", "ON")

	// They match nothing, and have no literal part by which an index could tell.
	read := numberedCommand("HISTORY 0 PATTERNS", "*[xy][%dz]*", 200)
	redistest.Eventually(t, "a reader to be closed after its call began and before it was answered", func() bool {
		reader := n.Dial()
		id := reader.Do("CLIENT", "ID").Text
		reader.SendRaw(read)
		redistest.Eventually(t, "the call to begin", func() bool {
			return strings.Contains(observer.Do("CLIENT", "LIST", "ID", id).Text, "cmd=history")
		})
		for range 20 { // more turns than it takes to compile the patterns
			observer.Check("+PONG", "PING")
		}
		observer.Check(":1", "CLIENT", "KILL", "ID", id)
		return reader.ExpectClosed() == 0
	})
}
