// Package pubsub implements the commands that publish, subscribe and read history.
package pubsub

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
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

// Commands lists the pub/sub commands.
func Commands() []command.Spec {
	const (
		subscribes = command.Messaging | command.WhileSubscribed | command.Subscribes | command.NoScript
		publishes  = command.Messaging | command.Fast | command.Publishes
	)
	return command.InGroup(command.PubSub, []command.Spec{
		command.OnChannels(firstChannel, command.Define("publish", channels.publish, 3, publishes, command.NoKeys, "channel message", "Sends a message to the subscribers on every node, and returns their number.")),
		command.OnChannels(channels.named, command.Define("subscribe", channels.subscribe, -2, subscribes, command.NoKeys, "channel [channel ...]", "Subscribes to channels; the confirmation means that every node knows.")),
		command.Define("unsubscribe", channels.unsubscribe, -1, subscribes, command.NoKeys, "[channel ...]", "Leaves the given channels, or all."),
		command.OnChannels(patterns.named, command.Define("psubscribe", patterns.subscribe, -2, subscribes, command.NoKeys, "pattern [pattern ...]", "Subscribes to the channels that match glob patterns.")),
		command.Define("punsubscribe", patterns.unsubscribe, -1, subscribes, command.NoKeys, "[pattern ...]", "Leaves the given patterns, or all."),
		command.OnChannels(firstChannel, command.Define("spublish", shards.publish, 3, publishes, command.OneKey, "shardchannel message", "Like PUBLISH, in the separate namespace of shard channels; works on any node.")),
		command.OnChannels(shards.named, command.Define("ssubscribe", shards.subscribe, -2, subscribes, command.AllKeys, "shardchannel [shardchannel ...]", "Subscribes to shard channels; works on any node.")),
		command.Define("sunsubscribe", shards.unsubscribe, -1, subscribes, command.AllKeys, "[shardchannel ...]", "Leaves the given shard channels, or all."),
	}, countCommands, historyCommands, presenceCommands)
}

func firstChannel(args [][]byte) (names [][]byte, arePatterns bool) { return args[1:2], false }

func (ns namespace) named(args [][]byte) (names [][]byte, arePatterns bool) {
	return args[1:], ns.kind == gossip.Pattern
}

func (ns namespace) publish(c *command.Context) {
	channel, payload := c.Args[1], c.Args[2]
	if string(channel) == engine.EventsChannel {
		c.Fail("ERR " + engine.ErrReserved.Error())
	} else if len(channel) <= c.State.Settings().MaxChannel || c.NameFits(ns.kind, channel) {
		lasting := c.Nested() && len(payload) > multi.LastingBytes
		c.Reply.Count(c.State.Publish(&gossip.Message{Kind: ns.kind, Channel: channel, Payload: payload}, lasting))
	}
}
