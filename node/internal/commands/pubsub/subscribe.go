package pubsub

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// subscribe takes all of the names or, past a limit, none.
func (ns namespace) subscribe(c *command.Context) {
	names, limit := c.Args[1:], c.State.Settings().MaxSubscriptions
	room := max(limit-c.Client.Subscriber.Total(), 0)
	if len(names) == 1 && room > 0 { // most are, and a wave of them then leaves no garbage
		if c.NameFits(ns.kind, names[0]) {
			ns.subscribeTo(c, names[0])
		}
		return
	}
	var fresh map[string]struct{} // nil if the names fit even if all are new
	if len(names) > room {
		fresh = map[string]struct{}{}
	}
	check := func(name []byte) bool {
		if !c.NameFits(ns.kind, name) {
			return false
		}
		if fresh != nil && !c.State.Broker.Has(&c.Client.Subscriber, ns.kind, name) {
			fresh[string(name)] = struct{}{}
		}
		return len(fresh) <= room || c.Failf("ERR subscriptions of this client would exceed max-subscriptions (%d)", limit)
	}
	c.Each(names, check, func(c *command.Context) {
		openConfirmations(c, len(names))
		c.Each(names, func(name []byte) bool {
			ns.subscribeTo(c, name)
			return true
		}, nil)
	})
}

func (ns namespace) subscribeTo(c *command.Context, name []byte) {
	c.State.Broker.Subscribe(&c.Client.Subscriber, ns.kind, name)
	ns.confirm(c, ns.subscribed, name, true)
}

func (ns namespace) unsubscribe(c *command.Context) {
	subscriber := &c.Client.Subscriber
	switch names, held := c.Args[1:], subscriber.Count(ns.kind); {
	case len(names) > 0:
		openConfirmations(c, len(names))
		c.Each(names, func(name []byte) bool {
			c.State.Broker.Unsubscribe(subscriber, ns.kind, name)
			ns.confirm(c, ns.unsubscribed, name, true)
			return true
		}, nil)
	case held > 0:
		openConfirmations(c, held)
		c.Repeat(func() bool {
			name, _ := c.State.Broker.UnsubscribeAny(subscriber, ns.kind)
			ns.confirm(c, ns.unsubscribed, []byte(name), true)
			return subscriber.Count(ns.kind) > 0
		}, nil)
	default:
		ns.confirm(c, ns.unsubscribed, nil, false)
	}
}

// openConfirmations puts several confirmations in an array inside EXEC, where each
// command has one element of the reply.
func openConfirmations(c *command.Context, n int) {
	if c.Nested() && n > 1 {
		c.Reply.Array(n)
	}
}

func (ns namespace) confirm(c *command.Context, what string, name []byte, named bool) {
	if c.Nested() {
		c.Reply.Array(3)
	} else {
		defer c.Reply.SetMuted(c.Reply.SetMuted(false)) // CLIENT REPLY does not mute pushes
		c.Reply.Push(3)
	}
	c.Reply.BulkString(what)
	if named {
		c.Reply.Bulk(name)
	} else {
		c.Reply.Null()
	}
	// Shard channels are counted apart from the other two.
	count := c.Client.Subscriber.Count(gossip.Shard)
	if ns.kind != gossip.Shard {
		count = c.Client.Subscriber.Total() - count
	}
	c.Reply.Count(count)
}
