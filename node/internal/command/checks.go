package command

import "github.com/grapevine-pubsub/grapevine/node/internal/engine"

// ErrOutOfMemory refuses a write above maxmemory.
const ErrOutOfMemory = "OOM command not allowed when used memory > 'maxmemory'."

// FlagsOf returns a command's flags, and for EXEC those of the queued commands too.
func (c *Context) FlagsOf(spec *Spec) Flags {
	if q := c.Client.Multi; q != nil && spec.Flags.Has(RunsQueue) {
		return spec.Flags | Flags(q.Flags)
	}
	return spec.Flags
}

// Refusal returns the error that keeps a command from running with c.Args, or "". The order is Redis's.
func (c *Context) Refusal(spec *Spec, flags Flags) string {
	s, client := c.State, c.Client
	inMulti := client.Multi != nil
	switch {
	case !spec.Accepts(len(c.Args)):
		return ErrArity(spec.Name)
	case s.NeedsAuth(client) && !spec.Flags.Has(NoAuth):
		return "NOAUTH Authentication required."
	case inMulti && spec.Flags.Has(NoMulti):
		return "ERR Command not allowed inside a transaction"
	case s.Busy() && !spec.Flags.Has(WhileBusy):
		return engine.ErrBusy.Error()
	case (flags.Has(DenyOOM) || inMulti && !spec.Flags.Has(EndsMulti)) && s.OutOfMemory():
		return ErrOutOfMemory
	case flags.Has(Write) && s.WriteRefusal() != nil:
		return s.WriteRefusal().Error()
	case client.Restricted() && !spec.Flags.Has(WhileSubscribed):
		return "ERR Can't execute '" + spec.Name + "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context"
	}
	return ""
}
