// Package commands joins the groups of commands into a node's one table.
package commands

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/connection"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/keys"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/pubsub"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/scripts"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/server"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/streams"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/transactions"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/users"
)

// Table returns every command, in the order of the reference.
func Table() *command.Table {
	return command.NewTable(slices.Concat(
		pubsub.Commands(), connection.Commands(), transactions.Commands(), scripts.Commands(), server.Commands(), users.Commands(), keys.Commands(), streams.Commands(),
	))
}
