package script

import (
	"math"
	"strconv"
	"strings"
	"unsafe"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// LogLevel is the first argument of redis.log.
type LogLevel int

// The levels.
const (
	LogDebug LogLevel = iota
	LogVerbose
	LogNotice
	LogWarning
)

// replicateAll is redis.REPL_ALL, of which the other arguments of set_repl are bits.
const replicateAll = 3

func (r *Runtime) openRedis() {
	t := r.machine.Table(sandbox.Functions{
		"call": r.call, "pcall": r.pcall, "setresp": r.setresp, "log": r.log, "acl_check_cmd": r.aclCheckCmd,
		"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1hex, "set_repl": setRepl,
		"replicate_commands": func(L *lua.LState) int { return sandbox.Return(L, lua.LTrue) },
		// These two do this in Redis too, outside its debugger.
		"breakpoint": func(L *lua.LState) int { return sandbox.Return(L, lua.LFalse) },
		"debug":      func(*lua.LState) int { return 0 },
	})
	for name, n := range map[string]int{
		"LOG_DEBUG": int(LogDebug), "LOG_VERBOSE": int(LogVerbose), "LOG_NOTICE": int(LogNotice), "LOG_WARNING": int(LogWarning),
		"REPL_NONE": 0, "REPL_AOF": 1, "REPL_SLAVE": 2, "REPL_REPLICA": 2, "REPL_ALL": replicateAll, "REDIS_VERSION_NUM": 0x070200,
	} {
		t.RawSetString(name, lua.LNumber(n))
	}
	t.RawSetString("REDIS_VERSION", lua.LString("7.2.0"))
	r.machine.SetLibrary("redis", t)
}

// tagged returns a table with one field, which is how Lua holds the types that it lacks.
func tagged(tag string, value lua.LValue) *lua.LTable {
	t := sandbox.NewRecord(1)
	t.RawSetString(tag, value)
	return t
}

func errorTable(text string) *lua.LTable { return tagged("err", lua.LString(text)) }

func raise(L *lua.LState, text string) int { return sandbox.Raise(L, errorTable(text)) }

func (r *Runtime) call(L *lua.LState) int {
	result, failed := r.runCommand(L)
	if failed {
		return sandbox.Raise(L, result)
	}
	return sandbox.Return(L, result)
}

func (r *Runtime) pcall(L *lua.LState) int {
	result, _ := r.runCommand(L)
	return sandbox.Return(L, result)
}

// keptArgs is the longest list of arguments that is kept for reuse.
const keptArgs = 1024

func (r *Runtime) runCommand(L *lua.LState) (result lua.LValue, failed bool) {
	args, problem := r.commandOf(L)
	if problem != "" {
		return errorTable(problem), true
	}
	encoded := r.host.Call(args, r.version)
	if clear(args); cap(args) <= keptArgs {
		r.args = args
	}
	if encoded == nil {
		r.machine.Stop(sandbox.ErrMemory)
	}
	result, _ = r.decode(encoded)
	return result, encoded[0] == '-'
}

// commandOf returns a function's arguments as a command, or the error that keeps them from being one.
func (r *Runtime) commandOf(L *lua.LState) (args [][]byte, problem string) {
	if L.GetTop() == 0 {
		return nil, "ERR Please specify at least one argument for this redis lib call"
	}
	args, r.digits = r.args[:0], r.digits[:0]
	size := int64(0)
	for i := range L.GetTop() {
		switch v := L.Get(i + 1).(type) {
		case lua.LString:
			// A command changes none of its arguments, so it can have the string's own bytes.
			args, size = append(args, bytesOf(string(v))), size+int64(len(v))
		case lua.LNumber:
			start := len(r.digits)
			r.digits = appendArgument(r.digits, float64(v))
			args = append(args, r.digits[start:len(r.digits):len(r.digits)])
		default:
			return nil, "ERR Lua redis lib command arguments must be strings or integers"
		}
	}
	r.machine.Reserve(size) // the command may keep a copy
	return args, ""
}

// bytesOf never returns nil, which no argument from a client is.
func bytesOf(s string) []byte {
	if s == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// appendArgument spells a number so that a command reads the same number back.
func appendArgument(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return sandbox.AppendNumber(b, f)
	case f == math.Trunc(f) && size < 1<<62:
		return strconv.AppendInt(b, int64(f), 10)
	case size >= 1e-6 && size < 1<<62:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'e', -1, 64)
}

// aclCheckCmd allows every command, since the one user may run them all.
func (r *Runtime) aclCheckCmd(L *lua.LState) int {
	args, problem := r.commandOf(L)
	if problem != "" {
		raise(L, problem)
	}
	permitted, problem := r.host.Permits(args)
	if problem != "" {
		raise(L, problem)
	}
	return sandbox.Return(L, lua.LBool(permitted))
}

func (r *Runtime) setresp(L *lua.LState) int {
	if L.GetTop() != 1 {
		raise(L, "ERR redis.setresp() requires one argument.")
	}
	n, _ := sandbox.ToNumber(L.Get(1))
	if n = math.Trunc(n); n != 2 && n != 3 {
		raise(L, "ERR RESP version must be 2 or 3.")
	}
	r.version = resp.Version(n)
	return 0
}

// setRepl checks its argument and does no more: a log that lacked some writes would not give the keys back.
func setRepl(L *lua.LState) int {
	if L.GetTop() != 1 {
		raise(L, "ERR redis.set_repl() requires one argument.")
	}
	if n, _ := sandbox.ToNumber(L.Get(1)); sandbox.Truncate(n)&^replicateAll != 0 {
		raise(L, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

// maxLogLine is the most of a script's text that one line of the log takes.
const maxLogLine = 1024

func (r *Runtime) log(L *lua.LState) int {
	level, isNumber := sandbox.ToNumber(L.Get(1))
	switch {
	case L.GetTop() < 2:
		raise(L, "ERR redis.log() requires two arguments or more.")
	case !isNumber:
		raise(L, "ERR First argument must be a number (log level).")
	case sandbox.Truncate(level) < int64(LogDebug) || sandbox.Truncate(level) > int64(LogWarning):
		raise(L, "ERR Invalid debug level.")
	}
	var words []string
	for i, room := 2, maxLogLine; i <= L.GetTop() && room > 0; i++ {
		if word, ok := sandbox.ToString(L.Get(i)); ok {
			words, room = append(words, word[:min(len(word), room)]), room-len(word)-1
		}
	}
	r.host.Log(LogLevel(level), strings.Clone(strings.Join(words, " ")))
	return 0
}

func sha1hex(L *lua.LState) int {
	if L.GetTop() != 1 {
		raise(L, "ERR wrong number of arguments")
	}
	text, _ := sandbox.ToString(L.Get(1))
	digest := DigestOf(bytesOf(text))
	return sandbox.Return(L, lua.LString(digest[:]))
}

const errReplyArguments = "ERR wrong number or type of arguments"

// errorReply takes the first word for the error's code, if there is a second.
func errorReply(L *lua.LState) int {
	arg, ok := L.Get(1).(lua.LString)
	if !ok || L.GetTop() != 1 {
		return sandbox.Return(L, errorTable(errReplyArguments))
	}
	text := strings.TrimPrefix(upToNull(string(arg)), "-")
	if !strings.Contains(text, " ") {
		text = "ERR " + text
	}
	return sandbox.Return(L, errorTable(strings.TrimRight(text, "\r\n")))
}

func statusReply(L *lua.LState) int {
	if L.Get(1).Type() != lua.LTString || L.GetTop() != 1 {
		return sandbox.Return(L, errorTable(errReplyArguments))
	}
	return sandbox.Return(L, tagged("ok", L.Get(1)))
}
