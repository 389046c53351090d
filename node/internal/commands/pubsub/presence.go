package pubsub

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

var presenceCommands = []command.Spec{
	command.OnChannels(firstChannel, command.Define("presence", listMembers, -2, command.Messaging, command.NoKeys, "channel [COUNT]",
		"Lists the users who are in a channel on any node, each followed by its info, or counts them.")),
}

func listMembers(c *command.Context) {
	counts := len(c.Args) == 3 && command.Is(c.Args[2], "count")
	if len(c.Args) > 2 && !counts {
		c.Fail(command.ErrSyntax)
		return
	}
	if !c.NameFits(gossip.Channel, c.Args[1]) {
		return
	}
	members := c.State.Members(string(c.Args[1]))
	if counts {
		c.Reply.Count(members.Len())
		return
	}
	c.Reply.Array(2 * members.Len())
	for user, info := range members.All() {
		if c.Reply.BulkString(user); len(info) == 0 {
			c.Reply.Null()
		} else {
			c.Reply.Bulk(info)
		}
	}
	c.State.Budget().Charge(members.Len() * budget.Step)
}
