package node_test

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestWaitWithoutPeersAnswersAsRedis(t *testing.T) {
	t.Parallel()
	c, redis := nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))
	for _, args := range [][]string{
		{"WAIT", "0", "0"}, {"WAIT", "-1", "0"}, {"WAIT", "1", "1"}, {"WAIT", "9223372036854775807", "1"},
		{"WAIT", "x", "0"}, {"WAIT", "1", "0.5"}, {"WAIT", "1", "-1"}, {"WAIT", "1"},
		{"MULTI"}, {"WAIT", "1", "0"}, {"EXEC"},
	} {
		c.Check(redis.Do(args...).String(), args...)
	}
}

func TestEachOfManyWaitersWakesAtItsOwnNumberOfPeers(t *testing.T) {
	t.Parallel()
	const each = 50
	a := nodetest.Start(t)
	observer, waiters := a.Dial(), map[string][]*redistest.Client{}
	for range each {
		for _, peers := range []string{"1", "2", "3"} {
			c := a.Dial()
			c.SendRaw([]byte("WAIT " + peers + " 0\r\nPING\r\n"))
			waiters[peers] = append(waiters[peers], c)
		}
	}
	awaitBlockedClients(t, observer, 3*each)
	for i, peers := range []string{"1", "2"} {
		nodetest.Start(t, "join", a.MeshAddr())
		for _, c := range waiters[peers] {
			c.Expect(":"+peers, "+PONG")
		}
		awaitBlockedClients(t, observer, (2-i)*each)
	}
	for _, c := range waiters["3"] {
		c.Close()
	}
	awaitBlockedClients(t, observer, 0)
}

func TestWaitCoversMessagesThatWaitForTheDisk(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "appendonly", "yes", "appendfsync", "always")
	c, subscriber := nodes[0].Dial(), nodetest.Subscriber(t, nodes[1], "HELLO 3", "SUBSCRIBE c")
	for range 20 {
		c.SendRaw([]byte("SET k v\r\nPUBLISH c x\r\nWAIT 1 0\r\n"))
		c.Expect("+OK", ":1", ":1")
		subscriber.Send("PING")
		subscriber.Expect(`>["message" "c" "x"]`, "+PONG")
	}
}
