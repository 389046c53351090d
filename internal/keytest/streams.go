package keytest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Streams names the family of XADD and XRANGE, and ConsumerGroups that of XREADGROUP and XCLAIM.
const (
	Streams        = "streams"
	ConsumerGroups = "consumer groups"
)

var _ = register(Streams, family{
	outsideKeys: true,
	templates: []string{
		"!XADD xkey xnew a value",
		"!XADD xkey xnew a value b value",
		"!XADD xkey xnew member,value+",
		"XADD xkey NOMKSTREAM? " + trimming + "? LIMIT,index? xnew|xnew|xid member,value+",
		"XTRIM xkey " + trimming + " LIMIT,index|MAXLEN,3|NOMKSTREAM?",
		"XDEL xkey xid+",
		"XLEN xkey",
		"XRANGE|XREVRANGE xkey xbound xbound COUNT,index?",
		"XRANGE,xkey,-,+|XREVRANGE,xkey,+,- COUNT,index?",
		"XREAD COUNT,index? STREAMS xkey,xfrom|xkey,xkey,xfrom,xfrom",
		"XSETID xkey xnew ENTRIESADDED,xcount? MAXDELETEDID,xid?",
		"XINFO STREAM xkey FULL|FULL,COUNT,index|COUNT,1?",
	},
	rare: []string{
		"DEL xkey",
		"DEL xkey",
		"RENAME xkey xkey",
		"TYPE xkey",
		"!XREAD BLOCK,1|BLOCK,-1|BLOCK,x|NOACK|GROUP,g,c STREAMS xkey xfrom",
		"XADD xkey xodd a b",
		"XRANGE xkey xodd xodd",
	},
	words: map[string][]string{
		"xcount": {"0", "1", "5", "20", "1000", "-1", "-2"},
		"xodd": {
			"0-0", "0-*", "*-1", "-", "+", "(", "(-", "(+", "(0-0", "1-", "-1", "1-2-3", "+7-+8", " 7- 8", "007", "7 ", "0x7", "1_0",
			"18446744073709551615", "18446744073709551615-*", "18446744073709551616", "18446744073709551615-18446744073709551615",
			"(18446744073709551615-18446744073709551615", "99999999-18446744073709551615", "99999999-*", strings.Repeat("0", 127) + "1",
		},
	},
	computed: map[string]func(*Generator) string{
		"xkey": func(g *Generator) string {
			if g.random.IntN(25) == 0 {
				return g.Key()
			}
			return g.pick([]string{"stream1", "stream1", "stream2"})
		},
		"xnew": func(g *Generator) string {
			g.entries++
			if g.random.IntN(8) == 0 {
				return fmt.Sprint(g.entries/3, "-*")
			}
			return entryID(g.entries)
		},
		"xid": recentID,
		"xfrom": func(g *Generator) string {
			return g.pick([]string{"0", "$", ">", recentID(g), recentID(g), recentID(g)})
		},
		"xbound": func(g *Generator) string {
			return g.pick([]string{"-", "+", recentID(g), recentID(g), "(" + recentID(g)})
		},
	},
	normalizers: map[string]func([]string, redistest.Frame) string{
		"XINFO": func(_ []string, reply redistest.Frame) string { return WithoutStreamTimes(reply).String() },
		"XREAD": withoutUnbalanced,
	},
	departs: func(args []string) string {
		// The whole IDs that XSETID gets are no less than any that XDEL got.
		partial := func(id string) bool { _, err := strconv.ParseUint(strings.Trim(id, " +"), 10, 64); return err == nil }
		if len(args) > 2 && (args[0] == "XSETID" && partial(args[2]) || args[0] == "XDEL" && slices.ContainsFunc(args[2:], partial)) {
			return "Redis 7.0 lets XSETID go below a deleted entry"
		}
		if (args[0] == "XSETID" || args[0] == "XGROUP") && slices.Contains(args, strconv.Itoa(math.MaxInt64)) {
			return "a count of entries read that overflows becomes unknown, and in Redis negative"
		}
		return ""
	},
})

