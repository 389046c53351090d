// Package server implements the commands that report on a node, configure it and save its keys.
package server

import (
	"slices"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// Commands lists the commands on the node and its cluster.
func Commands() []command.Spec {
	return command.InGroup(command.Server, []command.Spec{
		command.InCategories(acl.Dangerous, command.Define("info", info, -1, command.OnLeader, command.NoKeys, "[section ...]", "Reports on this node.")),
		command.Define("monitor", monitor, 1, command.Admin|command.NoScript, command.NoKeys, "", "Shows the commands that this node gets from now on, without passwords, until RESET."),
		command.InCategories(acl.Admin|acl.Dangerous, command.Define("role", role, 1, command.Fast|command.NoScript, command.NoKeys, "", "Answers that this node is a master without replicas.")),
		command.Define("time", serverTime, 1, command.Fast, command.NoKeys, "", "Returns this node's clock in seconds and microseconds."),
		command.Define("cluster", cluster, -2, 0, command.NoKeys, "subcommand", "Is refused as by a standalone Redis; connect in standalone mode."),
		command.InCategories(acl.Connection, command.Define("readonly", cluster, 1, command.Fast, command.NoKeys, "", "Is refused like CLUSTER, which redis-cli --bigkeys expects.")),
		command.InCategories(acl.Connection, command.Define("readwrite", cluster, 1, command.Fast, command.NoKeys, "", "Is refused like CLUSTER.")),
	}, meshCommands, sharedKeysCommands, configCommands, memoryCommands, slowLogCommands, latencyCommands,
		persistenceCommands, replicationCommands, shutdownCommands, introspectionCommands)
}

func info(c *command.Context) {
	asked := func(section string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return command.Is(arg, section) })
	}
	all := asked("all") || asked("everything")
	usual, f := all || len(c.Args) == 1 || asked("default"), c.State.Figures()
	if all || asked("commandstats") {
		f.Commandstats = c.State.CommandFigures()
	}
	if all || asked("latencystats") {
		f.Latencystats = c.State.LatencyFigures()
	}
	c.Reply.Verbatim(f.Info(func(section string) bool { return usual || asked(section) }))
}

func monitor(c *command.Context) {
	if c.Nested() {
		c.Fail("ERR MONITOR isn't allowed for DENY BLOCKING client")
		return
	}
	c.State.StartMonitor(c.Client)
	c.Reply.OK()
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
