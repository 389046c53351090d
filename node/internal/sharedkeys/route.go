package sharedkeys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// Step is what becomes of a client's command.
type Step uint8

// The steps.
const (
	// Local runs on the client's node, once the batch before it is answered.
	Local Step = iota
	// Begin is a MULTI, and Queue a command after it. They take effect at once, and their replies may wait in a batch.
	Begin
	Queue
	// Forward runs on the leader, and so does Transaction, which is an EXEC.
	Forward
	Transaction
	// Block runs on the leader and may wait there, so it is a batch of its own.
	Block
)

// Forwards reports whether the step needs the leader.
func (s Step) Forwards() bool { return s >= Forward }

const errMixedSettings = "ERR CONFIG SET cannot change settings of the shared keys together with settings of this node; send two commands"

// StepFor decides on the command in c.Args, which has passed its checks. It may refuse it after all.
func (k *Keys) StepFor(c *command.Context, spec *command.Spec, queues bool) (step Step, refusal string) {
	inMulti := c.Client.Multi != nil
	switch {
	case !queues && announcesRefused(c, spec):
		return Local, errBehindWrite
	case c.Client.WriteGotBusy && k.control.stillBusyFor(c.Client) && !queues && c.FlagsOf(spec).Has(command.Publishes):
		return Local, engine.ErrBusy.Error() // as in Redis, or it could announce that write
	case spec.Flags.Has(command.Messaging) && !inMulti:
		return Local, ""
	case spec.Name == "config|set" && mixesSettings(c.Args[2:]):
		return Local, errMixedSettings
	case queues:
		return Queue, ""
	case !inMulti && spec.Name == "multi":
		return Begin, ""
	case inMulti && spec.Flags.Has(command.RunsQueue) && k.needsLeader(c.Client):
		if denial := c.QueueDenial(); denial.Reason != acl.Permitted {
			return Local, "NOPERM " + denial.SinceQueued()
		}
		if logsIn(c) {
			return Local, errLoginInTransaction
		}
		step = Transaction
	case inMulti || !onLeader(spec, c.Args):
		return Local, ""
	case mayBlock(spec, c.Args):
		step = Block
	default:
		step = Forward
	}
	if k.control.leaderBusy() {
		c.Client.WriteGotBusy = c.Client.WriteGotBusy || c.FlagsOf(spec).Has(command.Write|command.RunsScript)
		return Local, engine.ErrBusy.Error()
	}
	return step, ""
}

// needsLeader reports whether a client's transaction watches or uses what is shared.
func (k *Keys) needsLeader(c *engine.Client) bool {
	link, _ := c.Link.(*Link)
	switch flags := command.Flags(c.Multi.Flags); {
	case c.Multi.Refused:
		return false
	case flags.Has(command.UsesKeys) || link != nil && link.watching:
		return true
	case flags.Has(command.OnLeader):
		for id, args := range c.Multi.All() {
			if onLeader(k.options.Table.ByID(id), args) {
				return true
			}
		}
	}
	return false
}

// onLeader reports whether the reply to a call is the leader's to give.
func onLeader(spec *command.Spec, args [][]byte) bool {
	if !spec.Flags.Has(command.OnLeader) {
		return spec.Flags.Has(command.UsesKeys)
	}
	switch spec.Name {
	case "info":
		return len(args) == 2 && command.Is(args[1], "keyspace")
	case "config|get":
		return !slices.ContainsFunc(args[2:], func(name []byte) bool { return !isSharedSetting(name) })
	case "config|set":
		return isSharedSetting(args[2])
	}
	return true
}

// travels reports whether a call in a transaction is sent to the leader.
func travels(spec *command.Spec, args [][]byte) bool {
	return spec.Flags.Has(command.ShapesCommands) || onLeader(spec, args)
}

func mayBlock(spec *command.Spec, args [][]byte) bool {
	return spec.Flags.Has(command.Blocking) &&
		(spec.Group != command.Stream || slices.ContainsFunc(args, func(arg []byte) bool { return command.Is(arg, "block") }))
}

// repeatable reports whether running a command twice does no harm.
func repeatable(spec *command.Spec) bool {
	if spec.Flags.Has(command.UsesKeys) {
		return spec.Flags.Has(command.ReadOnly)
	}
	return spec.Name != "config|set" && spec.Name != "script|load" && spec.Name != "script|flush"
}
