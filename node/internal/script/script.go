// Package script runs Redis's Lua scripts. It knows the node only as a Host.
package script

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/script/libs"
	"github.com/grapevine-pubsub/grapevine/node/internal/script/sandbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Host is what a running script can reach.
type Host interface {
	// Check's error is the script's reply, so its text starts with a code.
	sandbox.Supervisor
	// Call runs a command and returns its encoded reply, which lasts until the next call.
	// It returns nil if the reply or the script's messages are too large.
	// The bytes of a long argument never change.
	Call(args [][]byte, version resp.Version) []byte
	// Permits reports whether the script's user may make a call, or returns an error if it is none.
	Permits(args [][]byte) (permitted bool, problem string)
	Log(level LogLevel, text string)
}

// Digest names a script: the SHA-1 of its text, in lower-case hexadecimal.
type Digest [2 * sha1.Size]byte

// DigestOf returns the name of a script.
func DigestOf(source []byte) (d Digest) {
	sum := sha1.Sum(source)
	hex.Encode(d[:], sum[:])
	return d
}

// Script is a compiled script.
type Script struct {
	Digest  Digest
	Flags   Flags
	program *sandbox.Program
}

// Runtime compiles scripts and runs them, one at a time. It is not safe for concurrent use.
type Runtime struct {
	machine        *sandbox.Machine
	resetLibraries func()

	// Of the script that is running.
	host    Host
	version resp.Version // of the replies that it gets
	memory  int64
	args    [][]byte // scratch for a command
	digits  []byte   // scratch for the numbers in it
}

// NewRuntime returns a runtime with the libraries that Redis gives to scripts.
func NewRuntime() *Runtime {
	r := &Runtime{machine: sandbox.New()}
	r.resetLibraries = libs.Open(r.machine)
	r.openRedis()
	return r
}

// Compile compiles a script within a limit on memory. Its error is a reply.
func (r *Runtime) Compile(source []byte, memory int64) (*Script, error) {
	flags, body, err := cutShebang(string(source))
	if err != nil {
		return nil, err
	}
	program, err := r.machine.Compile(body, "user_script", memory)
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	return &Script{Digest: DigestOf(source), Flags: flags, program: program}, nil
}

// Call is one use of a script.
type Call struct {
	Keys, Args [][]byte
	Host       Host
	// Memory is how much the script may take.
	Memory int64
}

// Run runs a script and writes its one reply, after the last use of the host.
func (r *Runtime) Run(s *Script, call Call, w *reply.Writer) {
	m := r.machine
	r.host, r.version, r.memory = call.Host, resp.RESP2, call.Memory
	r.resetLibraries()
	m.SetGlobal("KEYS", listOf(call.Keys))
	m.SetGlobal("ARGV", listOf(call.Args))
	var result lua.LValue
	err := m.Run(s.program, sandbox.Limits{Memory: call.Memory, Supervisor: call.Host}, func(v lua.LValue) {
		result = v
		r.measure(v, 0, 0)
	})
	if err != nil {
		w.Error(s.errorReply(err))
	} else {
		r.write(w, result)
	}
	m.SetGlobal("KEYS", lua.LFalse)
	m.SetGlobal("ARGV", lua.LFalse)
}

func listOf(args [][]byte) *lua.LTable {
	t := sandbox.NewTable(len(args))
	for i, arg := range args {
		t.RawSetInt(i+1, lua.LString(arg))
	}
	return t
}

func (s *Script) errorReply(err *sandbox.Error) string {
	var text string
	switch t, isTable := err.Value.(*lua.LTable); {
	case errors.Is(err.Stopped, sandbox.ErrMemory):
		text = "ERR not enough memory: the script exceeds max-script-memory"
	case err.Stopped != nil:
		text = err.Stopped.Error()
	case isTable:
		if text, isTable = sandbox.ToString(t.RawGetString("err")); !isTable {
			text = "ERR unknown error"
		}
	default:
		var ok bool
		if text, ok = sandbox.ToString(err.Value); !ok {
			text = err.Value.String()
		}
		text = "ERR " + text
	}
	if text = upToNull(text); err.Line > 0 {
		at := "@"
		if strings.HasPrefix(err.Source, "[") {
			at = ""
		}
		text = fmt.Sprintf("%s script: %s, on %s%s:%d.", text, s.Digest[:], at, err.Source, err.Line)
	}
	return text
}

// upToNull returns what Redis, in C, takes of a string for a status or an error.
func upToNull(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}
