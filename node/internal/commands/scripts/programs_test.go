package scripts_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var programs = flag.Int("programs", 1500, "how many random Lua programs to compare with Redis")

// grammar makes programs that end and raise no error. In each rule the first two choices do not recurse.
// a, b and t[1] to t[3] are numbers, and p and q any value. u is an upvalue of f.
var grammar = map[string][]string{
	"N": {"<Nv>", "<K>", "(<N> + <N>)", "<N> - <N>", "- <Nv>", "(<N> % 7)", "<K> * <K>", "(<B> and <N> or <N>)", "f(<N>)", "(g(<N>, <V>))",
		"#(<N> .. 'x' .. <N>)", "#{<K>, g(<N>, <N>)}", "({x = <N>}).x", "select('#', <V>, ...)", "(function(...) return <N> end)(4)"},
	"Nv": {"a", "b", "u", "t[<K>]", "t.x"},
	"K":  {"1", "2", "3"},
	"B":  {"<Vv>", "<Nv> < <Nv>", "not (<V>)", "<N> >= <N>", "(<V>) == (<V>)", "(<B> and <B>)", "(<B> or <B>)", "<Vv> ~= nil", "true", "false"},
	"Vv": {"p", "q", "t.y"},
	"V":  {"<Vv>", "<Nv>", "nil", "false", "'s'", "<N>", "<B>", "<V> and <V>", "<V> or <V>", "(<V> or <V>) and <V>", "not <Vv>", "(...)"},
	"S": {"<Nv> = <N>", "<Vv> = <V>", "<Nv>, <Nv> = <N>, <N>", "<Vv>, <Nv>, <Vv> = <V>, <N>", "<Vv>, <Vv> = g(<V>, <V>)", "<Vv> = <V>, <V>",
		"<Vv>, <Vv> = ...", "local a, p = <N>, <V>", "local q = <V>", "local p, q", "local p, q = (g(<V>, <V>))", "local b = <N>, <V>", "<S>; <S>",
		"if <B> then <S> end", "if <V> then <S> elseif <B> then <S> else <S> end", "do <S> end", "for i = 1, <K> do <S>; a = a + i end",
		"for _, b in ipairs({<N>, <N>}) do <S>; if <B> then break end end", "while <B> do <S>; break end", "repeat local z = true; <S> until z or <B>",
		"pcall(function(...) <S>; error() end, <V>)", "do local c = <N>; h = function() c = c + 1; return c end end", "u = h()",
		"for i = 1, 2 do if <B> then local c = <N>; h = function() return c end; break end end",
		"p = {<V>, x = <V>}; p = p.x", "u = (function(b, a) local q = <Nv>; a = f(<Nv>) .. <K>; return a + q end)(1, 2)",
		"q = (function(...) local p = <V>; <S>; return p end)(<V>)", "function t:m(a, ...) <S>; return a end u = t:m(<N>)", "local function k(...) <S> end k(<V>)", "t = {<N>, <N>, <N>, x = <N>, y = <V>}"},
}

var placeholder = regexp.MustCompile(`<\w+>`)

func expand(random *rand.Rand, text string, depth int) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		choices := grammar[name[1:len(name)-1]]
		if depth > 2 && name != "<Nv>" {
			choices = choices[:2]
		}
		return expand(random, choices[random.IntN(len(choices))], depth+1)
	})
}

// gopher-lua's compiler has faults that the sandbox works around, and this looks for more.
func TestRandomProgramsRunAsInRedis(t *testing.T) {
	const program = `local u = 0 local function f(x) u = u + 1 return x end local function g(...) return ... end
local function main(a, p, ...) local b, q, t, h = 5, nil, {1, 2, 3, x = 4}, function() return 0 end
<S>; <S>; <S>
return {a + 0.5, b, u, t, t.x, tostring(p ~= 0 and p), tostring(q ~= 0 and q), tostring(t.y ~= 0 and t.y), h()} end return main(7, true, 8, 9)`
	p, random := newPair(t), rand.New(rand.NewPCG(1, 1))
	p.node.Do("CONFIG", "SET", "busy-reply-threshold", "1000")
	killer := redistest.Dial(t, p.node.Socket.RemoteAddr().String())
	for i, failures := 0, 0; i < *programs && failures < 8; i++ {
		script := expand(random, program, 0)
		watchdog := time.AfterFunc(time.Second, func() { _ = killer.Write(redistest.Encode("SCRIPT", "KILL")) })
		got := p.node.Do("EVAL", script, "0").String()
		if watchdog.Stop(); got != p.redis.Do("EVAL", script, "0").String() {
			t.Errorf("%s\n  got %s\n want %s", script, got, p.redis.Do("EVAL", script, "0"))
			failures++
		}
	}
}
