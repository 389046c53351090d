package engine

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

// Totals counts what a client has sent. Its outbox counts what it is sent.
type Totals struct {
	// Input is the bytes of its commands.
	Commands, Input uint64
	// Published includes the messages of its scripts and the keyspace events of its writes.
	Published uint64
	sampler   top.Sampler
}

// Command counts a command of so many bytes.
func (t *Totals) Command(bytes int) {
	t.Commands++
	t.Input += uint64(bytes)
}

// traffic measures what is published on this node.
type traffic struct {
	meter top.Meter
	own   top.Sampler // for the messages that come from no client
}

// record is the rare part of a publish, and is kept out of its frame.
//
//go:noinline
func (t *traffic) record(msg *gossip.Message, from *Client) {
	if from == nil {
		t.meter.Record(&t.own, 0, func() top.Identity { return top.Identity{} }, msg)
	} else {
		t.meter.Record(&from.Totals.sampler, from.ID, from.identity, msg)
	}
}

func (t *traffic) closed(c *Client) {
	if c.Totals.Published > 0 {
		t.meter.Closed(&c.Totals.sampler, c.identity())
	}
}

func (c *Client) identity() top.Identity {
	if c.remote() != nil {
		return top.Identity{}
	}
	return top.Identity{ID: c.ID, Addr: c.Conn.RemoteAddr(), Name: c.Name, User: c.User.Name}
}

// serveTop lets peers ask for this node's figures. The mesh must not have started.
func (e *Engine) serveTop(mesh *gossip.Mesh) {
	service := mesh.OptionalService(top.Service)
	e.top = top.NewCollector(topNode{e}, service, &e.helpers)
	service.Handle(e.top.Serve)
	_ = mesh.SetFactLocked(top.Service, "1") // it is within the limits on facts
}

// AskTop returns a round of questions to all nodes, which may be under way.
func (e *Engine) AskTop() *top.Round { return e.top.Ask() }

// AskTop is that of Engine.
func (s *State) AskTop() *top.Round { return s.engine.AskTop() }

// SlowestSubscribers scans this node's clients. It takes the lock, and yields it as it goes.
func (e *Engine) SlowestSubscribers() []top.Subscriber {
	var slowest top.Slowest
	s := e.acquire(duringScript, true)
	for c := range s.Clients() {
		if pending := c.Out.Pending(); pending > 0 && c.Subscribed() {
			slowest.Offer(c.identity(), pending)
			s.budget.Charge(budget.Step)
		}
		e.YieldIfSpent()
	}
	e.Release()
	return slowest.Subscribers()
}

// topNode implements top.Node. It uses no keys, so it need not wait for a long script.
type topNode struct{ *Engine }

func (n topNode) Members() []gossip.Member {
	s := n.acquire(duringScript, false)
	defer n.Release()
	return s.mesh.MembersLocked()
}

func (n topNode) Snapshot() top.Snapshot {
	s := n.acquire(duringScript, true)
	defer n.Release()
	return s.traffic.meter.Snapshot()
}
