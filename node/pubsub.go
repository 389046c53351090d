package node

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// namespace is one family of pub/sub commands. All three share their code.
type namespace struct {
	kind                     gossip.Kind
	subscribed, unsubscribed string // what confirmations start with
}

var (
	channels = namespace{gossip.Channel, "subscribe", "unsubscribe"}
	patterns = namespace{gossip.Pattern, "psubscribe", "punsubscribe"}
	shards   = namespace{gossip.Shard, "ssubscribe", "sunsubscribe"}
)

func pubsubCommands() []*commandEntry {
	const (
		subscribes = command.Messaging | command.WhileSubscribed | command.Subscribes
		publishes  = command.Messaging | command.Fast | command.Publishes
	)
	return inGroup(command.PubSub,
		define("publish", 3, publishes, channels.publish, "channel message", "Sends a message to the subscribers on every node, and returns their number."),
		define("subscribe", -2, subscribes, channels.subscribe, "channel [channel ...]", "Subscribes to channels; the confirmation means that every node knows."),
		define("unsubscribe", -1, subscribes, channels.unsubscribe, "[channel ...]", "Leaves the given channels, or all."),
		define("psubscribe", -2, subscribes, patterns.subscribe, "pattern [pattern ...]", "Subscribes to the channels that match glob patterns."),
		define("punsubscribe", -1, subscribes, patterns.unsubscribe, "[pattern ...]", "Leaves the given patterns, or all."),
		define("spublish", 3, publishes, shards.publish, "shardchannel message", "Like PUBLISH, in the separate namespace of shard channels; works on any node.").withKeys(1),
		define("ssubscribe", -2, subscribes, shards.subscribe, "shardchannel [shardchannel ...]", "Subscribes to shard channels; works on any node.").withKeys(-1),
		define("sunsubscribe", -1, subscribes, shards.unsubscribe, "[shardchannel ...]", "Leaves the given shard channels, or all.").withKeys(-1),
		define("pubsub", -2, 0, nil, "", "Reports on the subscriptions of the whole cluster."),
		define("pubsub|channels", -2, command.Messaging, channels.list, "[pattern]", "Lists the channels that have subscribers on any node."),
		define("pubsub|numsub", -2, command.Messaging, channels.numsub, "[channel ...]", "Counts each channel's subscribers on all nodes."),
		define("pubsub|numpat", 2, command.Messaging, numpat, "", "Counts the distinct patterns on all nodes."),
		define("pubsub|shardchannels", -2, command.Messaging, shards.list, "[pattern]", "Lists the shard channels that have subscribers on any node."),
		define("pubsub|shardnumsub", -2, command.Messaging, shards.numsub, "[shardchannel ...]", "Counts each shard channel's subscribers on all nodes."),
	)
}

func (ns namespace) publish(c *client, args [][]byte) {
	if c.fits(ns.kind, args[1]) {
		c.out.Int(int64(c.node.publish(&gossip.Message{Kind: ns.kind, Channel: args[1], Payload: args[2]})))
	}
}

// fits checks the length of a channel name or pattern, and answers with an error if it fails.
func (c *client) fits(kind gossip.Kind, name []byte) bool {
	refusal := c.node.checkLength(kind, len(name))
	if refusal != "" {
		c.out.Error(refusal)
	}
	return refusal == ""
}

// checkLength returns the error for a channel name or pattern that is too long, if it is.
func (n *Node) checkLength(kind gossip.Kind, length int) (refusal string) {
	what, setting, limit := "channel name", "max-channel-len", n.config.MaxChannelLen
	if kind == gossip.Pattern {
		what, setting, limit = "pattern", "max-pattern-len", n.config.MaxPatternLen
	}
	if length > int(limit) {
		return fmt.Sprintf("ERR %s of %d bytes exceeds %s (%d)", what, length, setting, limit)
	}
	return ""
}

// subscribe takes all of the names or, past a limit, none.
func (ns namespace) subscribe(c *client, args [][]byte) {
	n, names := c.node, args[1:]
	for _, name := range names {
		if !c.fits(ns.kind, name) {
			return
		}
	}
	if room := n.config.MaxSubscriptions - c.subscriber.Total(); len(names) > room && ns.countNew(c, names) > max(room, 0) {
		c.out.Error(fmt.Sprintf("ERR subscriptions of this client would exceed max-subscriptions (%d)", n.config.MaxSubscriptions))
		return
	}
	defer c.out.SetMuted(c.beginConfirmations(len(names)))
	c.inSteps(names, func(name []byte) {
		n.broker.Subscribe(&c.subscriber, ns.kind, name)
		ns.confirm(c, ns.subscribed, name, true)
	})
}

// subscriptionStep is how many subscriptions of one command change in one hold
// of the lock. A million at once would keep links silent past their timeout.
const subscriptionStep = 8192

// inSteps applies a change to each name, and lets others run between steps unless it is inside EXEC.
func (c *client) inSteps(names [][]byte, change func(name []byte)) {
	if len(names) > subscriptionStep {
		names = slices.Clone(names) // the command's own list is reused once it returns
	}
	c.step(names, change)
}

func (c *client) step(names [][]byte, change func(name []byte)) {
	for i, name := range names {
		if i == subscriptionStep && c.transaction == nil {
			c.pause(runtime.Gosched, func() { c.replyLater(false, func() { c.step(names[i:], change) }) })
			return
		}
		change(name)
	}
}

func (ns namespace) countNew(c *client, names [][]byte) int {
	fresh := map[string]struct{}{}
	for _, name := range names {
		if !c.node.broker.Has(&c.subscriber, ns.kind, name) {
			fresh[string(name)] = struct{}{}
		}
	}
	return len(fresh)
}

func (ns namespace) unsubscribe(c *client, args [][]byte) {
	names := args[1:]
	if len(names) == 0 {
		names = nil
		for name := range c.subscriber.Names(ns.kind) {
			names = append(names, []byte(name))
		}
	}
	defer c.out.SetMuted(c.beginConfirmations(len(names)))
	c.inSteps(names, func(name []byte) {
		c.node.broker.Unsubscribe(&c.subscriber, ns.kind, name)
		ns.confirm(c, ns.unsubscribed, name, true)
	})
	if len(names) == 0 {
		ns.confirm(c, ns.unsubscribed, nil, false)
	}
}

// beginConfirmations returns whether replies were muted. Confirmations are
// pushes, which CLIENT REPLY does not mute. Inside EXEC, where each command has
// one element of the reply, they are part of it, and several go in an array.
func (c *client) beginConfirmations(n int) (wasMuted bool) {
	wasMuted = c.out.SetMuted(false)
	if c.transaction != nil {
		c.out.SetMuted(wasMuted)
		if n > 1 {
			c.out.Array(n)
		}
	}
	return wasMuted
}

func (ns namespace) confirm(c *client, what string, name []byte, named bool) {
	if c.transaction != nil {
		c.out.Array(3)
	} else {
		c.out.Push(3)
	}
	c.out.BulkString(what)
	if named {
		c.out.Bulk(name)
	} else {
		c.out.Null()
	}
	// Shard channels are counted apart from the other two.
	count := c.subscriber.Count(gossip.Shard)
	if ns.kind != gossip.Shard {
		count = c.subscriber.Total() - count
	}
	c.out.Int(int64(count))
}
