package keytest

// The released program runs these too, so new commands and options belong in another family.
var _ = register(Released, family{templates: releasedTemplates, rare: releasedRareTemplates, words: commonWords})

var releasedTemplates = []string{
	"GET string",
	"SET string value",
	"SET string value NX|XX|GET? nx|xx|get|KEEPTTL? " + lifetime + "? KEEPTTL|EX,seconds|PERSIST|GET?",
	"SET string value " + lifetime,
	"SETNX string value",
	"SETEX string seconds value",
	"PSETEX string milliseconds value",
	"GETSET string value",
	"GETDEL string",
	"GETEX string " + lifetime + "|PERSIST|EXAT,1 PERSIST|NX|KEEPTTL|EX,seconds?",
	"GETEX string",
	"MGET key+",
	"MSET string,value+",
	"MSETNX string,value+",
	"APPEND string value",
	"STRLEN string",
	"INCR|DECR string",
	"INCRBY|DECRBY string integer",
	"INCRBYFLOAT string float",

	"DEL|UNLINK key key?",
	"EXISTS key+",
	"TYPE|TTL|PTTL|PERSIST key",
	"RENAME|RENAMENX string,string|hash,hash|list,list|set,set|zset,zset|key,key",
	"KEYS pattern",
	"!SCAN 0 MATCH,pattern? COUNT 1000 TYPE,kind? COUNT,0|COUNT,x|MATCH|junk,1?",
	"EXPIRE key seconds|seconds|seconds|-1 NX|XX|GT|LT? nx|xx|gt|lt?",
	"PEXPIRE key milliseconds|milliseconds|milliseconds|0 NX|XX|GT|LT?",
	"EXPIREAT key unix|unix|unix|1 NX|XX|GT|LT?",
	"PEXPIREAT key unixms|unixms|unixms|1 NX|XX|GT|LT?",
	"DBSIZE",

	"HSET|HMSET hash member,value+",
	"HSETNX hash member value",
	"HGET|HEXISTS hash member",
	"HMGET|HDEL hash member+",
	"HGETALL|HLEN|HKEYS|HVALS hash",
	"HINCRBY hash member integer",
	"HSCAN hash 0 MATCH,pattern? COUNT,index? TYPE,kind?",

	"LPUSH|RPUSH list member+",
	"LPUSH|RPUSH list member+",
	"LPOP|RPOP list index?",
	"LRANGE|LRANGE|LTRIM list index index",
	"LLEN list",
	"LINDEX list index",
	"LSET list index member",
	"LREM list index member",

	"SADD set member+",
	"SADD|SREM set member+|index+",
	"SMEMBERS|SCARD set",
	"SISMEMBER set member",
	"!SPOP set 0|1000|-1|x|1,1",
	"!SADD,single,only|SPOP,single|SPOP,single,1",
	"SRANDMEMBER set index?",
	"!SSCAN set 0|0|0|x MATCH,pattern? COUNT 1000|1000|0",

	"ZADD zset score,member+",
	"ZADD zset NX|XX? GT|LT? ch|nx|gt? INCR? score,member score,member?",
	"ZINCRBY zset score member",
	"ZREM zset member+",
	"ZSCORE|ZRANK zset member",
	"ZCARD zset",
	"ZCOUNT|ZREMRANGEBYSCORE zset bound bound",
	"ZRANGE zset index index REV? WITHSCORES? LIMIT,index,index|REV?",
	"ZRANGE zset bound bound BYSCORE REV? WITHSCORES? LIMIT,index,index?",
	"ZRANGEBYSCORE zset bound bound WITHSCORES? LIMIT,index,index? REV|BYSCORE?",
	"ZPOPMIN zset index?",
	"ZSCAN zset 0 MATCH,pattern? COUNT,index?",
	// Ranges by name are defined only where all scores are equal.
	"!ZADD names 0,member+",
	"ZRANGE names edge edge BYLEX REV? LIMIT,index,index? WITHSCORES|BYSCORE?",
}

var releasedRareTemplates = []string{
	"SELECT database",
	"SELECT database",
	"SWAPDB database database",
	"FLUSHDB|FLUSHALL ASYNC|sync|junk?",
	"SCAN x|1x|18446744073709551616",
}

const lifetime = "EX,seconds|px,milliseconds|EXAT,unix|PXAT,unixms"

var commonWords = map[string][]string{
	"key":      {"string1", "string2", "hash1", "hash2", "list1", "list2", "set1", "set2", "zset1", "zset2", ""},
	"value":    {"", "a", "hello", "0", "1", "-5", "17", "007", "1.5", "0.1", " 1", "1e3", "\x00\r\n\xff", "9223372036854775807", "-9223372036854775808"},
	"member":   {"a", "b", "c", "d", "ab", "", "1", "2", "10", "-3", "\xff"},
	"integer":  {"1", "-1", "0", "5", "100", "9223372036854775807", "-9223372036854775808", "+1"},
	"index":    {"0", "0", "1", "2", "3", "5", "100", "-1", "-1", "-2", "-3", "-100"},
	"float":    {"0.1", "0.2", "-0.3", "1", "1e-20", "-1e-20", "3.0e3", "1e30", ".5", "5.", "0x1.8", "0x1p-2", "inf", "1e400", "1e5000", "1e-5000", "1_0", "+2", "-0", "0e99999"},
	"score":    {"0", "1", "1", "2", "3", "-1", "1.5", "0.1", "-0", "1e17", "1e20", "1e308", "1e400", "1e-400", "5e-324", "inf", "-inf", "+Infinity", "0x10", "9007199254740993"},
	"bound":    {"-inf", "-inf", "+inf", "+inf", "0", "1", "(1", "2", "(2", "1.5", "(-inf", "(inf", "(", " 1", " ", "1e400"},
	"edge":     {"-", "-", "+", "+", "[a", "(a", "[c", "(c", "[", "(", "[10", "+a", "a"},
	"pattern":  {"*", "**", "*1", "s*", "?", "[a-c]*", "[^h]*", "", "list1", "\\a"},
	"kind":     {"string", "hash", "LIST", "set", "zset", "stream", ""},
	"unix":     {"7000000000", "7000000001", "8000000000"},
	"unixms":   {"7000000000000", "7000000000001", "8000000000000"},
	"database": {"0", "0", "1", "1", "2", "16", "-1", "x", "4294967296"},
}

// junk holds no small positive number, which could become a short lifetime.
var junk = []string{"", "junk", "0", "-1", "1.5", "nan", "1 ", "9223372036854775807", "-9223372036854775808", "9223372036854775808"}
