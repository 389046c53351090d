package gossip

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"net/netip"
	"path"
	"slices"
	"time"

	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/history"
)

type phase uint8

const (
	starting phase = iota
	serving
	stopping
)

// simNode is one boot of a node: a Mesh, and the Host that shows it to the checks.
type simNode struct {
	cluster *cluster
	name    string
	addr    netip.Addr
	machine *machine
	mesh    *Mesh
	lock    *simLock // nil if the mesh has its own
	logs    *observer.ObservedLogs
	history *history.Store // nil if the cluster keeps none

	// Written under both the mesh's lock and the cluster's.
	phase         phase
	congested     bool
	subscriptions map[Topic]*subscription
	unconfirmed   []*change
	events        []Event
	received      int
	announcements []announcement
	counts        map[Topic][]int // that each topic has had

	// Likewise, for presence. Keys are those of wire.PresenceKey.
	users           map[string]int // its own, with their states
	shown           map[string]shownUser
	inTouch         map[string]bool // by boot: the peers whose users must stay
	presenceChanges int

	// Guarded by the mesh's lock.
	deliveryTime time.Duration // of each message
	busyUntil    time.Duration // the end of the last long hold, by the mesh's clock
}

// subscription lasts from a topic's first subscriber to its last.
type subscription struct {
	subscribers int // 0 once it has ended
	confirmed   bool
}

// change is a subscribe or unsubscribe.
type change struct {
	subscription *subscription
	version      uint64
	made         time.Duration // by the mesh's clock
	confirmed    chan struct{}
}

// draft is a message to publish, with a payload of the given size and an id.
type draft struct {
	topic Topic
	size  int
}

type simMessage struct {
	draft
	id     int // grows with each publish in the cluster
	origin *simNode
	record uint64
}

var noise = func() []byte {
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

func (m *simMessage) filler() []byte { return noise[m.id%256:][:m.size] }

func (m *simMessage) reaches(topic Topic) bool {
	if topic.Kind != Pattern {
		return topic == m.topic
	}
	matched, _ := path.Match(topic.Name, m.topic.Name)
	return matched && m.topic.Kind == Channel
}

func (n *simNode) String() string { return n.name + "/" + n.mesh.boot.String()[:4] }

func (n *simNode) locked(f func()) {
	n.mesh.Lock()
	defer n.mesh.Unlock()
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	f()
}

func (n *simNode) start() {
	if err := n.mesh.Start(context.Background()); err != nil {
		panic(err)
	}
	if n.history != nil {
		go n.history.Run(n.mesh.ctx)
	}
	n.locked(func() { n.phase = serving })
}

// stop ends the node as a killed process ends: its streams close, with no goodbye.
func (n *simNode) stop() {
	n.locked(func() { n.phase = stopping })
	n.mesh.Close()
}

func (n *simNode) powerOff() {
	n.machine.powerOff()
	n.stop()
}

func (n *simNode) leave() {
	n.locked(func() { n.phase = stopping })
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Second)
	defer cancel()
	n.mesh.Leave(ctx)
	n.mesh.Close()
}

// subscribe sets a topic's number of subscribers. The result closes when that is confirmed.
func (n *simNode) subscribe(topic Topic, subscribers int) <-chan struct{} {
	confirmed := make(chan struct{})
	n.locked(func() {
		s := n.subscribeLocked(topic, subscribers)
		n.unconfirmed = append(n.unconfirmed, &change{s, n.mesh.VersionLocked(), n.mesh.nowLocked(), confirmed})
	})
	return confirmed
}

func (n *simNode) subscribeLocked(topic Topic, subscribers int) *subscription {
	s := n.subscriptions[topic]
	if s == nil {
		s = new(subscription)
		n.subscriptions[topic] = s
	}
	before := s.subscribers
	if s.subscribers = subscribers; subscribers == 0 {
		delete(n.subscriptions, topic)
	}
	n.announcements = append(n.announcements, announcement{topic, len(n.counts[topic])})
	n.counts[topic] = append(n.counts[topic], subscribers)
	if n.lock != nil {
		n.mesh.ChangeInterestLocked(topic, before, subscribers)
	} else {
		n.mesh.SetInterestLocked(topic, subscribers)
	}
	return s
}

// publish makes one record of the drafts, unless publishers have to wait.
func (n *simNode) publish(drafts ...draft) (done bool) {
	c := n.cluster
	n.locked(func() {
		if done = n.phase == serving && !n.mesh.FullLocked(); !done {
			return
		}
		record := n.mesh.HeadLocked() + 1
		if len(drafts) > 1 {
			n.mesh.BeginLocked()
			defer n.mesh.CommitLocked()
		}
		for _, d := range drafts {
			m := &simMessage{d, len(c.messages), n, record}
			c.messages = append(c.messages, m)
			payload := append(binary.LittleEndian.AppendUint32(nil, uint32(m.id)), m.filler()...)
			n.mesh.PublishLocked(Message{d.topic.Kind, []byte(d.topic.Name), payload})
			for _, k := range c.checks {
				k.published(m)
			}
		}
	})
	return done
}

func (n *simNode) stats() (stats Stats) {
	n.locked(func() { stats = n.mesh.StatsLocked() })
	return stats
}

func (n *simNode) count() (received int) {
	n.locked(func() { received = n.received })
	return received
}

func (n *simNode) subscribersOnPeers(topic Topic) (subscribers int) {
	n.locked(func() { subscribers = n.mesh.SubscribersLocked(topic.Kind, []byte(topic.Name)) })
	return subscribers
}

func (n *simNode) eventsAbout(name string) (events []Event) {
	n.locked(func() { events = slices.Clone(n.events) })
	return slices.DeleteFunc(events, func(e Event) bool { return e.Node != name })
}

func (n *simNode) logged(snippet string) int { return n.logs.FilterMessageSnippet(snippet).Len() }

// The rest implements Host.

func (n *simNode) Deliver(got Message) {
	if n.deliveryTime > 0 {
		n.lock.work(n.deliveryTime)
	}
	c := n.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	n.received++
	m := c.messages[binary.LittleEndian.Uint32(got.Payload)]
	if (Topic{got.Kind, string(got.Channel)}) != m.topic || !bytes.Equal(got.Payload[4:], m.filler()) {
		c.violateLocked("corrupt: %v got message %d altered", n, m.id)
	}
	for _, k := range c.checks {
		k.delivered(n, m)
	}
}

func (n *simNode) Report(e Event) {
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	n.events = append(n.events, e)
	for _, k := range n.cluster.checks {
		k.reported(n, e)
	}
}

func (n *simNode) Interest() iter.Seq2[Topic, int] {
	return func(yield func(Topic, int) bool) {
		for topic, s := range n.subscriptions {
			if !yield(topic, s.subscribers) {
				return
			}
		}
	}
}

func (n *simNode) Congested() bool { return n.congested }

func (n *simNode) Settle() Flusher {
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	for _, k := range n.cluster.checks {
		k.holdEnded(n)
	}
	for len(n.unconfirmed) > 0 && n.unconfirmed[0].version <= n.mesh.ConfirmedLocked() {
		n.unconfirmed[0].subscription.confirmed = true
		close(n.unconfirmed[0].confirmed)
		n.unconfirmed = n.unconfirmed[1:]
	}
	return nil
}
