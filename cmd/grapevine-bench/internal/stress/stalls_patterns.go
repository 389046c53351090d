package stress

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// shortPayload puts the most messages, and so the most matching, into one read.
const shortPayload = "m"

func tenants(r *run) {
	patterns, messages := r.size(10_000), r.size(20_000)
	subscriber, publisher := r.subscriber(nodeB, "PSUBSCRIBE", patterns, numbered("user:*:%d")), r.dial(nodeA)
	request := pipeline("PUBLISH", messages, func(n int) string { return fmt.Sprint("user:eu:", n%patterns) }, shortPayload)
	r.watched(func(*watch) {
		r.timed("in", func() {
			together(func() { publisher.exchange(request, messages) }, func() { subscriber.receive(messages) })
		})
	})
}

// digitClasses matches the number at that width, with no literal that an index could use.
func digitClasses(number, width int) string {
	var classes strings.Builder
	for _, digit := range fmt.Sprintf("%0*d", width, number) {
		fmt.Fprintf(&classes, "[%cZ]", digit)
	}
	return classes.String()
}

// afterFreeze publishes on A while B is frozen past the link timeout. It calls
// the step as B wakes, with B's subscriber and the messages that it is owed.
func afterFreeze(r *run, step func(w *watch, subscriber *client, messages int)) {
	patterns, messages := r.size(2000), r.size(30_000)
	subscriber := r.subscriber(nodeB, "PSUBSCRIBE", patterns, func(n int) string { return "*" + digitClasses(n, 4) + "*" })
	publisher := r.dial(nodeA)
	request := pipeline("PUBLISH", messages, func(n int) string { return fmt.Sprintf("%04d", n%patterns) }, shortPayload)
	r.watched(func(w *watch) {
		w.removeBystander(nodeB)
		r.check(r.Signal(nodeB, freezeSignal))
		w.expectLinks(nodeB)
		r.await(func() bool { return r.info(nodeA, "mesh_links") == 0 })
		r.timed("publishing", func() { publisher.exchange(request, messages) })
		r.check(r.Signal(nodeB, thawSignal))
		w.addBystander(nodeB)
		step(w, subscriber, messages)
	})
}

func replay(r *run) {
	afterFreeze(r, func(_ *watch, subscriber *client, messages int) {
		r.timed("the replay ends after", func() { subscriber.receive(messages) })
	})
}

func stopDuringReplay(r *run) {
	afterFreeze(r, func(w *watch, _ *client, _ int) {
		r.await(func() bool { return r.info(nodeA, "mesh_links_opened") >= w.opened[nodeA] })
		w.removeBystander(nodeA)
		record(r, "A exits after", report.Nanoseconds, r.End(syscall.SIGTERM, 2*stopLimit, nodeA), stopLimit)
	})
}

// redisPublishTime stands for Redis's time where there is no redis-server to ask.
const redisPublishTime = 4 * time.Millisecond

func wildcards(r *run) {
	patterns, name := r.size(100), numbered("*??????????%d*")
	request := command("PUBLISH", strings.Repeat("x", 4096), payload)
	medianTime := func(c *client) time.Duration { return c.medianTime(request, 21) }
	limit := redisPublishTime
	if r.Redis != nil {
		redis, err := cluster.Start(r.ctx, *r.Redis, 1)
		if err != nil {
			r.fail(err)
			return
		}
		r.dialAddr(redis.Addrs[0]).change("PSUBSCRIBE", patterns, name)
		limit = medianTime(r.dialAddr(redis.Addrs[0]))
		redis.Stop()
		record(r, "a PUBLISH on Redis", report.Nanoseconds, limit, 0)
	}
	r.subscriber(nodeB, "PSUBSCRIBE", patterns, name)
	r.watched(func(*watch) {
		record(r, "a PUBLISH on A", report.Nanoseconds, medianTime(r.dial(nodeA)), limit)
		record(r, "a PUBLISH on B", report.Nanoseconds, medianTime(r.dial(nodeB)), limit)
	})
}

func history(r *run) {
	channels, patterns := r.size(200_000), r.size(1000)
	r.dial(nodeA).exchange(pipeline("PUBLISH", channels, numbered("kept.%06d"), shortPayload), channels)
	r.await(func() bool { return r.info(nodeB, "history_messages") == channels })
	// Each pattern matches one of the newest channels.
	words := []string{"HISTORY", "0", "PATTERNS"}
	for n := range patterns {
		words = append(words, "kept."+digitClasses(channels-1-n, 6))
	}
	r.watched(func(*watch) {
		r.timed("the caller waits", func() {
			reply, err := r.Ask(r.ctx, nodeA, words...)
			messages := 0
			reply.ForEach(func(item redcon.RESP) bool {
				messages = item.Count // The list of messages comes last.
				return true
			})
			if r.check(err) && messages != patterns {
				r.fail(fmt.Errorf("HISTORY gave %d messages, not %d", messages, patterns))
			}
		})
	})
}
