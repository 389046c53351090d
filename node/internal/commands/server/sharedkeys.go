package server

import (
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

const errNotShared = "ERR keys are not shared: this node was started without --shared-keys"

var sharedKeysCommands = []command.Spec{
	command.InCategories(acl.Dangerous, command.Define("mesh|keys", meshKeys, 2, 0, command.NoKeys, "", "Reports on the shared keys: the leader, the majority, and the voters with their lag.")),
	command.Define("mesh|voters", meshVoters, -3, command.Admin|command.NoScript|command.NoMulti, command.NoKeys, "name [name ...]",
		"Makes these nodes the voters of the shared keys, one change at a time; MESH KEYS shows the progress."),
}

func meshKeys(c *command.Context) {
	status, shared := c.State.SharingStatus()
	if !shared {
		c.Fail(errNotShared)
		return
	}
	log, view := status.Log, status.View
	var voters, learners []string
	for _, voter := range view.Voters {
		if voter.Learner {
			learners = append(learners, voter.Name)
		} else {
			voters = append(voters, voter.Name)
		}
	}
	c.Reply.Map(12)
	c.Reply.TextField("leader", view.Leader)
	c.Reply.IntField("term", int64(view.Term))
	c.Reply.BulkString("majority")
	c.Reply.Flag(view.Majority)
	c.Reply.TextField("role", string(log.Role))
	c.Reply.BulkString("voters")
	c.Reply.Strings(voters)
	c.Reply.BulkString("learners")
	c.Reply.Strings(learners)
	c.Reply.BulkString("lag")
	c.Reply.Map(len(view.Voters))
	for _, voter := range view.Voters {
		c.Reply.IntField(voter.Name, int64(voter.Lag))
	}
	c.Reply.IntField("commit", int64(log.Commit))
	c.Reply.IntField("applied", int64(log.Applied))
	c.Reply.IntField("snapshot", int64(log.Snapshot))
	c.Reply.IntField("log-bytes", log.LogBytes)
	c.Reply.TextField("problem", log.Problem)
}

func meshVoters(c *command.Context) {
	sharing := c.State.Sharing()
	if sharing == nil {
		c.Fail(errNotShared)
		return
	}
	var names []string
	for _, arg := range c.Args[2:] {
		names = append(names, setting.List(string(arg))...) // as --shared-keys takes them, too
	}
	c.Await(sharing.SetVoters(names), replyOK)
}
