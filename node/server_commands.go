package node

import (
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

func serverCommands() []*commandEntry {
	return inGroup(command.Server,
		define("info", -1, 0, info, "[section ...]", "Reports on this node."),
		define("role", 1, command.Fast, role, "", "Answers that this node is a master without replicas."),
		define("time", 1, command.Fast, serverTime, "", "Returns this node's clock in seconds and microseconds."),
		// Clients in cluster mode would add up counts that already cover every node.
		define("cluster", -2, 0, func(c *client, _ [][]byte) { c.out.Error("ERR This instance has cluster support disabled") },
			"subcommand", "Is refused as by a standalone Redis; connect in standalone mode."),
	)
}

func role(c *client, _ [][]byte) {
	c.out.Array(3)
	c.out.BulkString("master")
	c.out.Int(0)
	c.out.Array(0)
}

func serverTime(c *client, _ [][]byte) {
	now := time.Now()
	c.out.Array(2)
	c.out.BulkString(strconv.FormatInt(now.Unix(), 10))
	c.out.BulkString(strconv.Itoa(now.Nanosecond() / 1000))
}
