package keytest

import (
	"encoding/binary"
	"hash/crc64"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var _ = register("generic", family{
	templates: []string{
		"TOUCH key+",
		"EXPIRETIME|PEXPIRETIME|DUMP key",
		"!randomkey",
		"COPY string,string|hash,hash|list,list|set,set|zset,zset|key,key DB,database? REPLACE|replace?",
		"MOVE key database",
		"!OBJECT ENCODING|refcount|IDLETIME|FREQ|junk key junk?",
		"RESTORE restored 0|0|milliseconds|-1 payload REPLACE|replace|REPLACE|IDLETIME,5 IDLETIME,index|FREQ,index|FREQ,256?",
		"!RESTORE restored 0|1|unixms payload ABSTTL REPLACE?",
		"GET,restored|TYPE,restored|PTTL,restored|LRANGE,restored,0,-1|HGETALL,restored|DEL,restored",
	},
	words: map[string][]string{
		"payload": {
			Payload("\x00\x05hello", 10), Payload("\x00\xc1\x39\x30", 9), Payload("\x01\x02\x01a\xc0\x07", 10), Payload("\x04\x01\x01f\x01v", 10),
			Payload("\x00\x05hello", 13), Payload("\x01\x00", 10), Payload("\x63\x00", 10), "\x00\x05hello\x0a\x00checksum",
		},
	},
	computed: map[string]func(*Generator) string{
		"randomkey": func(g *Generator) string {
			if g.Stale {
				return "DBSIZE" // RANDOMKEY would remove expired keys at random
			}
			return "RANDOMKEY"
		},
	},
	normalizers: map[string]func([]string, redistest.Frame) string{
		"RANDOMKEY": anyText, "DUMP": anyText, "EXPIRETIME": anyDeadline, "PEXPIRETIME": anyDeadline,
		"OBJECT": func(args []string, reply redistest.Frame) string {
			if reply.Type == ':' {
				return "a number"
			}
			return anyText(args, reply)
		},
	},
	departs: func(args []string) string {
		if args[0] == "RESTORE" && len(args) > 2 && args[2] == "9223372036854775807" {
			return "the deadline overflows in Redis"
		}
		return ""
	},
})

// SORT has keys of its own, because Redis changes the encoding of a sorted set that it sorts.
var _ = register("sort", family{
	templates: []string{
		"!RPUSH sortlist sortable+",
		"!SADD,sortset,sortable|ZADD,sortzset,index,sortable|LTRIM,sortlist,-9,-1",
		"!SET,sortweight,sortable|HSET,sorthash,f,sortable|DEL,sortweight|DEL,sortlist,sortset,sortzset",
		"SORT|SORT_RO sortsource ALPHA|alpha? ASC|DESC? LIMIT,index,index? GET,sortpattern? GET,#? STORE,list?",
		// Only a list says in which order the weights are read, and which of two equal ones comes first.
		"!SORT|SORT_RO sortlist BY sortpattern DESC? LIMIT,index,index|ALPHA? GET,sortpattern? STORE,list?",
		"!SORT sortlist|sortzset BY nosort DESC? LIMIT,index,index? GET,sortpattern? STORE,list?",
		"!SORT sortset BY nosort DESC? LIMIT,index,index? STORE list",
	},
	words: map[string][]string{
		"sortsource":  {"sortlist", "sortlist", "sortset", "sortzset", "prose1", "nothing"},
		"sortable":    {"1", "2", "3", "1", "2", "3", "10", "-4", "2.5", "1e1", "", " 7", "inf", "1", "2", "3", "x"},
		"sortweight":  {"weight:1", "weight:2", "weight:3"},
		"sorthash":    {"fields:1", "fields:2", "fields:10"},
		"sortpattern": {"#", "weight:*", "weight:*", "fields:*->f", "fields:*->f", "fields:*->", "fields:*", "weight:*->f", "plain"},
	},
	// Redis's SORT refuses every number while C's errno still says that an earlier
	// command's was out of range. This ZADD clears it, and changes no key.
	prepare: func(args []string) [][]string {
		if args[0] == "SORT" || args[0] == "SORT_RO" {
			return [][]string{{"ZADD", "nothing", "XX", "0.5", "member"}}
		}
		return nil
	},
})

// Payload completes the encoding of a value, as DUMP would, with a version and a checksum.
func Payload(value string, version uint16) string {
	payload := binary.LittleEndian.AppendUint16([]byte(value), version)
	return string(binary.LittleEndian.AppendUint64(payload, ^crc64.Update(^uint64(0), jones, payload)))
}

var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

func anyText(_ []string, reply redistest.Frame) string {
	if reply.Type == '$' && !reply.Null {
		return "a text"
	}
	return reply.String()
}

func anyDeadline(_ []string, reply redistest.Frame) string {
	if reply.Type == ':' && reply.Text != "-1" && reply.Text != "-2" {
		return "a deadline"
	}
	return reply.String()
}
