package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

func withoutPassword(limits cluster.Environment) func(*run) {
	return func(r *run) {
		const password = "unknown to the clients"
		program := r.Grapevine.WithPassword(password)
		program.Environment = limits
		if r.start(program, 1) {
			// Each is refused in 34 bytes, so a client is owed 238 MB: just under its own limit.
			r.offerFromMany(20, bytes.Repeat([]byte("PING\r\n"), r.size(7_000_000)))
			r.recordPeaks(100*megabyte, "AUTH", password)
		}
	}
}

func unreadStreams(r *run) {
	for range 30 {
		r.get(nodeA, "/subscribe?channel=news")
	}
	r.dial(nodeA).do("PUBLISH", "news", strings.Repeat("x", r.size(30*megabyte)))
	r.recordPeaks(200*megabyte, "PING")
}

func widePatterns(r *run) {
	r.subscriber(nodeA, "PSUBSCRIBE", r.size(15_000), func(number int) string {
		// Each class is a long range and one more byte. They vary, so that few patterns are alike.
		var pattern []byte
		for class := range 80 {
			pattern = append(pattern, '[', byte(1+(number+class*(1+number/31))%31), '-', 0xfd, 0xff, ']')
		}
		return fmt.Sprint(string(pattern), number)
	})
	// A node that compiles a pattern on its first use pays here.
	for _, node := range r.Running() {
		r.dial(node).do("PUBLISH", strings.Repeat("-", 80)+"0", payload)
	}
	r.recordPeaks(100*megabyte, "PING")
}

// largeTransaction has a subscriber on B, if there is a B.
func largeTransaction(r *run) {
	const messages = 120
	publish := command("PUBLISH", channelName(0), strings.Repeat("x", r.size(megabyte)))
	request := slices.Concat(command("MULTI"), bytes.Repeat(publish, messages), command("EXEC"))
	receive := func() {}
	if len(r.Addrs) > nodeB {
		subscriber := r.subscriber(nodeB, "SUBSCRIBE", 1, channelName)
		receive = func() { subscriber.receive(messages) }
	}
	together(func() { r.dial(nodeA).exchange(request, messages+2) }, receive)
	r.recordPeaks(400*megabyte, "PING")
}

func churn(r *run) {
	const half, deliveryLimit = 8 * time.Second, 2 * time.Second
	subscriber, publisher := r.subscriber(nodeB, "SUBSCRIBE", 1, channelName), r.dial(nodeA)
	messages := r.repeat(pollInterval, func() {
		publisher.write(command("PUBLISH", channelName(0), payload))
		together(func() { publisher.read() }, func() { subscriber.read() })
	})
	r.background.Go(func() { changeWithoutPause(r) })
	r.pause(half)
	early := r.peak(nodeA)
	r.pause(half)
	late := r.peak(nodeA)
	record(r, "peak of A", report.Bytes, late, 0)
	if r.ok() {
		record(r, "growth in the second half", report.Times, float64(late)/float64(early), levelLimit)
	}
	record(r, "slowest message from A to B", report.Nanoseconds, messages.stop(), deliveryLimit)
	r.dial(nodeA).do("PING")
}

// changeWithoutPause subscribes to new names and unsubscribes until the run
// ends. It connects again if the node closes it for its unconfirmed replies.
func changeWithoutPause(r *run) {
	const each = 100
	name := numbered(strings.Repeat("x", 100) + "%d")
	for first := 0; ; {
		c := r.dial(nodeA)
		if !r.ok() {
			return
		}
		r.background.Go(func() { _, _ = io.Copy(io.Discard, c.reader) })
		for err := error(nil); err == nil; first += each {
			next := func(n int) string { return name(first + n) }
			_, err = c.socket.Write(append(withNames("SUBSCRIBE", each, each, next), withNames("UNSUBSCRIBE", each, each, next)...))
		}
	}
}

func channelsComeAndGo(r *run) {
	before := []int64{r.resident(nodeA), r.resident(nodeB)}
	channels := r.size(500_000)
	r.subscriber(nodeA, "SUBSCRIBE", channels, channelName).change("UNSUBSCRIBE", channels, channelName)
	stays := func(node int) int64 { return max(0, r.resident(node)-before[node]) }
	r.timed("waited", func() {
		deadline := time.Now().Add(givenBackWithin)
		r.await(func() bool { return max(stays(nodeA), stays(nodeB)) <= givenBackLimit || time.Now().After(deadline) })
	})
	for _, node := range r.Running() {
		record(r, fmt.Sprintf("stays on %c", 'A'+node), report.Bytes, stays(node), givenBackLimit)
	}
	r.recordPeaks(0, "PING")
}

func silentHTTP(r *run) {
	// A health check has the second that Kubernetes gives it. A Redis client may
	// have to try until the silent connections have had their few seconds.
	const healthLimit, clientLimit = time.Second, 6 * time.Second
	for range r.size(250) {
		r.dialAddr(r.HTTPAddr(nodeA))
	}
	r.pause(200 * time.Millisecond)
	// untilServed repeats an attempt, and returns when the first succeeded.
	start := time.Now()
	untilServed := func(attempt func() error) time.Duration {
		r.await(func() bool { return attempt() == nil })
		return time.Since(start)
	}
	var health, redis time.Duration
	together(func() {
		health = untilServed(func() error { return checkHealth(r.ctx, r.HTTPAddr(nodeA)) })
	}, func() {
		redis = untilServed(func() error {
			_, err := r.Ask(r.ctx, nodeA, "PING")
			return err
		})
	})
	record(r, "/healthz answers after", report.Nanoseconds, health, healthLimit)
	record(r, "a Redis client gets in after", report.Nanoseconds, redis, clientLimit)
}

func checkHealth(ctx context.Context, addr string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/healthz", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func unfinishedCommands(r *run) {
	request := command("PUBLISH", "news", strings.Repeat("x", r.size(30*megabyte)))
	r.offerFromMany(150, request[:len(request)-10])
	r.recordPeaks(memoryCap, "PING")
}

func unreadReplies(r *run) {
	// The values are small, so that replies cannot share them.
	items := r.size(1000)
	r.dial(nodeA).exchange(bytes.Repeat(command("RPUSH", "list", strings.Repeat("x", 1000)), items), items)
	r.offerFromMany(40, bytes.Repeat(command("LRANGE", "list", "0", "-1"), 200))
	r.recordPeaks(memoryCap, "PING")
}
