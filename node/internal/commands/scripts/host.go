package scripts

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/script"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// host is the node as the running script sees it. It implements script.Host.
type host struct {
	c     *command.Context
	flags script.Flags
	db    int // the client's, which a script's SELECT does not change
	// full means that keys were past maxmemory when the script began and it has not written
	// since. A script that has written goes on, as in Redis, so that it is not left half done.
	full bool

	bound   reply.Bound
	replies reply.Writer // to its commands
}

func (h *host) begin(c *command.Context, flags script.Flags) {
	h.c, h.flags, h.db = c, flags, c.Client.DB
	h.full = !flags.Has(script.Declared) && c.State.OutOfMemory()
	memory := c.State.Settings().MaxScriptMemory
	h.bound.Each, h.bound.Together = int(memory), memory
	h.replies = reply.NewWriter(&h.bound)
}

func (h *host) end() {
	h.replies.Buffer.Reset()
	h.c.Client.DB = h.db
	h.c.State.EndScript()
}

func (h *host) Call(args [][]byte, version resp.Version) []byte {
	c, w := h.c, &h.replies
	w.Buffer.Reset()
	w.SetVersion(version)
	spec, _ := c.Table.Resolve(args)
	if refusal := h.refusal(spec, args); refusal != "" {
		w.Error(refusal)
		c.CountRejection(spec, refusal)
	} else {
		// The heap does not show this: a long string that is published many times is copied only at the end.
		if spec.Flags.Has(command.Publishes) && c.State.DeferredBytes() > c.State.Settings().MaxScriptMemory {
			return nil
		}
		if spec.Flags.Has(command.Write) {
			h.full = false
			c.State.NoteScriptWrite()
		}
		outer := c.Reply
		c.Reply = w
		c.Call(spec, args)
		c.Reply = outer
	}
	if w.Stopped() {
		return nil
	}
	return w.Buffer.Joined()
}

// refusal returns the error that keeps a script from running a command, or "". The order is Redis's.
func (h *host) refusal(spec *command.Spec, args [][]byte) string {
	switch {
	case spec == nil:
		return "ERR Unknown Redis command called from script"
	case !spec.Accepts(len(args)):
		return "ERR Wrong number of args calling Redis command from script"
	case spec.Flags.Has(command.NoScript):
		return "ERR This Redis command is not allowed from script"
	}
	if denial, denied := h.c.Denied(spec, args, acl.InScript); denied {
		return "ERR ACL failure in script: " + denial.Brief(h.c.Client.User.Name)
	}
	switch state := h.c.State; {
	case state.Settings().RefuseKeys && spec.TouchesKeys():
		return command.ErrKeysOff
	case spec.Flags.Has(command.Write|command.Publishes|command.Caches) && h.flags.Has(script.NoWrites):
		return "ERR Write commands are not allowed from read-only scripts."
	case spec.Flags.Has(command.Write) && state.WriteRefusal() != nil:
		return state.WriteRefusal().Error()
	case spec.Flags.Has(command.DenyOOM) && h.full:
		return command.ErrOutOfMemory
	}
	// What a client could not send, a node could not load from its log.
	for _, arg := range args {
		if len(arg) > h.c.State.Settings().Parser.MaxBulk {
			return "ERR string exceeds maximum allowed size (proto-max-bulk-len)"
		}
	}
	return ""
}

func (h *host) Permits(args [][]byte) (permitted bool, problem string) {
	switch spec, _ := h.c.Table.Resolve(args); {
	case spec == nil:
		return false, "ERR Invalid command passed to redis.acl_check_cmd()"
	case !spec.Accepts(len(args)):
		return false, "ERR Wrong number of args for redis.acl_check_cmd()"
	default:
		return spec.Denial(h.c.Client.User.Rules, args).Reason == acl.Permitted, ""
	}
}

func (h *host) Check(elapsed time.Duration) error { return h.c.PauseScript(elapsed) }

var logLevels = [...]zapcore.Level{
	script.LogDebug: zap.DebugLevel, script.LogVerbose: zap.DebugLevel, script.LogNotice: zap.InfoLevel, script.LogWarning: zap.WarnLevel,
}

func (h *host) Log(level script.LogLevel, text string) {
	h.c.State.SampledLogger().Log(logLevels[level], "a script says", zap.String("text", text))
}
