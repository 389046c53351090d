package keytest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var _ = register("collections", family{
	templates: collectionTemplates,
	words: map[string][]string{
		// A sum of over 64 bytes would make Redis forget the order of the fields.
		"step":       {"0.1", "0.2", "-0.3", "1", "1e-20", "3.0e3", "1e30", "0x1.8", "inf", "1e5000", "1_0", "-0"},
		"side":       {"LEFT", "RIGHT", "left", "right"},
		"extreme":    {"MIN", "MAX", "min", "max"},
		"weight":     {"1", "2", "-1", "0", "0.5", "inf", "-inf", "1e400"},
		"joining":    {"SUM", "MIN", "max", "avg"},
		"badtimeout": {"-1", "x", "", "nan", "1 ", "1e5000"},
	},
	normalizers: map[string]func([]string, redistest.Frame) string{
		"SUNION": unordered, "SINTER": unordered, "SDIFF": unordered,
		"HRANDFIELD": shapeOfSample, "ZRANDMEMBER": shapeOfSample,
	},
	departs: func(args []string) string {
		if (args[0] == "ZRANK" || args[0] == "ZREVRANK") && len(args) == 4 {
			return "7.2 has WITHSCORE"
		}
		if args[0] == "LPOS" && slices.Contains(args, "-9223372036854775808") {
			return "7.2 refuses the lowest rank"
		}
		if args[0] == "ZRANDMEMBER" && len(args) == 3 && args[2] == "-9223372036854775807" {
			return "Redis would never finish the reply, and a node refuses the count"
		}
		return ""
	},
})

var collectionTemplates = []string{
	"HINCRBYFLOAT hash member step",
	"HSTRLEN hash member",
	"HRANDFIELD hash index|index,WITHVALUES|9223372036854775807,withvalues?",

	"LPUSH|RPUSH list member+",
	"LPUSHX|RPUSHX list member+",
	"LINSERT list BEFORE|after member member",
	"LPOS list member RANK,index? COUNT,index? MAXLEN,index?",
	"LMOVE list list side side",
	"RPOPLPUSH list list",
	"LMPOP 1,list|2,list,list side COUNT,index? COUNT,1?",
	// These would wait if they were valid. The tests of package node compare the rest of them.
	"!BLPOP|BRPOP|BZPOPMIN|BZPOPMAX key+ badtimeout",
	"!BLMOVE list list side|junk side badtimeout",
	"!BRPOPLPUSH list list badtimeout",
	"!BLMPOP badtimeout 0|1|2|x list side COUNT,index?",
	"!BZMPOP badtimeout 0|1|2|x zset extreme COUNT,index?",

	"SADD set member+",
	"SMISMEMBER set member+",
	"SMOVE set set member",
	"SUNION|SINTER|SDIFF set set? set?",
	"SUNIONSTORE|SINTERSTORE|SDIFFSTORE set set set? set?",
	"SINTERCARD 1,set|2,set,set LIMIT,index? LIMIT,index?",

	"ZADD zset score,member+",
	"ZADD zset score,member+",
	"ZMSCORE zset member+",
	"ZREVRANK zset member",
	"ZRANDMEMBER zset index|index,WITHSCORES|-9223372036854775807,withscores?",
	"ZPOPMAX zset index?",
	"ZMPOP 1,zset|2,zset,zset extreme COUNT,index?",
	"ZREVRANGE zset index index WITHSCORES? LIMIT,index,index|BYSCORE|REV?",
	"ZREVRANGEBYSCORE zset bound bound WITHSCORES? LIMIT,index,index?",
	"ZREMRANGEBYRANK zset index index",
	"ZRANGESTORE zset zset index index REV? WITHSCORES|LIMIT,index,index?",
	"ZRANGESTORE zset zset bound bound BYSCORE REV? LIMIT,index,index?",
	"!ZADD names 0,member+",
	"ZRANGESTORE zset names edge edge BYLEX REV? LIMIT,index,index?",
	"ZRANGEBYLEX|ZREVRANGEBYLEX names edge edge LIMIT,index,index? WITHSCORES|REV?",
	"ZLEXCOUNT|ZREMRANGEBYLEX names edge edge",
	"ZUNION|ZINTER|ZDIFF " + operands + " WITHSCORES?",
	"ZUNION|ZINTER 2 zset zset|set WEIGHTS,weight,weight? AGGREGATE,joining? WITHSCORES",
	"ZUNIONSTORE|ZINTERSTORE|ZDIFFSTORE zset " + operands + " WITHSCORES|AGGREGATE,joining?",
	"ZUNIONSTORE|ZINTERSTORE zset 2 zset zset|set WEIGHTS,weight,weight AGGREGATE,joining?",
	"ZINTERCARD " + operands + " LIMIT,index? WITHSCORES|WEIGHTS,1,1?",
}

const operands = "1,zset|2,zset,zset|2,set,zset|3,zset,set,zset"

func unordered(_ []string, reply redistest.Frame) string { return sorted(reply).String() }

func shapeOfSample(_ []string, reply redistest.Frame) string {
	if reply.Type == '-' || reply.Null {
		return reply.String()
	}
	paired := slices.ContainsFunc(reply.Items, func(item redistest.Frame) bool { return len(item.Items) == 2 })
	return fmt.Sprintf("%c of %d, paired: %v", reply.Type, len(reply.Items), paired)
}

// WithShortScores spells every number in a reply in one way, since Redis 7.0 prints
// a score to 17 digits and 7.2 in as few as identify it.
func WithShortScores(reply redistest.Frame) redistest.Frame {
	if score, err := strconv.ParseFloat(reply.Text, 64); err == nil && reply.Type != ':' && !strings.HasSuffix(reply.Text, "inf") {
		reply.Text = strconv.FormatFloat(score, 'g', -1, 64)
	}
	reply.Items = slices.Clone(reply.Items)
	for i, item := range reply.Items {
		reply.Items[i] = WithShortScores(item)
	}
	return reply
}
