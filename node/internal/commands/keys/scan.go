package keys

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const scanSyntax = "[MATCH pattern] [COUNT count]"

// filter is a pattern for names. The zero filter passes them all.
type filter struct{ pattern *pattern.Pattern }

func (f filter) rejects(name string) bool { return f.pattern != nil && !f.pattern.MatchString(name) }

func (f filter) rejectsBytes(name []byte) bool { return f.pattern != nil && !f.pattern.Match(name) }

func parseFilter(c *command.Context, arg []byte) (filter, bool) {
	if limit := c.Store.Limits.PatternBytes; int64(len(arg)) > limit {
		return filter{}, c.Failf("ERR pattern is longer than the limit of %d bytes", limit)
	}
	// Here, unlike in PSUBSCRIBE, a lone star takes the empty name too.
	if string(arg) == "*" {
		return filter{}, true
	}
	return filter{pattern.Compile(string(arg))}, true
}

func keys(c *command.Context) {
	filter, ok := parseFilter(c, c.Args[1])
	if !ok {
		return
	}
	var names [][]byte
	for name := range c.DB().Keys() {
		if !filter.rejectsBytes(name) {
			names = append(names, name)
		}
	}
	c.Reply.Array(len(names))
	for _, name := range names {
		c.Reply.Bulk(name)
	}
}

// cursorBits is the room for a position below the tag of a cursor.
const cursorBits = 32

// parseCursor reads a cursor as C's strtoul would: it may be empty or have a sign.
func parseCursor(c *command.Context, arg []byte) (uint64, bool) {
	if len(arg) == 0 {
		return 0, true
	}
	digits, negative := bytes.CutPrefix(arg, []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(arg, []byte("+"))
	}
	cursor, err := strconv.ParseUint(string(digits), 10, 64)
	if negative {
		cursor = -cursor
	}
	// Another leader may keep the keys in another order, so its scan starts again.
	if tag := uint64(c.Store.CursorTag); tag != 0 && cursor>>cursorBits == tag {
		cursor -= tag << cursorBits
	} else if tag != 0 {
		cursor = 0
	}
	return cursor, err == nil || c.Fail("ERR invalid cursor")
}

type scanOptions struct {
	filter
	count    int64
	byType   bool
	typeName []byte
}

func parseScanOptions(c *command.Context, args [][]byte, ofKeys bool) (o scanOptions, ok bool) {
	o.count, ok = 10, true
	match := []byte("*")
	for ; ok && len(args) > 0; args = args[2:] {
		switch {
		case len(args) == 1:
			return o, c.Fail(command.ErrSyntax)
		case command.Is(args[0], "count"):
			o.count, ok = c.Integer(args[1])
			ok = ok && (o.count > 0 || c.Fail(command.ErrSyntax))
		case command.Is(args[0], "match"):
			match = args[1]
		case command.Is(args[0], "type") && ofKeys:
			o.byType, o.typeName = true, args[1]
		default:
			return o, c.Fail(command.ErrSyntax)
		}
	}
	if ok {
		o.filter, ok = parseFilter(c, match)
	}
	return o, ok
}

func replyPage(c *command.Context, cursor uint64, texts []string) {
	if cursor != 0 {
		cursor |= uint64(c.Store.CursorTag) << cursorBits
	}
	c.Reply.Array(2)
	c.Reply.Bulk(c.Decimal(int64(cursor)))
	c.Reply.Array(len(texts))
	for _, text := range texts {
		c.Reply.BulkString(text)
	}
}

func scanKeys(c *command.Context) {
	cursor, ok := parseCursor(c, c.Args[1])
	if !ok {
		return
	}
	o, ok := parseScanOptions(c, c.Args[2:], true)
	if !ok {
		return
	}
	names, cursor := c.DB().Scan(cursor, o.count)
	replyPage(c, cursor, slices.DeleteFunc(names, func(name string) bool {
		if o.rejects(name) {
			return true
		}
		if !o.byType {
			return !keyExists(c, []byte(name))
		}
		value := c.DB().Lookup([]byte(name), keyspace.ForReading)
		return value == nil || !command.Is(o.typeName, value.Type().String())
	}))
}

type scannable[C any] interface {
	keyspace.Pointer[C]
	Scan(cursor uint64, count int64) ([]keyspace.Element, uint64)
}

// scanElements makes HSCAN, SSCAN and ZSCAN. Each name is followed by its detail, unless that is nil.
func scanElements[C any, P scannable[C]](detail func(keyspace.Element) string) command.Handler {
	return func(c *command.Context) {
		cursor, ok := parseCursor(c, c.Args[2])
		if !ok {
			return
		}
		collection, ok := open[C, P](c, keyspace.ForReading)
		if !ok {
			return
		}
		if collection.Len() == 0 {
			replyPage(c, 0, nil)
			return
		}
		o, ok := parseScanOptions(c, c.Args[3:], false)
		if !ok {
			return
		}
		elements, cursor := collection.Scan(cursor, o.count)
		var texts []string
		for _, element := range elements {
			if o.rejects(element.Name) {
				continue
			}
			if texts = append(texts, element.Name); detail != nil {
				texts = append(texts, detail(element))
			}
		}
		replyPage(c, cursor, texts)
	}
}

func fieldValue(element keyspace.Element) string { return element.Value }

// scoreText prints a score for ZSCAN, which gives it as a string in RESP3 too.
func scoreText(element keyspace.Element) string {
	return strings.Trim(string(resp.AppendDouble(nil, resp.RESP3, element.Score)), ",\r\n")
}
