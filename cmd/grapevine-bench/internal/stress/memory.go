package stress

import (
	"fmt"
	"slices"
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

// awaitIdle returns after a second in which the nodes used almost no processor time.
func (r *run) awaitIdle() {
	r.await(func() bool {
		before, err := host.Measure(r.PIDs...)
		r.check(err)
		r.pause(time.Second)
		after, err := host.Measure(r.PIDs...)
		return r.check(err) && after.CPU-before.CPU < 50*time.Millisecond
	})
}

// recordPeaks waits until the nodes have acted on their input, checks that they
// answer the command on a new connection, and records their peaks.
func (r *run) recordPeaks(limit int64, words ...string) {
	r.awaitIdle()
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
