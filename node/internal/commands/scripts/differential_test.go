package scripts_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// pair is a client of a node and one of Redis.
type pair struct {
	t           *testing.T
	node, redis *redistest.Client
}

func newPair(t *testing.T) pair {
	return pair{t, nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))}
}

func (p pair) both(args ...string) {
	p.node.Do(args...)
	p.redis.Do(args...)
}

func (p pair) compare(args ...string) {
	p.t.Helper()
	if got, want := p.node.Do(args...).String(), p.redis.Do(args...).String(); got != want {
		p.t.Errorf("%q\n  got %.1500s\n want %.1500s", args, got, want)
	}
}

func TestScriptsReplyAsInRedis(t *testing.T) {
	scripts, err := os.ReadFile("testdata/same.lua")
	if err != nil {
		t.Fatal(err)
	}
	p := newPair(t)
	for _, version := range []string{"2", "3"} {
		p.both("HELLO", version)
		for line := range strings.Lines(string(scripts)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
				p.both("FLUSHALL")
				p.compare("EVAL", line, "2", "k", "l", "010", "3")
				p.compare("DBSIZE")
			}
		}
		if t.Failed() {
			t.Fatalf("in RESP%s", version)
		}
	}
}

func TestScriptCommandsReplyAsInRedis(t *testing.T) {
	const (
		digest = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db" // of "return 1"
		write  = "return redis.call('set', 'k', 'v')"
	)
	p := newPair(t)
	for _, line := range []string{
		"EVALSHA;" + digest + ";0", "EVALSHA;short;0", "SCRIPT;LOAD;return 1", "EVALSHA_RO;" + strings.ToUpper(digest) + ";0",
		"SCRIPT;EXISTS;x;" + digest, "SCRIPT;FLUSH;later", "SCRIPT;FLUSH;ASYNC", "SCRIPT;EXISTS;" + digest,
		"EVAL;return 1;0", "EVALSHA;" + digest + ";0", "SCRIPT;KILL", "SCRIPT;DEBUG;no", "SCRIPT;DEBUG;maybe", "SCRIPT;NOSUCH", "SCRIPT",
		"EVAL;return 1;x", "EVAL;return 1;-1", "EVAL;return 1;2;k", "EVAL;return 1", "COMMAND;GETKEYS;EVAL;x;2;a;b;c",
		"EVAL;\n\nerror('third');0", "EVAL;#!lua\nerror('second');0", "EVAL;#!lua;0", "EVAL;#!js\n;0", "EVAL;#!lua name=x\n;0",
		"EVAL;#!lua flags=nosuch\n;0", "EVAL;#!lua flags=\nreturn 1;0", "EVAL;#!lua flags=no-writes,allow-stale\n" + write + ";0",
		"EVAL_RO;" + write + ";0", "EVAL_RO;#!lua\nreturn 1;0", "EVAL_RO;return redis.call('publish', 'c', 'm');0",
		"MULTI", "EVAL;" + write + ";0", "EVAL;error('x');0", "GET;k", "EXEC",
		"CONFIG;SET;lua-time-limit;700", "CONFIG;GET;busy-reply-threshold", "CONFIG;GET;lua-time-limit",
		"CONFIG;SET;maxmemory;1", "EVAL;" + write + ";0", "EVAL;return redis.call('get', 'k');0", "EVAL;#!lua\nreturn 1;0",
		"EVAL;#!lua flags=no-writes\nreturn 1;0", "EVAL;#!lua flags=allow-oom\n" + write + ";0", "EVAL;redis.call('del', 'none') " + write + ";0",
	} {
		p.compare(strings.Split(line, ";")...)
	}
}

func TestRandomCommandsThroughAScriptReplyAsInRedis(t *testing.T) {
	p, commands := newPair(t), keytest.NewGenerator(1, keytest.Released, keytest.Scripts)
	for range 2000 {
		args := commands.Next()
		eval := args
		if !strings.HasPrefix(strings.ToUpper(args[0]), "EVAL") {
			eval = append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, args...)
		}
		if got, want := keytest.Normalize(args, p.node.Do(eval...)), keytest.Normalize(args, p.redis.Do(eval...)); got != want {
			t.Fatalf("%q\n  got %s\n want %s", args, got, want)
		}
	}
}

// Random text for each of the parsers that a script can reach.
func TestRandomInputsParseAsInRedis(t *testing.T) {
	p, random := newPair(t), rand.New(rand.NewPCG(1, 2))
	text := func(pieces string) (s string) {
		choices := strings.Split(pieces, "~")
		for range random.IntN(7) {
			s += choices[random.IntN(len(choices))]
		}
		return s
	}
	const pattern = "a~b~.~%a~%D~[ab]~[^a]~[a-~]~*~+~-~?~(~)~()~^~$~%1~%bab~%f[a]~%"
	for call, pieces := range map[string][2]string{
		"string.find, a, b":                                          {"a~b~1~ ~-", pattern},
		"string.gsub, a, b, '<%1>'":                                  {"a~b~1~ ~-", pattern},
		"string.format, a, -1.25, 77":                                {"%~%~d~s~g~f~x~5~.2~-~0~+~ "},
		"function() return tostring(tonumber(a)) end":                {"1~0~.~e~-~+~x~f~ ~_"},
		"function() return cjson.encode({cjson.decode(a)}) end":      {`[~]~{~}~,~:~"~"a"~1~-~.~e~null~\~\u0041~ `},
		"function() return cmsgpack.pack(1, cmsgpack.unpack(a)) end": {"\x01~\x91~\x92~\xa1~\xc3~\xcc~\xd1~\xd9~\xdc~\x00~\xff"},
		"struct.unpack, a, b":                                        {"b~H~i3~>~!2~x~c~c0~s~ ", "\x01~\x00~\xff\x02~abc"},
	} {
		script := fmt.Sprintf("local a, b = ARGV[1], ARGV[2] return {pcall(%s)}", call)
		for i := 0; i < 1000 && !t.Failed(); i++ {
			p.compare("EVAL", script, "0", text(pieces[0]), text(pieces[1]))
		}
	}
}
