// Package scripts implements EVAL and SCRIPT. Package script runs the Lua.
package scripts

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/script"
)

// scripts is one node's scripts.
type scripts struct {
	cache   script.Cache
	runtime *script.Runtime // nil until the first is compiled
	host    host
}

// Commands lists the commands on scripts. Each list has a cache of its own.
func Commands() []command.Spec {
	const (
		runs    = command.NoScript | command.RunsScript | command.Publishes
		manages = command.NoScript
		rest    = " numkeys [key [key ...]] [arg [arg ...]]"
		refused = "Is refused: functions are not supported."
	)
	s, keys := new(scripts), command.Keys{Find: command.CountedAt(2), Optional: true}
	eval := command.Define("eval", s.runner(s.bySource, 0), -3, runs, keys, "script"+rest, "Runs a Lua script with nothing in between; its messages travel as one.")
	eval.DeclaresNoWrites = func(args [][]byte) bool { return script.FlagsOf(args[1]).Has(script.NoWrites) }
	evalSHA := command.Define("evalsha", s.runner(s.byDigest, 0), -3, runs, keys, "sha1"+rest, "Runs a script from the cache.")
	evalSHA.DeclaresNoWrites = func(args [][]byte) bool {
		found := s.cache.Find(args[1])
		return found != nil && found.Flags.Has(script.NoWrites)
	}
	return command.InGroup(command.Scripting, []command.Spec{
		eval, evalSHA,
		command.Define("eval_ro", s.runner(s.bySource, script.NoWrites), -3, runs|command.ReadOnly, keys, "script"+rest, "Like EVAL, for a script that may not write."),
		command.Define("evalsha_ro", s.runner(s.byDigest, script.NoWrites), -3, runs|command.ReadOnly, keys, "sha1"+rest, "Like EVALSHA, for a script that may not write."),
		command.Define("script", nil, -2, manages, command.NoKeys, "", "Manages the cache of scripts."),
		command.Define("script|load", s.load, 3, command.OnLeader, command.NoKeys, "script", "Puts a script in the cache, and returns its SHA-1."),
		command.Define("script|exists", s.exists, -3, command.OnLeader, command.NoKeys, "sha1 [sha1 ...]", "Tells which scripts are in the cache."),
		command.Define("script|flush", s.flush, -2, command.OnLeader, command.NoKeys, "[ASYNC|SYNC]", "Empties the cache."),
		command.Define("script|kill", kill, 2, command.WhileBusy, command.NoKeys, "", "Stops a script that is past busy-reply-threshold, unless it has written."),
		command.Define("script|debug", debug, 3, 0, command.NoKeys, "YES|SYNC|NO", "Accepts only NO: there is no debugger."),
		command.Define("function", refuseFunctions, -2, 0, command.NoKeys, "subcommand", refused),
		command.Define("fcall", refuseFunctions, -3, manages, keys, "function"+rest, refused),
		command.Define("fcall_ro", refuseFunctions, -3, manages, keys, "function"+rest, refused),
	})
}

// finder returns the script that an argument stands for, or replies and returns nil.
type finder func(c *command.Context, arg []byte) *script.Script

func (s *scripts) byDigest(c *command.Context, digest []byte) *script.Script {
	found := s.cache.Find(digest)
	if sharing := c.State.Sharing(); sharing != nil { // the cache then only saves compiling
		if source := sharing.Scripts().Source(digest); source == nil {
			found = nil
		} else if found == nil {
			return s.compile(c, source)
		}
	}
	if found == nil {
		c.Fail("NOSCRIPT No matching script. Please use EVAL.")
	}
	return found
}

func (s *scripts) bySource(c *command.Context, source []byte) *script.Script {
	found := s.compile(c, source)
	if sharing := c.State.Sharing(); sharing != nil && found != nil {
		sharing.Scripts().Keep(found.Digest[:], source, false)
	}
	return found
}

