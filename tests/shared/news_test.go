//go:build linux

package shared

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const eventPrefix = "__keyspace@0__:"

// announcements are the ways to write a key and publish its name, with how many replies each has.
var announcements = map[string]int{"pipeline": 2, "transaction": 4, "script": 1}

func announcedWrite(way, key string) []byte {
	write, publish := []string{"SET", key, "written"}, []string{"PUBLISH", "news", key}
	switch way {
	case "pipeline":
		return pipeline(write, publish)
	case "transaction":
		return pipeline([]string{"MULTI"}, publish, write, []string{"EXEC"})
	}
	return redistest.Encode("EVAL", "redis.call('PUBLISH', 'news', KEYS[1]) return redis.call('SET', KEYS[1], 'written')", "1", key)
}

// listen subscribes to announcements and keyspace events.
func listen(n *clustertest.Node) *redistest.Client {
	c := n.Dial()
	c.Do("PSUBSCRIBE", "news")
	c.Do("PSUBSCRIBE", eventPrefix+"*")
	return c
}

func nextMessage(listener *redistest.Client) (channel, text string) {
	message := listener.Next().Items
	return message[2].Text, message[3].Text
}

// hear reads until it has had the announcement and the event of each key, and nothing twice.
// It reads each key as soon as it hears of it.
func hear(t *testing.T, listener *redistest.Client, reader *clustertest.Node, keys []string) {
	t.Helper()
	due := map[string]bool{}
	for _, key := range keys {
		due["news "+key], due[eventPrefix+key+" set"] = true, true
	}
	for len(due) > 0 {
		channel, text := nextMessage(listener)
		if !due[channel+" "+text] {
			t.Fatalf("got %q on %s, which is not due", text, channel)
		}
		delete(due, channel+" "+text)
		key, isEvent := strings.CutPrefix(channel, eventPrefix)
		if !isEvent {
			key = text
		}
		if value := reader.Do("GET", key); value.Text != "written" {
			t.Fatalf("after the message on %s, %s has %s for %s", channel, reader.Name, value, key)
		}
	}
}

// announceEverywhere sends each kind of announced write to each of the nodes. The function that it returns reads the replies.
func announceEverywhere(t *testing.T, round string, nodes []*clustertest.Node) (keys []string, await func()) {
	replies := map[*redistest.Client]int{}
	for _, n := range nodes {
		for way, count := range announcements {
			c, key := n.Dial(), fmt.Sprint(round, ":", way, ":", n.Name)
			c.SendRaw(announcedWrite(way, key))
			keys, replies[c] = append(keys, key), count
		}
	}
	return keys, func() {
		t.Helper()
		for c, count := range replies {
			for range count {
				if reply := c.Next(); reply.IsError("") {
					t.Fatalf("an announced write got %s", reply)
				}
			}
		}
	}
}

func TestNewsComesOnceAndAfterItsData(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--notify-keyspace-events", "K$")
	var listeners []*redistest.Client
	for _, n := range c.Nodes {
		listeners = append(listeners, listen(n))
	}
	for round := range 3 {
		keys, await := announceEverywhere(t, fmt.Sprint(round), c.Nodes)
		for i, l := range listeners {
			hear(t, l, c.Nodes[(i+round)%len(c.Nodes)], keys)
		}
		await()
	}
}

func TestNewsWaitsForTheCommit(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1, "--notify-keyspace-events", "K$", "--shared-keys-timeout", "1m")
	leader, gateway, followers := c.Leader(), c.Gateways()[0], c.Followers()
	awake := []*clustertest.Node{leader, gateway}
	listeners := []*redistest.Client{listen(leader), listen(gateway)}
	freeze(t, followers...)
	keys, await := announceEverywhere(t, "held", awake)
	awaitNoLeader(t, leader)
	// A node's messages keep their order, so any that had left would come before this one.
	for _, n := range awake {
		n.Do("PUBLISH", "news", "nothing yet")
		for _, l := range listeners {
			l.Expect(`*["pmessage" "news" "news" "nothing yet"]`)
		}
	}
	thaw(t, followers...)
	for _, l := range listeners {
		hear(t, l, gateway, keys)
	}
	await()
}

// A write that the old leader had sent out and not yet answered must be announced once, by its origin.
func TestNewsComesOnceThroughAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1)
	leader, gateway := c.Leader(), c.Gateways()[0]
	survivors := clustertest.Without(c.Nodes, leader)
	listener := listen(gateway)
	for round := range 4 {
		keys, await := announceEverywhere(t, fmt.Sprint(round), survivors)
		if round == 1 {
			leader.Crash()
		}
		await()
		heard := map[string]int{}
		for range keys {
			_, key := nextMessage(listener)
			heard[key]++
		}
		for _, key := range keys {
			if heard[key] != 1 || gateway.Do("GET", key).Text != "written" {
				t.Fatalf("%s was announced %d times, and holds %s", key, heard[key], gateway.Do("GET", key))
			}
		}
	}
}
