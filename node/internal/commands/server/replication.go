package server

import (
	"bytes"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

const replicates = command.Admin | command.NoScript

var replicationCommands = []command.Spec{
	command.Define("replconf", replConf, -1, replicates|command.WhileBusy, command.NoKeys, "[option value ...]", "Takes the options that redis-cli --rdb sends before SYNC."),
	command.Define("sync", sendBackup, 1, replicates|command.NoMulti, command.NoKeys, "", "Sends a snapshot to redis-cli --rdb and closes the connection; refuses a replica."),
	command.Define("psync", refuseReplica, -3, replicates|command.NoMulti, command.NoKeys, "replicationid offset", "Is refused: a node has no replicas."),
}

func refuseReplica(c *command.Context) {
	c.Fail("ERR Grapevine takes no replicas; for a backup use redis-cli --rdb, of Redis 6.2 or later, and for copies of the keys --shared-keys")
}

// replConf accepts what a replica says of itself too, so that it goes on to the refusal that explains.
func replConf(c *command.Context) {
	if len(c.Args)%2 == 0 {
		c.Fail(command.ErrSyntax)
		return
	}
	options := &c.Client.Replication
	for pair := range slices.Chunk(c.Args[1:], 2) {
		switch name, value := pair[0], pair[1]; {
		case command.Is(name, "listening-port"), command.Is(name, "ip-address"):
		case command.Is(name, "capa"):
			options.ReadsToMark = options.ReadsToMark || command.Is(value, "eof")
		case command.Is(name, "rdb-only"):
			n, ok := c.Integer(value)
			if !ok || n != 0 && n != 1 && !c.Fail("ERR value is out of range, value must between 0 and 1") {
				return
			}
			options.SnapshotOnly = n == 1
		case command.Is(name, "rdb-filter-only"):
			if value = bytes.TrimSpace(value); len(value) > 0 && !command.Is(value, "functions") {
				c.Failf("ERR Unsupported rdb-filter-only option: %s", command.Excerpt(value))
				return
			}
			options.NoKeys = true
		default:
			c.Failf("ERR Unrecognized REPLCONF option: %s", command.Excerpt(name))
			return
		}
	}
	c.Reply.OK()
}

func sendBackup(c *command.Context) {
	switch client := c.Client; {
	case !client.Replication.SnapshotOnly:
		refuseReplica(c)
	case !client.Replication.ReadsToMark:
		c.Fail("ERR a backup is sent as it is made, so its length is not known; send REPLCONF capa eof first")
	case client.Subscribed() || client.Monitoring() || client.Tracking.Mode != engine.TrackingOff || c.Reply.Muted():
		c.Fail("ERR a backup needs a connection that takes replies and nothing else: no subscription, MONITOR or CLIENT TRACKING")
	default:
		backup := c.State.NewBackup(client)
		c.Park(command.Wait{For: backup.Sent(), Then: func(c *command.Context) {
			if err := c.State.EndBackup(backup); err != nil {
				c.Fail(err.Error())
			}
		}})
	}
}
