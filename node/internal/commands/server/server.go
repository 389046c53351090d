// Package server implements the commands that report on a node, configure it and save its keys.
package server

import (
	"slices"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// Commands lists the commands on the node and its cluster.
func Commands() []command.Spec {
	return command.InGroup(command.Server, []command.Spec{
		command.Define("info", info, -1, command.OnLeader, command.NoKeys, "[section ...]", "Reports on this node."),
		command.Define("role", role, 1, command.Fast|command.NoScript, command.NoKeys, "", "Answers that this node is a master without replicas."),
		command.Define("time", serverTime, 1, command.Fast, command.NoKeys, "", "Returns this node's clock in seconds and microseconds."),
		command.Define("cluster", cluster, -2, 0, command.NoKeys, "subcommand", "Is refused as by a standalone Redis; connect in standalone mode."),
	}, meshCommands, sharedKeysCommands, configCommands, memoryCommands, persistenceCommands, shutdownCommands, introspectionCommands)
}

func info(c *command.Context) {
	asked := func(section string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return command.Is(arg, section) })
	}
	all := len(c.Args) == 1 || asked("default") || asked("all") || asked("everything")
	c.Reply.Verbatim(c.State.Figures().Info(func(section string) bool { return all || asked(section) }))
}

// cluster refuses, because clients in cluster mode would add up counts that already cover every node.
func cluster(c *command.Context) { c.Fail("ERR This instance has cluster support disabled") }

func role(c *command.Context) {
	c.Reply.Array(3)
	c.Reply.BulkString("master")
	c.Reply.Int(0)
	c.Reply.Array(0)
}

func serverTime(c *command.Context) {
	now := time.Now()
	c.Reply.Array(2)
	c.Reply.BulkString(strconv.FormatInt(now.Unix(), 10))
	c.Reply.BulkString(strconv.Itoa(now.Nanosecond() / 1000))
}
