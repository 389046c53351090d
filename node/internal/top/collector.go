package top

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// Service names the mesh's service, and the fact by which a node says that it has it.
const Service = "top"

const (
	// answerTimeout bounds the wait for a peer, the dial included.
	answerTimeout = time.Second
	// reuseFor is how long a report, or a node's own figures, serve all who ask.
	reuseFor = 400 * time.Millisecond
)

// Node is the node that a Collector runs on. Its methods take the node's lock themselves.
type Node interface {
	// Members lists the cluster, this node first.
	Members() []gossip.Member
	Snapshot() Snapshot
	SlowestSubscribers() []Subscriber
}

// Dialer opens a stream to a member's Collector.Serve.
type Dialer interface {
	Dial(ctx context.Context, member string) (net.Conn, error)
}

// Collector gathers the figures of all nodes. It works only when it is asked, and all who
// ask at about the same time share the work. Any goroutine may call its methods.
type Collector struct {
	node    Node
	peers   Dialer
	workers *sync.WaitGroup

	mu     sync.Mutex // nothing is taken under it
	latest *Round

	ownMu      sync.Mutex // taken before the node's lock, and held while own is made
	own        Figures
	ownAnswer  []byte
	ownStaleAt time.Time
}

// NewCollector returns a collector that adds its goroutines to workers. Each ends within about a second.
func NewCollector(node Node, peers Dialer, workers *sync.WaitGroup) *Collector {
	return &Collector{node: node, peers: peers, workers: workers}
}

// Round is one asking of all members.
type Round struct {
	done    chan struct{}
	reports [orders]Report // set before done is closed, as is staleAt
	staleAt time.Time
}

// Done is closed once Report may be called.
func (r *Round) Done() <-chan struct{} { return r.done }

// Finished reports whether Done is closed.
func (r *Round) Finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Report returns the result.
func (r *Round) Report(q Query) Report {
	report := r.reports[q.By]
	report.Channels, report.Publishers, report.Subscribers = first(report.Channels, q.Rows), first(report.Publishers, q.Rows), first(report.Subscribers, q.Rows)
	return report
}

// Ask returns a round that is recent or under way. It never waits, so the node's lock may be held.
func (c *Collector) Ask() *Round {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || c.latest.Finished() && time.Now().After(c.latest.staleAt) {
		r := &Round{done: make(chan struct{})}
		c.latest = r
		c.workers.Go(func() {
			r.reports = combine(c.askAll())
			r.staleAt = time.Now().Add(reuseFor)
			close(r.done)
		})
	}
	return c.latest
}

func (c *Collector) askAll() []answer {
	members := oneOfEachName(c.node.Members())
	answers := make([]answer, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		a := &answers[i]
		switch a.node = m.Name; {
		case m.State == gossip.StateSelf:
			asking.Go(func() { a.figures, _ = c.ownFigures() })
		case m.State != gossip.StateAlive:
			a.missing = Unreachable
		case m.Facts[Service] == "":
			a.missing = TooOld
		default:
			asking.Go(func() { a.figures, a.missing = c.askPeer(m.Name) })
		}
	}
	asking.Wait()
	return answers
}

// oneOfEachName leaves out the earlier boot of a member that has restarted.
func oneOfEachName(members []gossip.Member) (kept []gossip.Member) {
	for _, m := range members {
		switch i := slices.IndexFunc(kept, func(k gossip.Member) bool { return k.Name == m.Name }); {
		case i < 0:
			kept = append(kept, m)
		case m.State == gossip.StateAlive && kept[i].State != gossip.StateSelf:
			kept[i] = m
		}
	}
	return kept
}

func (c *Collector) askPeer(name string) (Figures, Reason) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	stream, err := c.peers.Dial(ctx, name)
	if err != nil {
		return Figures{}, reasonFor(ctx, err, Unreachable)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	figures, err := decodeAnswer(stream)
	if err != nil {
		return Figures{}, reasonFor(ctx, err, Malformed)
	}
	return figures, ""
}

func reasonFor(ctx context.Context, err error, otherwise Reason) Reason {
	netErr, fromNetwork := errors.AsType[net.Error](err)
	switch {
	case ctx.Err() != nil || fromNetwork && netErr.Timeout():
		return Silent
	case fromNetwork || errors.Is(err, io.EOF):
		return Unreachable
	}
	return otherwise
}

// Serve answers a peer's stream.
func (c *Collector) Serve(stream net.Conn) {
	_, answer := c.ownFigures()
	_ = stream.SetWriteDeadline(time.Now().Add(answerTimeout))
	_, _ = stream.Write(answer) // the peer reports a failure
}

// ownFigures returns this node's figures, also encoded for a peer. Neither may be changed.
func (c *Collector) ownFigures() (Figures, []byte) {
	c.ownMu.Lock()
	defer c.ownMu.Unlock()
	if time.Now().After(c.ownStaleAt) {
		subscribers := c.node.SlowestSubscribers()
		f := c.node.Snapshot().figures()
		// A channel that is left out here may be on another node's list, whose sum then lacks this part.
		channels := leaders(f.Channels, Order.compareChannels)
		f.Estimated = f.Estimated || len(channels) < len(f.Channels)
		f.Channels, f.Publishers, f.Subscribers = channels, leaders(f.Publishers, Order.comparePublishers), subscribers
		c.own, c.ownAnswer, c.ownStaleAt = f, encodeAnswer(f), time.Now().Add(reuseFor)
	}
	return c.own, c.ownAnswer
}
