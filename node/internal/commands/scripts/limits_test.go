package scripts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
)

func TestAScriptWithoutBoundsFailsAndTheNodeLives(t *testing.T) {
	const memory = "not enough memory"
	c := nodetest.Start(t, "max-script-memory", "8mb").Dial()
	for script, want := range map[string]string{
		"return ('x'):rep(1e10)":                                                               memory,
		"local s = 'x' while true do s = s .. s end":                                           memory,
		"local s = 'x' while true do pcall(function() s = s .. s end) end":                     memory,
		"local t = {} while true do t[#t + 1] = {} end":                                        memory,
		"local s = 'xx' while true do s = s:gsub('.', s) end":                                  memory,
		"local s = 'x' while true do s = table.concat({s, s, s}) end":                          memory,
		"local s = 'x' while true do s = ('%s%q'):format(s, s) end":                            memory,
		"local t = {} while true do t[#t + 1] = coroutine.create(function() end) end":          memory,
		"while true do coroutine.resume(coroutine.create(function() ('x'):rep(1e10) end)) end": memory,
		"local s = ('x'):rep(1000) while true do redis.call('publish', 'c', s) end":            memory,
		"redis.call('sadd', 's', ('x'):rep(1000)) return redis.call('srandmember', 's', -1e6)": memory,
		"local t = {} for i = 1, 99 do t = {t, t} end return t":                                memory,
		"local t = {('x'):rep(999)} for i = 1, 99 do t = {t, t} end return cjson.encode(t)":    memory,
		"local t = {('x'):rep(999)} for i = 2, 9 do t[i] = t end return cmsgpack.pack(t)":      memory,
		"local t = {} t[1] = t return t":                                                       "stack limit",
		"local t = {} t.map = {[t] = t} return t":                                              "stack limit",
		"return cmsgpack.unpack(('\\145'):rep(1e6))":                                           "nested too deeply",
		"return ('a'):rep(1e5):find(('a?'):rep(1e5))":                                          "pattern too complex",
		"return unpack({}, 1, 1e9)":                                                            "too many results",
		"local function f() error(select(2, pcall(f)), 0) end f()":                             "stack overflow",
		"local function f() coroutine.wrap(f)() end f()":                                       "stack overflow",
		"return " + strings.Repeat("{", 1100) + strings.Repeat("}", 1100):                      "too many syntax levels",
		"return loadstring(('('):rep(3e6))":                                                    memory,
		"return 1" + strings.Repeat("+1", 5000):                                                "too many syntax levels",
		"return {" + strings.Repeat("{},", 3_000_000) + "}":                                    memory,
	} {
		if reply := c.Do("EVAL", script, "0"); !reply.IsError("ERR") || !strings.Contains(reply.Text, want) {
			t.Errorf("%.100s: got %.200s, want %q", script, reply, want)
		}
		c.Check(":1", "EVAL", "return 1", "0")
	}
}

func TestEachCopyOfAPublishedStringCounts(t *testing.T) {
	const script = "local s = ('x'):rep(1e6) for i = 1, 100 do redis.call('publish', 'c', s) end"
	c := nodetest.Start(t, "max-script-memory", "8mb").Dial()
	c.Check("+OK", "MULTI")
	for range 3 {
		c.Check("+QUEUED", "EVAL", script, "0")
	}
	for _, reply := range c.Do("EXEC").Items {
		if !reply.IsError("ERR") || !strings.Contains(reply.Text, "not enough memory") {
			t.Errorf("got %s", reply)
		}
	}
	if published := c.Do("INFO", "stats").InfoField("messages_published"); published != "9" {
		t.Errorf("%s messages of 1 MB were published, want 9", published)
	}
}

func TestRecursionThroughTheLibraryEnds(t *testing.T) {
	c := nodetest.Start(t).Dial()
	for _, script := range []string{
		"local function f() return (('x'):gsub('.', f)) end f()",
		"local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x",
		"local function f(...) return 1 + f(1, ...) end f()",
	} {
		if reply := c.Do("EVAL", script, "0"); !strings.Contains(reply.Text, "stack overflow") {
			t.Errorf("%s: got %.200s", script, reply)
		}
	}
}

