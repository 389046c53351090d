//go:build linux

package faults

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestPublishRightAfterSubscribeArrives(t *testing.T) {
	a, b, _ := newLab(t).threeNodes()
	subscriber, rounds := b.dial(), scaled(1000, 5000)
	for i := range rounds {
		channel := strconv.Itoa(i)
		subscriber.Check(fmt.Sprintf(`*["subscribe" %q :%d]`, channel, i+1), "SUBSCRIBE", channel)
		a.expectDelivery(channel, subscriber)
	}
	logFigure(t, "all %d arrived", rounds)
}

func TestTransactionsArriveWholeAmongOtherPublishers(t *testing.T) {
	const size = 10
	nodes := newLab(t).mesh(3)
	a, b := nodes[0], nodes[1]
	subscriber, rounds := b.subscriber("c"), scaled(1000, 5000)

	// The second half of the transactions runs into a reset, and so is replayed.
	resetting, begin := context.WithCancel(t.Context())
	defer begin()
	opened := a.info("mesh_links_opened")
	var publishers errgroup.Group
	for _, n := range []*node{a, a, b, nodes[2]} {
		c := n.dial()
		id := c.Do("CLIENT", "ID").Text
		publishers.Go(func() error {
			for round := range rounds {
				if round == rounds/2 {
					<-resetting.Done()
				}
				publish := redistest.Encode("PUBLISH", "c", fmt.Sprintf("%s/%s %d", n.name, id, round))
				commands := [][]byte{redistest.Encode("MULTI"), bytes.Repeat(publish, size), redistest.Encode("EXEC")}
				if err := c.Write(bytes.Join(commands, nil)); err != nil {
					return err
				}
				for range size + 2 {
					if _, err := c.Read(); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}

	next := map[string]int{}
	for i := range 4 * rounds {
		if i == rounds {
			a.resetWith(b.host, begin)
		}
		first := subscriber.Next()
		for range size - 1 {
			subscriber.Expect(first.String())
		}
		var publisher string
		var round int
		_, err := fmt.Sscan(first.Items[2].Text, &publisher, &round)
		must(t, err)
		if round != next[publisher] {
			t.Fatalf("transaction %d of %s came in place of %d", round, publisher, next[publisher])
		}
		next[publisher]++
	}
	must(t, publishers.Wait())
	equal(t, "the link was reset", a.info("mesh_links_opened") > opened, true)
	logFigure(t, "none of %d transactions was split", 4*rounds)
}

func TestNodeWithoutSubscribersGetsNoTraffic(t *testing.T) {
	t.Parallel()
	a, b, c := newLab(t).threeNodes()
	count := scaled(4000, 20_000)
	f := startFlow(a, b, load{count: count})
	began, before := time.Now(), c.wireBytes()
	f.expectWhole()
	took, loaded := time.Since(began), c.wireBytes()-before

	// Heartbeats and gossip flow anyway, so an idle time of that length is the baseline.
	before = c.wireBytes()
	time.Sleep(took)
	idle := c.wireBytes() - before

	perMessage := float64(loaded-idle) / float64(count)
	logFigure(t, "%d bytes under %d messages, %d idle: %.2f bytes a message", loaded, count, idle, perMessage)
	if perMessage > 3 {
		t.Errorf("%.1f bytes a message reached a node without subscribers", perMessage)
	}
	equal(t, "messages received without subscribers", c.info("mesh_messages_received"), 0)
	equal(t, "messages sent", a.info("mesh_messages_sent"), count)
	equal(t, "messages received", b.info("mesh_messages_received"), count)
	equal(t, "bytes sent cover the payloads", a.info("mesh_bytes_sent") > 128*count, true)
	equal(t, "bytes received cover the payloads", b.info("mesh_bytes_received") > 128*count, true)
	equal(t, "subscriptions", a.member(b, "subscriptions"), "2")
	equal(t, "client address", a.member(b, "client-addr"), b.IP+":6379")
	equal(t, "a round trip is measured", a.number(a.member(b, "rtt-us")) > 0, true)
}
