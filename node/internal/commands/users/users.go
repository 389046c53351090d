// Package users implements ACL, the commands on a node's users.
package users

import (
	"crypto/rand"
	"encoding/hex"
	"errors"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// Commands lists ACL and its subcommands.
func Commands() []command.Spec {
	const admin = command.Admin
	return command.InGroup(command.Server, []command.Spec{
		command.Define("acl", nil, -2, command.NoScript, command.NoKeys, "", "Manages the users of this node."),
		command.Define("acl|whoami", whoAmI, 2, 0, command.NoKeys, "", "Names the connection's user."),
		command.Define("acl|users", names, 2, admin, command.NoKeys, "", "Names the users."),
		command.Define("acl|list", list, 2, admin, command.NoKeys, "", "Gives each user's rules as a line of an ACL file."),
		command.Define("acl|getuser", getUser, 3, admin, command.NoKeys, "username", "Gives one user's rules."),
		command.Define("acl|setuser", setUser, -3, admin, command.NoKeys, "username [rule [rule ...]]", "Adds or changes a user on this node: by all of the rules, or none."),
		command.Define("acl|deluser", deleteUsers, -3, admin, command.NoKeys, "username [username ...]", "Deletes users from this node, and closes their connections."),
		command.Define("acl|cat", categories, -2, 0, command.NoKeys, "[category]", "Names the categories, or the commands in one."),
		command.Define("acl|dryrun", dryRun, -4, admin, command.NoKeys, "username command [arg [arg ...]]", "Tells whether a user may make a call, and if not, why."),
		command.Define("acl|log", log, -2, admin, command.NoKeys, "[count|RESET]", "Lists or clears the recent refusals."),
		command.Define("acl|genpass", generatePassword, -2, 0, command.NoKeys, "[bits]", "Makes a random password."),
		command.Define("acl|load", withFile(engine.UserFile.Load), 2, admin, command.NoKeys, "", "Replaces the users with those of aclfile."),
		command.Define("acl|save", withFile(engine.UserFile.Save), 2, admin, command.NoKeys, "", "Writes the users to aclfile."),
	})
}

// Limits of ACL SETUSER, which compares each new pattern with the others while it holds the lock.
const (
	maxWords     = 4096
	maxRuleBytes = 1 << 20
)

func setUser(c *command.Context) {
	name, size := string(c.Args[2]), 0
	for _, arg := range c.Args {
		size += len(arg)
	}
	if !acl.IsOneWord(name) || name == "" {
		c.Fail("ERR Usernames can't contain spaces or null characters")
		return
	}
	if acl.LooksLikePassword(name) {
		c.Fail("ERR a user needs a name before its rules, and a name cannot start with '>' or '<'")
		return
	}
	if len(c.Args) > maxWords || size > maxRuleBytes {
		c.Failf("ERR ACL SETUSER takes at most %d arguments and %d bytes; send the rest in another call", maxWords, maxRuleBytes)
		return
	}
	var old *acl.Rules
	if user := c.State.Users.Find(c.Args[2]); user != nil {
		old = user.Rules
	}
	words := make([]string, len(c.Args)-3)
	for i, arg := range c.Args[3:] {
		words[i] = string(arg)
	}
	editor := acl.Editor{Catalog: c.Table.Catalog(), AllChannels: c.State.Settings().NewUsersHaveChannels}
	rules, err := editor.Apply(old, words)
	switch bad, _ := errors.AsType[*acl.RuleError](err); {
	case bad != nil && bad.Fault == acl.FaultUnmatched:
		c.Failf("ERR %s starting at '%s'.", bad.Fault, command.Excerpt([]byte(bad.Rule)))
	case bad != nil:
		c.Failf("ERR Error in ACL SETUSER modifier '%s': %s", command.Excerpt([]byte(bad.Rule)), bad.Fault)
	case c.State.Unprotects(name, rules):
		c.Fail("ERR " + engine.ErrUnprotected.Error())
	default:
		narrowed := c.State.Users.Set(name, rules)
		c.State.Logger().Info("user changed by ACL SETUSER", append(c.State.Who(c.Client), zap.String("user", name),
			zap.Strings("flags", rules.Flags()), zap.Int("passwords", len(rules.PasswordHashes())), zap.String("permissions", rules.Permissions()))...)
		enforce(c, narrowed, func(c *command.Context) { c.Reply.OK() })
	}
}

func deleteUsers(c *command.Context) {
	for _, name := range c.Args[2:] {
		if string(name) == acl.DefaultName {
			c.Fail("ERR The 'default' user cannot be removed")
			return
		}
	}
	var removed []string
	for _, name := range c.Args[2:] {
		if c.State.Users.Remove(string(name)) {
			removed = append(removed, string(name))
		}
	}
	if len(removed) > 0 {
		c.State.Logger().Info("users deleted by ACL DELUSER", append(c.State.Who(c.Client), zap.Strings("users", removed))...)
	}
	enforce(c, len(removed) > 0, func(c *command.Context) { c.Reply.Count(len(removed)) })
}

// enforce answers a change once it has closed the clients that it forbids. The caller may be one, and gets its answer first.
func enforce(c *command.Context, narrowed bool, answer command.Handler) {
	if !narrowed {
		answer(c)
		return
	}
	closesCaller := c.State.Forbids(c.Client)
	if closesCaller {
		c.State.DismissAfterCommand(c.Client, engine.ClosedForPermissions)
	}
	if closesCaller || c.Nested() {
		c.State.EnforceUsersNow()
		answer(c)
	} else {
		c.Await(c.State.EnforceUsers(), answer)
	}
}

func withFile(use func(engine.UserFile, []zap.Field) <-chan error) command.Handler {
	return func(c *command.Context) {
		if c.State.UserFile == nil {
			c.Fail("ERR This Redis instance is not configured to use an ACL file. Start the node with --aclfile FILE.")
			return
		}
		if c.Nested() {
			c.Fail("ERR ACL LOAD and ACL SAVE wait for the disk, so they cannot run inside a transaction")
			return
		}
		c.Await(use(c.State.UserFile, c.State.Who(c.Client)), func(c *command.Context) { c.Reply.OK() })
	}
}

func generatePassword(c *command.Context) {
	const maxBits = 4096
	bits, ok := int64(256), true
	if len(c.Args) > 3 {
		refuseArguments(c)
		return
	}
	if len(c.Args) == 3 {
		bits, ok = c.Integer(c.Args[2])
	}
	if ok && (bits < 1 || bits > maxBits) {
		c.Failf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	} else if ok {
		random := make([]byte, (bits+7)/8)
		_, _ = rand.Read(random) // it never fails
		c.State.Budget().Charge(budget.Unknown)
		c.Reply.BulkString(hex.EncodeToString(random)[:(bits+3)/4])
	}
}

func refuseArguments(c *command.Context) {
	c.Failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try ACL HELP.", command.Excerpt(c.Args[1]))
}