func TestArgumentsThatGrowThroughTailCallsEnd(t *testing.T) {
	const tens = "local function more(n, ...) if n == 0 then return ... end return more(n - 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ...) end "
	c := nodetest.Start(t).Dial()
	c.Check(":16000", "EVAL", tens+"return select('#', more(1600))", "0")
	c.Check(":2", "EVAL", "local function f(...) local function g(...) return ... end return g(arg.n) end return f(7, 8)", "0")
	for _, script := range []string{
		tens + "return select('#', more(1601))",
		"local function f(...) return f(1, ...) end f(unpack({}, 1, 7900))",
		tens + "local function f(...) return f(more(100, ...)) end coroutine.wrap(f)()",
		tens + "local t = {} setmetatable(t, {__call = function(...) return t(more(100, ...)) end}) t()",
	} {
		if reply := c.Do("EVAL", script, "0"); !reply.IsError("ERR") || !strings.Contains(reply.Text, "stack overflow") {
			t.Errorf("%s: got %.200s", script, reply)
		}
	}
}

func TestGarbageDoesNotCountAgainstAScript(t *testing.T) {
	nodetest.Start(t, "max-script-memory", "8mb").Dial().Check(":1", "EVAL", "for i = 1, 100 do local s = ('x'):rep(1e6) end return 1", "0")
}

func TestAListMayPassAMillionValues(t *testing.T) {
	const script = `local t = {} for i = 1, 2^20 + 9 do t[i] = true end
		table.insert(t, 'last') return {#t, table.remove(t), #t}`
	nodetest.Start(t).Dial().Check(`*[:1048586 "last" :1048585]`, "EVAL", script, "0")
}

func TestTablesKeyedByNumbersStaySmall(t *testing.T) {
	const script = "local all = {} for i = 1, 100 do all[i] = {[900000 + i] = true} end return #all"
	nodetest.Start(t, "max-script-memory", "8mb").Dial().Check(":100", "EVAL", script, "0")
}

func TestTheLengthOfAStackFollowsItsPops(t *testing.T) {
	const script = `local t, n = {}, 140000
		for i = 1, n do t[#t + 1] = i end
		for i = n, 1, -1 do if #t ~= i then return i end t[#t] = nil end
		t[#t + 1] = 'again' return {#t, t[1]}`
	nodetest.Start(t).Dial().Check(`*[:1 "again"]`, "EVAL", script, "0")
}

func TestAScriptLeavesNothingForTheNext(t *testing.T) {
	const script = `local seen = {cjson.encode(1/3), redis.call('get', 'none') == false, #KEYS}
		cjson.encode_number_precision(2) redis.setresp(3) KEYS[1] = 'x' return seen`
	c := nodetest.Start(t).Dial()
	for range 2 {
		c.Check(`*["0.33333333333333" :1 :0]`, "EVAL", script, "0")
	}
}

func TestTheCacheDropsEvaluatedScriptsBeforeLoadedOnes(t *testing.T) {
	c := nodetest.Start(t).Dial()
	loaded := c.Do("SCRIPT", "LOAD", "return 2").Text
	c.Check(":1", "EVAL", "return 1", "0")
	for i := range 70 {
		c.Check(":1048576", "EVAL", fmt.Sprintf("return #'%s' -- %d", strings.Repeat("x", 1<<20), i), "0")
	}
	c.Check("*[:1 :0]", "SCRIPT", "EXISTS", loaded, "e0e1f9fabfc9d4800c877a703b823ac0578ff8db")
}

func TestInfoMeasuresTheCache(t *testing.T) {
	c := nodetest.Start(t).Dial()
	check := func(scripts string) {
		t.Helper()
		info := c.Do("INFO", "memory")
		if info.InfoField("number_of_cached_scripts") != scripts || (info.InfoField("used_memory_scripts") == "0") != (scripts == "0") {
			t.Errorf("with %s scripts: %s", scripts, info.Text)
		}
	}
	c.Check(":1", "EVAL", "return 1", "0")
	check("1")
	c.Do("SCRIPT", "LOAD", "return 1")
	c.Do("SCRIPT", "LOAD", "return 2")
	check("2")
	c.Check("+OK", "SCRIPT", "FLUSH")
	check("0")
}

func TestWhatIsNotSupportedSaysSo(t *testing.T) {
	c := nodetest.Start(t).Dial()
	for _, args := range [][]string{{"FUNCTION", "LIST"}, {"FCALL", "f", "0"}, {"FCALL_RO", "f", "0"}, {"SCRIPT", "DEBUG", "YES"}} {
		if reply := c.Do(args...); !reply.IsError("ERR") || !strings.Contains(reply.Text, "not supported") {
			t.Errorf("%s: got %s", args, reply)
		}
	}
	c.Check("-ERR Error compiling script (new function): user_script:2: syntax error near '<eof>'", "EVAL", "\nreturn (", "0")
}
