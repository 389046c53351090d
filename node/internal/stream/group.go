package stream

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
)

// Group is a consumer group. Only one that EditGroup or AddGroup returned may be changed,
// until its stream is cloned.
type Group struct {
	Name string
	// LastID is the greatest ID that the group has been given.
	LastID ID
	// Read counts the entries that were ever added up to LastID, or is Unknown.
	Read int64

	owner     owner
	pending   ordered.Set[Pending]
	consumers ordered.Map[*Consumer]
	memory    int64
}

// Consumer is a member of a group. Only one that EditConsumer returned may be changed.
type Consumer struct {
	Name string
	// Seen is when it last tried to read or claim, and Active when it last got a pending
	// entry that way, or Never. Both are in Unix milliseconds.
	Seen, Active int64

	owner   owner
	pending ordered.Set[ID]
}

// Never is the Active of a consumer that has not been.
const Never = -1

// Pending is an entry that was delivered and is not yet acknowledged. The entry itself may be gone.
type Pending struct {
	ID       ID
	Consumer string
	// Delivered is the time of the last delivery, in Unix milliseconds.
	Delivered  int64
	Deliveries int64
}

// GroupCount counts the groups.
func (s *Stream) GroupCount() int { return s.groups.Len() }

// Groups yields the groups in the order of their names.
func (s *Stream) Groups() iter.Seq[*Group] { return values(s.groups) }

func values[V any](byName ordered.Map[V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		byName.Scan(func(_ string, value V) bool { return yield(value) })
	}
}

// Group returns a group for reading, or nil.
func (s *Stream) Group(name []byte) *Group {
	g, _ := s.groups.Find(name)
	return g
}

// EditGroup returns a group for writing, or nil.
func (s *Stream) EditGroup(name []byte) *Group {
	g := s.Group(name)
	if g == nil || g.owner == s.owner {
		return g
	}
	own := *g
	own.owner, own.pending, own.consumers = s.owner, g.pending.Clone(), g.consumers.Clone()
	s.groups.Set(own.Name, &own)
	return &own
}

// AddGroup returns a new group, or nil if the name is taken.
func (s *Stream) AddGroup(name []byte, lastID ID, read int64) *Group {
	if s.Group(name) != nil {
		return nil
	}
	g := &Group{Name: string(name), LastID: lastID, Read: read, owner: s.owner, consumers: ordered.NewMap[*Consumer]()}
	g.pending = ordered.New(func(a, b Pending) bool { return a.ID.Before(b.ID) })
	s.groups.Set(g.Name, g)
	s.grow(g, groupOverhead+len(name))
	return g
}

// RemoveGroup drops a group and reports whether it was there.
func (s *Stream) RemoveGroup(name []byte) bool {
	g, found := s.groups.Delete(string(name))
	if found {
		s.memory -= g.memory
	}
	return found
}

func (s *Stream) grow(g *Group, bytes int) {
	g.memory += int64(bytes)
	s.memory += int64(bytes)
}

// ConsumerCount counts the consumers.
func (g *Group) ConsumerCount() int { return g.consumers.Len() }

// Consumers yields the consumers in the order of their names.
func (g *Group) Consumers() iter.Seq[*Consumer] { return values(g.consumers) }

// Consumer returns a consumer for reading, or nil.
func (g *Group) Consumer(name []byte) *Consumer {
	c, _ := g.consumers.Find(name)
	return c
}

// EditConsumer returns a consumer for writing, and adds it if it is missing.
func (s *Stream) EditConsumer(g *Group, name []byte) (c *Consumer, added bool) {
	if c = g.Consumer(name); c != nil {
		return g.edit(c), false
	}
	c = &Consumer{Name: string(name), Active: Never, owner: g.owner, pending: ordered.New(ID.Before)}
	g.consumers.Set(c.Name, c)
	s.grow(g, consumerOverhead+len(name))
	return c, true
}

func (g *Group) edit(c *Consumer) *Consumer {
	if c.owner == g.owner {
		return c
	}
	own := *c
	own.owner, own.pending = g.owner, c.pending.Clone()
	g.consumers.Set(own.Name, &own)
	return &own
}

// RemoveConsumer drops a consumer with its pending entries, and returns their number.
func (s *Stream) RemoveConsumer(g *Group, name []byte) (pending int, found bool) {
	c, found := g.consumers.Delete(string(name))
	if !found {
		return 0, false
	}
	c.pending.Scan(func(id ID) bool {
		g.pending.Delete(Pending{ID: id})
		return true
	})
	s.grow(g, -consumerOverhead-len(name)-pendingOverhead*c.PendingCount())
	return c.PendingCount(), true
}
