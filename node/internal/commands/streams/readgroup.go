package streams

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

const errLastIDInGroup = "ERR The $ ID is meaningless in the context of XREADGROUP: you want to read the history of this " +
	"consumer by specifying a proper ID, or use the > ID to get new messages. The $ ID would just return an empty result set."

// xreadgroup runs again from the top after a wait, so a key or group that has gone meanwhile gives its usual error.
func xreadgroup(c *command.Context) {
	o, ok := parseRead(c, true)
	if !ok {
		return
	}
	sources := make([]source, 0, usualSources)
	for i := range o.keys {
		from, ok := o.groupSource(c, i)
		if !ok {
			return
		}
		sources = append(sources, from)
	}
	// The reply starts with the number of streams that have entries, and a key may be named twice. So the groups move first.
	for i := range sources {
		from := &sources[i]
		if m := o.member(c, i, from.stream); !from.history {
			from.after = m.group.LastID
			if from.measure(o.limit); from.count > 0 {
				advance(m, from.count)
			}
		}
	}
	if !replySources(c, &o, sources) && (!o.blocks || !c.Park(command.Wait{For: engine.KeyChangeOrRemoval(o.group, o.keys...), Timeout: o.timeout})) {
		c.Reply.NullArray()
	}
}

func (o *readOptions) groupSource(c *command.Context, i int) (from source, ok bool) {
	if from.stream, ok = openAsConsumer(c, o.keys[i]); !ok {
		return from, false
	}
	switch id := o.ids[i]; {
	case from.stream == nil || from.stream.Group(o.group) == nil:
		return from, c.Fail(errNoKeyOrGroup(o.keys[i], o.group) + " in XREADGROUP with GROUP option")
	case string(id) == "$":
		return from, c.Fail(errLastIDInGroup)
	case string(id) != ">":
		from.after, ok = parseID(c, id)
		from.history = from.after != stream.MaxID // which means ">" to Redis
	}
	return from, ok
}

// member returns the reader as a member of the group in one of its streams.
func (o *readOptions) member(c *command.Context, i int, s *keyspace.Stream) member {
	m := member{c: c, key: o.keys[i], groupName: o.group, name: o.consumer, stream: s, group: s.EditGroup(o.group)}
	m.join()
	return m
}

// advance moves the group past so many entries.
func advance(m member, count int) {
	positions := m.stream.Positions()
	for entry := range m.stream.Range(stream.After(m.group.LastID), false) {
		positions.Advance(m.group, entry.ID)
		if count--; count == 0 {
			break
		}
	}
	m.logPosition()
}

// deliver replies with so many entries after an ID, and makes them pending.
func deliver(m member, after stream.ID, count int) {
	c, now := m.c, m.c.Store.Now()
	c.Reply.Array(count)
	for entry := range m.stream.Range(stream.After(after), false) {
		if m.assign(entry.ID, now, 1); !c.Reply.Discarding() {
			replyEntry(c, &entry)
		}
		if count--; count == 0 {
			break
		}
	}
	m.consumer.Active = now
	m.flush()
}

// redeliver replies with the consumer's pending entries after an ID. One that the stream no longer has gets a null.
func redeliver(m member, after stream.ID, limit int) {
	c := m.c
	count := lengthOf(take(limit, m.group.Pending(stream.After(after), m.consumer)))
	c.Reply.Array(count)
	for ; count > 0 && c.Reply.HasRoom(); count-- {
		p, _ := m.group.FirstPending(stream.After(after), m.consumer)
		if entry, found := m.stream.Find(p.ID); found {
			replyEntry(c, &entry)
			m.assign(p.ID, c.Store.Now(), oneMore(p.Deliveries))
		} else {
			c.Reply.Array(2)
			replyID(c, p.ID)
			c.Reply.NullArray()
		}
		after = p.ID
	}
	m.flush()
}
