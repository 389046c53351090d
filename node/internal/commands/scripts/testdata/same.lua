-- Each line is a script that must have the same reply here as in Redis. KEYS is {"k", "l"} and ARGV {"010", "3"}.

-- Replies
return
return {1, 2.9, -2.9, "a", true, false, {}, {{1}}, nil, 5}
return {ok="a\r\nb"}
return {err="MY own\nerror"}
return {{err="x"}, {ok="y"}, {double=1.5}, {big_number="12\r\n3"}, {map={a=1}}, {set={a=1}}, {verbatim_string={format="md", string="a\nb"}}}
return {{double="x"}, {map=1, 7}, {verbatim_string={format="txt"}}, type, cjson.null, 2^53, -2^63}
redis.setresp(3) return {true, false, redis.call("get", "none") == nil}
redis.call("hset", "k", "f", "v") redis.setresp(3) return {redis.call("hgetall", "k"), redis.call("hgetall", "k").map.f}
redis.call("sadd", "k", "m") redis.call("zadd", "l", 2.5, "m") redis.setresp(3) return {redis.call("smembers", "k"), redis.call("zscore", "l", "m")}
redis.setresp(3) return redis.call("info", "nothing").verbatim_string.format
return {redis.call("set", KEYS[1], 12), redis.call("get", "k"), redis.call("get", "none"), redis.call("mget", "k", "none"), redis.call("ping").ok}
return {redis.call("echo", 1.5), redis.call("echo", 1e15), redis.call("echo", -3), redis.call("echo", 1/0), redis.call("echo", "")}
return {redis.call("xread", "streams", "k", "$"), redis.call("publish", "c", "m")}
redis.call("select", 1) return redis.call("set", "other", 1)
local t = {} for i = 1, 7000 do t[i] = i end return {redis.call("rpush", "k", unpack(t)), #redis.call("lrange", "k", 0, -1)}

-- The redis table
return redis.call()
return redis.call("nosuch")
return redis.call("get")
return redis.call("config", "nosuch")
return redis.pcall("multi")
return {redis.pcall("subscribe", "c"), redis.pcall("eval", "return", 0), redis.pcall("config", "get", "x"), redis.pcall("client", "id"), redis.pcall("save"), redis.pcall("hello")}
redis.call("set", "k", "v") return redis.call("incr", "k")
redis.call("set", "k", "v") return {redis.pcall("lpop", "k").err, pcall(redis.call, "incr", "k")}
return {xpcall(function() redis.call("nosuch") end, function(e) return type(e) end)}
return {redis.error_reply("a b"), redis.error_reply("a"), redis.error_reply("-a b\r\n"), redis.error_reply(""), redis.error_reply(), redis.status_reply("s"), redis.status_reply(1)}
return {redis.sha1hex(""), redis.sha1hex(12), redis.replicate_commands(), redis.breakpoint(), redis.acl_check_cmd("get", "k"), redis.debug(1)}
return redis.sha1hex()
return redis.acl_check_cmd("nosuch")
return redis.setresp(4)
return redis.setresp()
return redis.set_repl(4)
redis.set_repl(redis.REPL_ALL) redis.log(redis.LOG_DEBUG, "a", 1) return {redis.REPL_NONE, redis.REPL_AOF, redis.REPL_SLAVE, redis.LOG_WARNING}
return redis.log(1)
return redis.log("x", "y")
return redis.log(9, "y")

-- Errors
error("plain")
error("no position", 0)
error({err="MINE text"})
error(12)
local function f() error("up", 2) end f()
assert(false)
assert(nil, "100%d")
return {pcall(error)}
return {pcall(error, "x")}
return {pcall(string.rep)}
local s = string.rep({}, 1) return s
local n = tonumber("1", 99) return n
return 1 < "2"
return {} < {}
return nil + 1
return 1 .. {}
return #5
return (nil).x
local t = {} t[nil] = 1
local t = {} for i = 1, 9000 do t[i] = i end local n = unpack(t) return n
local function f() return 1 + f() end return f()
return {xpcall(error, error)}

-- The sandbox
x = 1
return x
return os
return io
return require
return dofile
return loadfile
return print
return debug
redis.call = 1
string.rep = nil
cjson.extra = 1
_G._G = 1
getmetatable("").__index = {}
getmetatable("").__index.rep = 1
rawset(_G, "x", 1)
rawset(math, "pi", 3)
setmetatable(_G, nil)
setmetatable(table, {})
table.insert(math, 1)
return {pcall(loadstring("x = 1"))}
local n = 0 for _ in pairs(bit) do n = n + 1 end return {n, type(rawget(_G, "redis")), _VERSION}

-- The language
local a, b = 1, 2 a, b = b, a return {a, b}
local a, b, c = 1, 2, 3 a, b, c = c, a, b return {a, b, c}
local a, b = 0, 1 for i = 1, 10 do a, b = b, a + b end return {a, b}
local t, i = {1, 2}, 1 t[1], t[2] = t[2], t[1] i, t[i] = 2, 9 return {i, t}
local t, a = {}, 1 t.x, a = a, 2 return {t.x, a}
local a, b = 1, 2 local function f() return a end a, b = 5, f() return {a, b}
local n = 0 local function f() n = n + 1 end pcall(error) f() xpcall(error, f) f() return n
local g pcall(function() local v = 7 g = function() return v end error() end) local x, y, z = 1, 2, 3 return g()
local fs = {} for i = 1, 3 do local j = i fs[i] = function() j = j + 1 return i + j end if i == 2 then break end end return {fs[1](), fs[2](), fs[1]()}
local n = 0 for i = 1, ARGV[2] do n = n + i end for i = "3", "1", "-1" do n = n + i end return n
return {ARGV[1] + 0, ARGV[1] * "0x10", -ARGV[1], " 5 " % 3, 0010, 0x1F, 1e2, -5 % 3, 5 % -3, 2^10}
return {tostring(0.1), 1/3 .. "", 1e15 .. "", 1e14 .. "", 123456789012345678 .. "", 1700000000123 .. "", tostring(1/0), tostring(-1/0), 2^53 .. "", 1e-5 .. "", tostring(nil)}
return {tonumber("1e3"), tonumber("0x1f"), tonumber(" 1 "), tonumber("") or "-", tonumber("1_0") or "-", tonumber("0b1") or "-", tonumber("z", 36), tonumber("ff", 16), tonumber("8", 8) or "-", tonumber(".5") * 2}
local function f(...) return select("#", ...), select(2, ...) end return {f(1, 2, 3)}
local function f() return "a", "b" end return {f() .. f(), #f(), (f()), select(-1, f())}
local function f(...) return "x" .. ... end return {f("a", "b"), select("#", ...)}
local t = setmetatable({}, {__concat = function(a, b) return "c" end, __tostring = function() return "s" end, __call = function(_, x) return x end, __index = function(_, k) return k end, __add = function() return 1 end}) return {"a" .. "b" .. t, t .. 1, tostring(t), t(4), t.key, "1" + t}
local a = nil local b = a or false local c = b and 1 or 2 a = a == nil and c return {a, c, not b}
local function f(s) local n = 1 s = s .. "x" s = #s return s + n end return f("a")
local function f() end local a = 1 a = f() and 2 return {a == nil, #{1, x = type(1)}}
for _ in pairs({1}) do break end local h for i = 1, 2 do if i then local c = 5 h = function() return c end break end end local a, b, c, d, e, f = 1, 1, 1, 1, 1, 1 return h()
local t = {} for n = 48, 102 do for _, last in ipairs({"", "x = 0", "unpack({7, 8})", "x = 0, 9"}) do local v = loadstring("return {" .. ("1,"):rep(n) .. last .. "}")() t[#t + 1] = table.concat(v) end end return t
local i = 0 repeat local j = i i = i + 1 until j >= 2 return i
local a, b = 5, 0.1 return {tostring(a % b), tostring(1 % 0.1), tostring(a - a % 0.01), 1e18 % 7, a % (1/0) == a, -5.5 % 2 * 2, a % select(1, 3, 4)}
local t = setmetatable({}, {__mod = function(a, b) return type(a) .. type(b), 0 end}) return {t % 1, 1 % t, "x" % t, {} % t, "7" % "4", (pcall(function() return {} % 1 end))}
local t, n = {1, 2, 3, a = 10, b = 20}, 0 for k, v in pairs(t) do n = n + v if k == 3 then table.remove(t) end end return n
local t, n = {1, a = 10, b = 20}, 0 for k, v in pairs(t) do n = n + v if k == 1 then table.remove(t, k) end end return n
local t, n = {1, 2, a = 10}, 0 table.foreach(t, function(k, v) n = n + v if k == 2 then table.remove(t) end end) return n
local t = {} t[50000000] = 1 t[2^40] = 2 t[-1] = 3 t[0] = 4 local n = 0 for _, v in pairs(t) do n = n + v end return {n, #t}
local c = coroutine.wrap(function(a) local b = coroutine.yield(a + 1) return b * 2 end) return {c(1), c(5), pcall(c)}
local c = coroutine.create(function() error("in") end) return {coroutine.status(c), select(2, coroutine.resume(c)), coroutine.status(c)}
local c = coroutine.wrap(function() local a, b = coroutine.yield() return type(a) .. type(b) end) c() return c()
local c = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(redis.call("incr", "k")) end end) local n = 0 for i in c do n = n + i end return n
return {loadstring("return 1 + ...")(2), type(loadstring("(")), pcall(loadstring("error('x')"))}

-- The standard library
return {("abc"):sub(-2), ("abc"):sub(2, 1), ("abc"):sub(0, 9), ("a\200"):upper(), ("AB"):lower(), ("abc"):reverse(), ("ab"):rep(2), ("a"):rep(-1), string.len(12), string.char(0, 255), ("abc"):byte(1, -1)}
return string.format("%d %5d|%-5d|%05d %+d %x %X %#x %o %c %i %u", 3.9, 1, 2, -3, 4, 255, -1, 16, 8, 65, "7", 5)
return string.format("%f %.2f %10.3f %g %g %g %e %G %.0f %.14g %.17g %5f", 1, 2.675, 3.14159, 1e20, 0.1, 123456789, 1234.5, 1e-10, 2.5, 0.1, 0.1, 1/0)
return string.format("%s %5s|%-5s|%.2s %s %q %%", 1.5, "é", "b", "abc", 1e15, "a\n\"\0\r")
local s = string.format("%y", 1) return s
local s = string.format("%d") return s
return {{("a.b"):find(".", 1, true)}, {("abc"):find("b(c)")}, {("abc"):find("", 9)}, {("abc"):find("^b")}, {("abc"):find("c", -1)}, {("a\0b"):find("%z")}}
return {{("k=v"):match("^(%w+)=(%w+)$")}, {("abc"):match("()b()")}, {("f(a(b))c"):match("%b()")}, {("THE (quick) fox"):match("%f[%a]%l+")}, {("abab"):match("(ab)%1")}, {("  x "):match("^%s*(.-)%s*$")}, {("a]-"):match("[]a-]+")}, {("ab1"):match("[^%d]+")}, {("ab"):match("a?a?b")}}
local t = {} for k, v in ("a=1, b=2"):gmatch("(%w+)=(%w+)") do t[#t + 1] = k .. v end for e in ("a,,b"):gmatch("[^,]*") do t[#t + 1] = e end return t
return {{("abc"):gsub("", "-")}, {("abc"):gsub("%w", "%0%%", 2)}, {("ab"):gsub("(a)(b)", "%2%1")}, {("ab"):gsub(".", {a = 1})}, {("ab"):gsub("^.", function() end)}, {("abc"):gsub("b*", "x")}}
return {select(2, pcall(string.find, "a", "[a")), select(2, pcall(string.find, "a", "%")), select(2, pcall(string.match, "a", "(a")), select(2, pcall(string.gsub, "a", "a", "%2"))}
local t = {3, 1, 2} table.sort(t) table.insert(t, 1, 0) table.insert(t, 9) return {table.remove(t, 2), table.remove(t), table.concat(t, 1.5), table.getn(t), table.maxn({[7] = 1}), select("#", table.remove({}))}
local t = {"b", "a", "c"} t[3] = nil table.sort(t, function(a, b) return a > b end) return t
local s = table.concat({1, {}}) return s
return {math.floor(-1.5), math.ceil(1.2), math.max(1, "3"), math.min(2, 1), math.fmod(-5, 3), math.pow(2, 8), math.log10(1000), tostring(math.huge), tostring(math.pi), math.modf(3.5)}
math.randomseed(42) return {math.random(1000), math.random(5, 500), tostring(math.random())}

-- bit and struct
return {bit.tobit(2^32 + 5), bit.tobit(2.5), bit.bnot(0), bit.band(255, 15, 6), bit.bor(1, "2"), bit.bxor(5, 1), bit.lshift(1, 31), bit.rshift(-1, 28), bit.arshift(-16, 2), bit.rol(1, 33), bit.ror(1, 1), bit.bswap(1), bit.tohex(255), bit.tohex(-1, -4)}
return {struct.pack(">bBhHi3lfd", -1, 255, -2, 2, -3, 2^40, 1.5, 0.1), struct.pack("!4bxisc2c0", 1, 2, "s", "abc", "de"), struct.size("!bd")}
return {struct.unpack(">hI2Bc0s<i8", "\255\254\1\0\2abcd\0\254\255\255\255\255\255\255\255")}
return {struct.unpack("B", "ab", 2)}
return {select(2, pcall(struct.unpack, "i", "a")), select(2, pcall(struct.pack, "y")), select(2, pcall(struct.size, "s")), select(2, pcall(struct.pack, "i")), select(2, pcall(struct.pack, "c3", "a")), select(2, pcall(struct.unpack, "b", "a", -5))}

-- cjson
return {cjson.encode({1, "a/\"\n\1\127\200", true, cjson.null, {}, {a = {0.1, 1e15, 2^53, -0.5}}}), cjson.encode({[1] = 1, [3] = 3}), cjson.encode({[1.5] = 1}), cjson.encode(nil), cjson.encode(1700000000123)}
local v = cjson.decode(' {"a": [1, -2.5e1, "\\u00e9\\ud83d\\ude00\\n\\/", null, false], "b": {}} ') return {v.a[1], v.a[2], v.a[3], v.a[4] == cjson.null, #v.a, type(v.b), type(cjson.null)}
local t = {} for i, s in ipairs({"", "{", "[1,]", "[1 2]", "{1:2}", '{"a" 1}', '{"a":1 2}', "1 2", "tru", '"a', '"\\x"', '"\\ud800"', "-", ".5", "+x", "]", "0x10", "01", "+1", "1e", "-inf", "1.", "a\0"}) do t[i] = tostring(select(2, pcall(cjson.decode, s))) end return t
return {select(2, pcall(cjson.encode, type)), select(2, pcall(cjson.encode, 1/0)), select(2, pcall(cjson.encode, {[20] = 1})), select(2, pcall(cjson.encode, {[true] = 1})), select(2, pcall(cjson.encode))}
local t = {} t[1] = t return cjson.encode(t)
return cjson.decode(("["):rep(2000))
local j = cjson.new() j.encode_sparse_array(true) j.encode_number_precision(3) j.encode_invalid_numbers("null") return {j.encode({[20] = math.pi}), j.encode(1/0), j.encode_max_depth(), j.decode_invalid_numbers(false), select(2, pcall(j.decode, "01"))}

-- cmsgpack
return {cmsgpack.pack(0, 127, 128, 256, 65536, 2^32, -1, -32, -33, -129, -32769, -2^31 - 1, 1.5, 0.1, 1/0, 2^64), cmsgpack.pack(nil, true, false, "a", ("x"):rep(32), ("x"):rep(256), {}, {1, {2}}, {a = 1}, {[2] = 1}, type)}
local t = {} for i = 1, 20 do t[i] = i * 1000 - 9000 end return cmsgpack.unpack(cmsgpack.pack(t))
local t = {} t[1] = t return cmsgpack.pack(t)
local s = cmsgpack.pack(1, "b", {c = -200}) return {{cmsgpack.unpack_one(s)}, {cmsgpack.unpack_one(s, 1)}, {cmsgpack.unpack_limit(s, 2)}, select(3, cmsgpack.unpack(s)).c, (cmsgpack.unpack_one(s, 3))}
return {select(2, pcall(cmsgpack.unpack, "\221\255\255\255\255")), select(2, pcall(cmsgpack.unpack, "\193")), select(2, pcall(cmsgpack.pack)), select(2, pcall(cmsgpack.unpack_one, "a", 5))}
