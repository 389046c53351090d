package stress

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const million = 1_000_000

var channelName = numbered("channel.%07d")

// largeSubscriber opens a client with a million channels.
func (r *run) largeSubscriber(node int) (c *client, channels int) {
	channels = r.size(million)
	return r.subscriber(node, "SUBSCRIBE", channels, channelName), channels
}

// joinLargeNode has a node join one whose clients have a million channels each.
func joinLargeNode(clients int) func(*run) {
	return func(r *run) {
		each := r.size(million)
		for number := range clients {
			r.subscriber(nodeA, "SUBSCRIBE", each, func(n int) string { return channelName(number*each + n) })
		}
		r.watched(func(w *watch) {
			r.timed("B counts them after", func() {
				w.join()
				r.awaitCounts(1, clients*each, channelName)
			})
		})
	}
}

// forgetting times a step after which no node may count a large subscriber.
func forgetting(r *run, node int, step func(w *watch, subscriber *client, channels int)) {
	subscriber, channels := r.largeSubscriber(node)
	r.watched(func(w *watch) {
		r.timed("all forget them after", func() {
			step(w, subscriber, channels)
			r.awaitCounts(0, channels, channelName)
		})
	})
}

func reset(r *run) {
	forgetting(r, nodeA, func(_ *watch, c *client, _ int) { c.do("RESET") })
}

func disconnect(r *run) {
	forgetting(r, nodeA, func(_ *watch, c *client, _ int) { c.close() })
}

func unsubscribeAtOnce(r *run) {
	forgetting(r, nodeA, func(_ *watch, c *client, channels int) { c.exchange(command("UNSUBSCRIBE"), channels) })
}

func peerKilled(r *run) { peerEnds(r, os.Kill) }

func peerLeaves(r *run) { peerEnds(r, syscall.SIGTERM) }

func peerEnds(r *run, signal os.Signal) {
	forgetting(r, nodeC, func(w *watch, _ *client, _ int) {
		w.removeBystander(nodeC)
		record(r, "C exits after", report.Nanoseconds, r.End(signal, 2*stopLimit, nodeC), stopLimit)
	})
}

func subscribeAtOnce(r *run) {
	channels, c := r.size(million), r.dial(nodeA)
	request := withNames("SUBSCRIBE", channels, channels, channelName)
	r.watched(func(*watch) {
		r.timed("all count them after", func() {
			c.exchange(request, channels)
			r.awaitCounts(1, channels, channelName)
		})
	})
}

func listChannels(r *run) {
	_, channels := r.largeSubscriber(nodeA)
	r.watched(func(w *watch) {
		w.limit = 0
		for _, node := range r.Running() {
			r.timed(fmt.Sprintf("on %c the caller waits", 'A'+node), func() {
				if listed := r.dial(node).do("PUBSUB", "CHANNELS"); listed != channels {
					r.fail(fmt.Errorf("PUBSUB CHANNELS listed %d of %d", listed, channels))
				}
			})
		}
	})
}

func statusPage(r *run) {
	r.largeSubscriber(nodeA)
	r.watched(func(*watch) {
		for _, path := range []string{"/status.json", "/metrics"} {
			r.timed(path+" of both nodes", func() {
				for _, node := range r.Running() {
					if response := r.get(node, path); r.ok() {
						_, err := io.Copy(io.Discard, response.Body)
						r.check(err)
					}
				}
			})
		}
	})
}