func (s *scripts) compile(c *command.Context, source []byte) *script.Script {
	digest := script.DigestOf(source)
	if found := s.cache.Find(digest[:]); found != nil {
		return found
	}
	if s.runtime == nil {
		s.runtime = script.NewRuntime()
	}
	compiled, err := s.runtime.Compile(source, c.State.Settings().MaxScriptMemory)
	if err != nil {
		c.Fail(err.Error())
		return nil
	}
	s.cache.Add(compiled, false)
	s.reportCache(c)
	return compiled
}

func (s *scripts) reportCache(c *command.Context) {
	size := &c.State.ScriptCache
	size.Scripts, size.Bytes = s.cache.Size()
}

func (s *scripts) runner(find finder, flags script.Flags) command.Handler {
	return func(c *command.Context) {
		count, ok := c.Integer(c.Args[2])
		switch rest := c.Args[3:]; {
		case !ok:
		case count > int64(len(rest)):
			c.Fail("ERR Number of keys can't be greater than number of args")
		case count < 0:
			c.Fail("ERR Number of keys can't be negative")
		default:
			if found := find(c, c.Args[1]); found != nil && admits(c, found.Flags, flags) {
				s.host.begin(c, found.Flags|flags)
				call := script.Call{Keys: rest[:count], Args: rest[count:], Host: &s.host, Memory: c.State.Settings().MaxScriptMemory}
				s.runtime.Run(found, call, c.Reply)
				s.host.end()
			}
		}
	}
}

// admits refuses a script that has declared that it writes, if it could not.
func admits(c *command.Context, declared, ofCommand script.Flags) bool {
	switch {
	case !declared.Has(script.Declared) || declared.Has(script.NoWrites):
	case ofCommand.Has(script.NoWrites):
		return c.Fail("ERR Can not execute a script with write flag using *_ro command.")
	case c.State.WriteRefusal() != nil:
		return c.Fail(c.State.WriteRefusal().Error())
	case !declared.Has(script.AllowOOM) && c.State.OutOfMemory():
		return c.Fail(command.ErrOutOfMemory)
	}
	return true
}

func (s *scripts) load(c *command.Context) {
	if found := s.compile(c, c.Args[2]); found != nil {
		s.cache.Add(found, true)
		s.reportCache(c)
		if sharing := c.State.Sharing(); sharing != nil {
			sharing.Scripts().Keep(found.Digest[:], c.Args[2], true)
		}
		c.Reply.Bulk(found.Digest[:])
	}
}

func (s *scripts) exists(c *command.Context) {
	c.Reply.Array(len(c.Args) - 2)
	for _, digest := range c.Args[2:] {
		if sharing := c.State.Sharing(); sharing != nil {
			c.Reply.Flag(sharing.Scripts().Source(digest) != nil)
		} else {
			c.Reply.Flag(s.cache.Find(digest) != nil)
		}
	}
}

func (s *scripts) flush(c *command.Context) {
	if n := len(c.Args); n > 3 || n == 3 && !command.Is(c.Args[2], "sync") && !command.Is(c.Args[2], "async") {
		c.Fail("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
		return
	}
	s.cache = script.Cache{}
	s.reportCache(c)
	if sharing := c.State.Sharing(); sharing != nil {
		sharing.Scripts().Clear()
	}
	c.Reply.OK()
}

func kill(c *command.Context) {
	if sharing := c.State.Sharing(); sharing != nil && !c.Nested() {
		c.Await(sharing.KillScript(), func(c *command.Context) { c.Reply.OK() })
		return
	}
	if err := c.State.KillScript(); err != nil {
		c.Fail(err.Error())
		return
	}
	c.Reply.OK()
}

func debug(c *command.Context) {
	switch mode := c.Args[2]; {
	case command.Is(mode, "no"):
		c.Reply.OK()
	case command.Is(mode, "yes") || command.Is(mode, "sync"):
		c.Fail("ERR SCRIPT DEBUG is not supported: Grapevine has no Lua debugger")
	default:
		c.Fail("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
}

func refuseFunctions(c *command.Context) {
	c.Fail("ERR functions are not supported by Grapevine; use EVAL or EVALSHA")
}
