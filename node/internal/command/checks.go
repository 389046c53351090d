package command

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// ErrOutOfMemory refuses a write above maxmemory.
const ErrOutOfMemory = "OOM command not allowed when used memory > 'maxmemory'."

// ErrKeysOff refuses a command on keys under --keys no.
const ErrKeysOff = "ERR this node has keys turned off: start every node with --shared-keys for one keyspace on all, " +
	"or with --keys yes for separate keys on each"

// TouchesKeys reports whether the command itself reads, writes or watches keys. A script may only publish,
// and a shard channel merely stands in the place of a key.
func (s *Spec) TouchesKeys() bool {
	return !s.Flags.Has(RunsScript|Messaging) && (s.Flags.Has(Write|ReadOnly) || s.Keys.Any())
}

// ErrAborted is the reply to an EXEC that is refused.
func ErrAborted(refusal string) string {
	return "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(refusal, "ERR ")
}

// Access returns what the atomic batch of a command with these flags may do.
func (f Flags) Access() engine.Access {
	switch {
	case f.Has(RunsScript):
		return engine.RunsScript
	case f.Has(Write):
		return engine.WritesKeys
	case f.Has(ReadOnly):
		return engine.ReadsKeys
	}
	return engine.NoKeys
}

// FlagsOf returns a command's flags, and for EXEC those of the queued commands too.
func (c *Context) FlagsOf(spec *Spec) Flags {
	if q := c.Client.Multi; q != nil && spec.Flags.Has(RunsQueue) {
		return spec.Flags | Flags(q.Flags)
	}
	return spec.Flags
}

// Refusal returns the error that keeps a command from running with c.Args, or "". The order is Redis's.
// What depends on shared keys is left to the leader.
func (c *Context) Refusal(spec *Spec, flags Flags) string {
	s, client := c.State, c.Client
	inMulti := client.Multi != nil
	switch {
	case !spec.Accepts(len(c.Args)):
		return ErrArity(spec.Name)
	case s.NeedsAuth(client) && !spec.Flags.Has(NoAuth):
		return "NOAUTH Authentication required."
	case s.Settings().RefuseKeys && spec.TouchesKeys():
		return ErrKeysOff
	case inMulti && spec.Flags.Has(NoMulti):
		return "ERR Command not allowed inside a transaction"
	}
	if !c.QuicklyPermitted(spec) {
		if refusal := c.refusalOfUser(spec); refusal != "" {
			return refusal
		}
	}
	switch {
	case s.Busy() && !spec.Flags.Has(WhileBusy) && s.Sharing() == nil:
		return engine.ErrBusy.Error()
	case (flags.Has(DenyOOM) || inMulti && !spec.Flags.Has(EndsMulti)) && s.OutOfMemory() && s.Sharing() == nil:
		return ErrOutOfMemory
	case flags.Has(Write) && s.WriteRefusal() != nil:
		return s.WriteRefusal().Error()
	case client.Restricted() && !spec.Flags.Has(WhileSubscribed):
		return "ERR Can't execute '" + spec.Name + "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context"
	}
	return ""
}

// QuicklyPermitted reports whether the user is seen at a glance to be allowed a command with c.Args. If not, it may yet be.
func (c *Context) QuicklyPermitted(spec *Spec) bool {
	return c.Client.User.Rules.Unrestricted() || c.publishPermitted(spec)
}

func (c *Context) publishPermitted(spec *Spec) bool {
	rules := c.Client.User.Rules
	return spec.isPublish && rules.Patterns() <= quickPatterns && rules.Publishes(acl.CommandID(spec.ID), c.Args[1])
}
