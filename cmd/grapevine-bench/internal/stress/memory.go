package stress

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	megabyte = 1_000_000
	// memoryCap is what each node may use.
	memoryCap = 3000 * megabyte
	// givenBackLimit is how far above its start a node may stay. Go's runtime
	// keeps some memory for its own records of a heap that was once large.
	givenBackLimit = 16 * megabyte
	// givenBackWithin is how long a node has to get there.
	givenBackWithin = 30 * time.Second
	// levelLimit bounds the peak of a run's second half, as a multiple of the first's.
	levelLimit = 1.25
)

// MemoryMethod says what the figures of Memory mean.
var MemoryMethod = fmt.Sprintf("Each node runs under an RLIMIT_DATA of %d MB, past which Go ends the process, and must "+
	"answer a new client after the case. A peak is the kernel's high-water mark of resident memory. Memory is level if "+
	"the second half of a run raises the peak at most %.2f times. It is given back if resident memory comes within "+
	"%d MB of its start in %s.", memoryCap/megabyte, levelLimit, givenBackLimit/megabyte, givenBackWithin)

// Memory returns the inputs that could exhaust a node.
func Memory() []Case {
	limits := cluster.Environment{MemoryBytes: memoryCap}
	slowLink, fewFiles := limits, limits
	slowLink.LinkBytesPerSecond, fewFiles.OpenFiles = 50_000_000/8, 256
	capped := func(nodes int, play func(*run), arguments ...string) func(*run) {
		return under(limits, nodes, play, arguments...)
	}
	return []Case{
		{"no-password", "20 clients without the password pipeline commands and never read", withoutPassword(limits)},
		{"streams", "30 event streams that do not read; one 30 MB message", capped(1, unreadStreams)},
		{"streams-kept", "The same on a channel that --history keeps", capped(1, unreadStreams, "--history", "news")},
		{"patterns", "15,000 patterns of 80 wide classes each on A, with a peer", capped(2, widePatterns)},
		{"exec", "An EXEC of 120 publishes of 1 MB", capped(1, largeTransaction)},
		{"exec-peer", "The same, to a subscriber on B whose output limit allows it",
			capped(2, largeTransaction, "--client-output-buffer-limit", "pubsub 256mb 0 0")},
		{"churn", "Subscribe and unsubscribe without pause behind a link of 50 Mbit/s", under(slowLink, 2, churn)},
		{"channels", "500,000 channels come and go on A, with a peer", capped(2, channelsComeAndGo)},
		{"silent-http", "250 silent HTTP connections under a limit of 256 files", under(fewFiles, 1, silentHTTP)},
		{"unfinished", "150 clients each hold 30 MB of an unfinished command", capped(1, unfinishedCommands)},
		{"unread", "40 clients each ask for 200 MB of replies and never read", capped(1, unreadReplies)},
	}
}

func (r *run) peak(node int) int64 {
	bytes, err := host.PeakResident(r.PIDs[node])
	r.check(err)
	return bytes
}

func (r *run) resident(node int) int64 {
	usage, err := host.Measure(r.PIDs[node])
	r.check(err)
	return usage.Resident
}

// recordPeaks gives the nodes time to act on their input, checks that they
// answer the command on a new connection, and records their peaks.
func (r *run) recordPeaks(limit int64, words ...string) {
	r.pause(2 * time.Second)
	for _, node := range r.Running() {
		r.dial(node).do(words...)
		if peak := r.peak(node); peak > 0 {
			record(r, fmt.Sprintf("peak of %c", 'A'+node), report.Bytes, peak, limit)
		}
	}
}

// offer writes until the node closes the client or takes nothing for a second.
// A node may do either to a client that costs too much.
func (c *client) offer(request []byte) {
	for piece := range slices.Chunk(request, 256<<10) {
		if !c.run.ok() || c.socket.SetWriteDeadline(time.Now().Add(time.Second)) != nil {
			return
		}
		if _, err := c.socket.Write(piece); err != nil {
			return
		}
	}
}

// offerFromMany has so many clients of A each offer the request, ten at a time.
func (r *run) offerFromMany(clients int, request []byte) {
	offers := slices.Repeat([]func(){func() { r.dial(nodeA).offer(request) }}, clients)
	for some := range slices.Chunk(offers, 10) {
		together(some...)
	}
}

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
	r.pause(2 * time.Second)
	r.recordPeaks(200*megabyte, "PING")
}

func widePatterns(r *run) {
	r.subscriber(nodeA, "PSUBSCRIBE", r.size(15_000), func(number int) string {
		var pattern strings.Builder
		for class := range 80 {
			fmt.Fprintf(&pattern, "[^%c]", 'a'+(number+class*(1+number/26))%26)
		}
		return fmt.Sprint(&pattern, number)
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
	start := time.Now()
	var health, redis time.Duration
	together(func() {
		r.get(nodeA, "/healthz")
		health = time.Since(start)
	}, func() {
		r.await(func() bool {
			_, err := r.Ask(r.ctx, nodeA, "PING")
			return err == nil
		})
		redis = time.Since(start)
	})
	record(r, "/healthz answers after", report.Nanoseconds, health, healthLimit)
	record(r, "a Redis client gets in after", report.Nanoseconds, redis, clientLimit)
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
	r.pause(8 * time.Second)
	r.recordPeaks(memoryCap, "PING")
}
