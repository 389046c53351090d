package keytest

// Scripts names the family of EVAL. Its scripts need nothing in the cache.
const Scripts = "scripts"

var _ = register(Scripts, family{
	outsideKeys: true,
	templates: []string{
		"EVAL|EVAL|EVAL_RO luaRelease 1 string value",
		"EVAL|EVAL|EVAL_RO luaCount 1 string index",
		"EVAL luaMove 2 list hash member",
		"EVAL luaRecord 2 string zset member",
	},
	words: map[string][]string{
		"luaRelease": {"if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"},
		"luaCount":   {"return {redis.pcall('incrby', KEYS[1], ARGV[1]), redis.call('exists', KEYS[1])}"},
		// It may fail between its writes.
		"luaMove": {"local v = redis.call('lpop', KEYS[1]) if v then return redis.call('hset', KEYS[2], ARGV[1], v) end"},
		"luaRecord": {"local n = redis.call('append', KEYS[1], cjson.encode({#ARGV})) " +
			"return {redis.call('zadd', KEYS[2], n, ARGV[1]), redis.call('zrange', KEYS[2], 0, -1)}"},
	},
})
