// Package top finds a cluster's busiest channels and publishers, and its slowest subscribers.
//
// Each node's Meter samples what is published there into tables of a fixed size, one
// for each second. A Collector asks all nodes for their figures and adds them up.
package top

import (
	"hash/maphash"
	"math/rand/v2"
	"net"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// buckets is the number of seconds that rates cover, the unfinished one included.
const buckets = 4

// Meter measures what is published on one node. One lock must guard it and its Samplers.
type Meter struct {
	second uint32 // counts from 1, so that a zero Sampler belongs to none
	now    func() time.Time
	began  time.Time
	random *rand.Rand
	seed   maphash.Seed
	recent *[buckets]bucket // by second
}

// bucket is the samples of one second.
type bucket struct {
	channels   table[channelEntry]
	publishers table[publisherEntry]
	total      tally
	samples    int
	sampled    bool // some messages were passed over
}

type channelEntry struct {
	key   uint64
	shard bool
	name  shortName
	tally
}

type publisherEntry struct {
	key uint64
	Identity
	connections int // that have closed; 0 for an open one
	channels    favorites
	tally
}

// Identity is who a client is. The zero value stands for the node itself.
type Identity struct {
	ID         int64
	Addr       net.Addr
	Name, User string
}

// NewMeter returns a meter that has seen nothing.
func NewMeter() Meter { return newMeter(time.Now, rand.NewPCG(rand.Uint64(), rand.Uint64())) }

func newMeter(now func() time.Time, random rand.Source) Meter {
	return Meter{second: 1, now: now, began: now(), random: rand.New(random), seed: maphash.MakeSeed(), recent: new([buckets]bucket)}
}

func (m *Meter) current() *bucket { return &m.recent[m.second%buckets] }

// Advance drops the seconds that have become too old. It must be called several times a second,
// or a publisher that has slowed down would go on being sampled sparsely.
func (m *Meter) Advance() { m.advance() }

// advance returns how much of the current second has passed.
func (m *Meter) advance() time.Duration {
	elapsed := m.now().Sub(m.began)
	second := 1 + uint32(elapsed/time.Second)
	for cleared := 0; m.second != second && cleared < buckets; cleared++ {
		m.second++
		b := m.current()
		b.channels.clear()
		b.publishers.clear()
		b.total, b.samples, b.sampled = tally{}, 0, false
	}
	m.second = second
	return elapsed % time.Second
}

// Record takes a message for which Due has reported true. The id is that of the Identity, which
// it asks for only once a second, since a Unix socket's address has to be allocated.
func (m *Meter) Record(s *Sampler, id int64, identify func() Identity, msg *gossip.Message) {
	m.advance()
	bytes := len(msg.Channel) + len(msg.Payload)
	weight := m.weigh(s, bytes)
	if weight == 0 {
		return
	}
	b, sample := m.current(), sampleOf(bytes, weight)
	b.total.add(sample)

	channelKey := maphash.Bytes(m.seed, msg.Channel) + uint64(msg.Kind)
	channel, fresh := b.channels.add(channelKey, sample.cost())
	if fresh {
		channel.key, channel.shard, channel.tally = channelKey, msg.Kind == gossip.Shard, tally{}
		channel.name.set(msg.Channel)
	}
	channel.add(sample)

	publisherKey := maphash.Comparable(m.seed, id)
	publisher, fresh := b.publishers.add(publisherKey, sample.cost())
	if fresh {
		*publisher = publisherEntry{key: publisherKey, Identity: identify().short()}
	}
	publisher.add(sample)
	publisher.channels.add(favorite{channelKey, weight, weight})
}

// Closed adds a client's figures to those of the other closed clients with its host, user and
// name. A flood that opens a connection for each message then shows as one publisher.
func (m *Meter) Closed(s *Sampler, who Identity) {
	if s.second == 0 || m.second-s.second >= buckets {
		return
	}
	who = who.short()
	ownKey := maphash.Comparable(m.seed, who.ID)
	groupKey := maphash.Comparable(m.seed, [...]string{who.host(), who.User, who.Name})
	counted := 1
	// It counts as a connection in its latest second, which is the last to be dropped.
	for age := range uint32(buckets) {
		publishers := &m.recent[(m.second-age)%buckets].publishers
		removed := publishers.remove(ownKey)
		if removed == nil {
			continue
		}
		own := *removed
		group, fresh := publishers.add(groupKey, own.cost())
		if fresh {
			*group = publisherEntry{key: groupKey, Identity: who}
		}
		own.connections, counted = counted, 0
		group.merge(&own)
	}
}

func (e *publisherEntry) merge(other *publisherEntry) {
	e.connections += other.connections
	e.add(other.tally)
	for _, channel := range other.channels {
		if channel.weight > 0 {
			e.channels.add(channel)
		}
	}
}

func (id Identity) short() Identity {
	id.Name, id.User = shorten(id.Name), shorten(id.User)
	return id
}

func (id Identity) address() string {
	if id.Addr == nil {
		return ""
	}
	return shorten(id.Addr.String())
}

func (id Identity) host() string {
	address := id.address()
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

// favorites is the channels to which a publisher sends most messages, kept as one set of a table is.
type favorites [4]favorite

type favorite struct {
	channel          uint64
	weight, messages float64
}

func (f *favorites) add(more favorite) {
	lightest := &f[0]
	for i := range f {
		if f[i].channel == more.channel {
			f[i].weight += more.weight
			f[i].messages += more.messages
			return
		}
		if f[i].weight < lightest.weight {
			lightest = &f[i]
		}
	}
	more.weight += lightest.weight
	*lightest = more
}