var _ = register(ConsumerGroups, family{
	outsideKeys: true,
	prepare:     createConsumers,
	templates: []string{
		"XGROUP CREATE xkey xgroup 0|$|xid MKSTREAM? ENTRIESREAD,xcount?",
		"XGROUP SETID,xkey,xgroup,xfrom|SETID,xkey,xgroup,xbound,ENTRIESREAD,xcount|CREATECONSUMER,xkey,xgroup,xconsumer",
		"XREADGROUP GROUP xgroup xconsumer COUNT,index? STREAMS xkey >",
		"XREADGROUP GROUP xgroup xconsumer COUNT,index? NOACK? STREAMS xkey,>|xkey,0|xkey,xfrom|xkey,xkey,xfrom,>",
		"XACK xkey xgroup xid+",
		"XPENDING xkey xgroup",
		"XPENDING xkey xgroup IDLE,xidle? -,+|xbound,xbound index xconsumer?",
		"XCLAIM xkey xgroup xconsumer xidle xid+ IDLE,2000000000|TIME,1000|TIME,-5? RETRYCOUNT,index? FORCE? JUSTID? LASTID,xid?",
		"XAUTOCLAIM xkey xgroup xconsumer xidle -|xbound COUNT,index? JUSTID?",
		"XINFO GROUPS,xkey|CONSUMERS,xkey,xgroup",
	},
	rare: []string{
		"XGROUP DESTROY xkey xgroup",
		"XGROUP DELCONSUMER xkey xgroup xconsumer",
		"XGROUP DELCONSUMER xkey xgroup xconsumer",
		"XGROUP CREATE|SETID xkey xgroup 0 MKSTREAM|ENTRIESREAD,1+",
		"!XREADGROUP GROUP,xgroup,xconsumer|COUNT,1,NOACK BLOCK,1|BLOCK,-1 STREAMS xkey >",
	},
	words: map[string][]string{
		"xgroup":    {"g1", "g1", "g1", "g2"},
		"xconsumer": {"ann", "ann", "bob", ""},
		"xidle":     {"0", "0", "-1", "1000000000"},
	},
	normalizers: map[string]func([]string, redistest.Frame) string{
		"XREADGROUP": withoutUnbalanced,
		"XPENDING": func(args []string, reply redistest.Frame) string {
			if len(args) > 3 {
				reply = coarsenColumn(reply, 2, 0)
			}
			return reply.String()
		},
	},
})

// createConsumers adds a command's consumer beforehand. Redis 7.0 adds it only if it gets an entry, and 7.2 always.
func createConsumers(args []string) (commands [][]string) {
	var keys []string
	switch at := slices.Index(args, "STREAMS"); {
	case len(args) < 4:
	case args[0] == "XCLAIM", args[0] == "XAUTOCLAIM":
		keys = args[1:2]
	case args[0] == "XREADGROUP" && at > 0:
		keys = args[at+1:][:(len(args)-at)/2]
	}
	for _, key := range keys {
		commands = append(commands, []string{"XGROUP", "CREATECONSUMER", key, args[2], args[3]})
	}
	return commands
}

const trimming = "MAXLEN,xcount|MAXLEN,=,20|MAXLEN,~,xcount|MINID,xid|MINID,~,xid"

func entryID(n int) string { return fmt.Sprint(n/3, "-", n%3) }

func recentID(g *Generator) string {
	id := entryID(max(g.entries+1-g.random.IntN(16), 0))
	if g.random.IntN(6) == 0 {
		id, _, _ = strings.Cut(id, "-")
	}
	return id
}

// withoutUnbalanced hides the rest of an error that Redis 7.2 has reworded.
func withoutUnbalanced(_ []string, reply redistest.Frame) string {
	if reply.IsError("ERR Unbalanced") {
		return "-ERR Unbalanced"
	}
	return reply.String()
}

// WithoutStreamTimes returns a reply of XINFO without what depends on the clock, what only Redis 7.2
// has, and the size of the radix tree. Times of delivery stay, to within days.
func WithoutStreamTimes(reply redistest.Frame) redistest.Frame {
	var items []redistest.Frame
	for i := 0; i < len(reply.Items); i++ {
		switch item := reply.Items[i]; item.Text {
		case "radix-tree-keys", "radix-tree-nodes", "seen-time", "active-time", "idle", "inactive":
			i++
		case "pending":
			i++
			items = append(items, item, coarsenColumn(reply.Items[i], -2, started))
		default:
			items = append(items, WithoutStreamTimes(item))
		}
	}
	reply.Items = items
	return reply
}

var started = time.Now().UnixMilli()

// coarsenColumn turns the milliseconds in one column of rows to days from an origin. A negative column counts from the end.
func coarsenColumn(rows redistest.Frame, column int, origin int64) redistest.Frame {
	const day = 24 * 60 * 60 * 1000
	rows.Items = slices.Clone(rows.Items)
	for i, row := range rows.Items {
		row.Items = slices.Clone(row.Items)
		cell := &row.Items[(column+len(row.Items))%len(row.Items)]
		millis, _ := strconv.ParseInt(cell.Text, 10, 64)
		cell.Text, rows.Items[i] = fmt.Sprint((millis-origin)/day, " days"), row
	}
	return rows
}
