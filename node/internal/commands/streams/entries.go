package streams

import (
	"bytes"
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

var entryCommands = []command.Spec{
	command.Define("xadd", xadd, -5, grows|fast, command.OneKey.For(command.Writing),
		"key [NOMKSTREAM] [MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]",
		"Appends an entry to a stream, and returns its ID."),
	command.Define("xdel", xdel, -3, writes|fast, command.OneKey.For(command.Writing), "key id [id ...]", "Removes entries."),
	command.Define("xtrim", xtrim, -4, writes, command.OneKey.For(command.Writing),
		"key MAXLEN|MINID [=|~] threshold [LIMIT count]", "Removes the oldest entries."),
	command.Define("xsetid", xsetid, -3, grows|fast, command.OneKey.For(command.Writing),
		"key last-id [ENTRIESADDED count] [MAXDELETEDID id]", "Sets a stream's last ID and its counters."),
}

// addition is the arguments of XADD.
type addition struct {
	trim       trimOptions
	onlyStored bool
	id         stream.ID
	// Which parts of the ID are left to the node.
	anyMillis, anySequence bool
	fields                 [][]byte
}

func (a *addition) parse(c *command.Context) bool {
	rest := c.Args[2:]
	for len(rest) > 0 && a.fields == nil {
		words, ok := a.trim.parse(c, rest)
		switch {
		case !ok:
			return false
		case words > 0:
			rest = rest[words:]
		case command.Is(rest[0], "nomkstream"):
			a.onlyStored, rest = true, rest[1:]
		case a.scanID(rest[0]):
			a.fields = rest[1:]
		default:
			return c.Fail(errID)
		}
	}
	switch {
	case !a.trim.finish(c, false):
		return false
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return c.Fail(command.ErrArity("xadd"))
	case !a.anySequence && a.id.IsZero():
		return c.Fail("ERR The ID specified in XADD must be greater than 0-0")
	}
	return true
}

func (a *addition) scanID(arg []byte) (ok bool) {
	if string(arg) == "*" {
		a.anyMillis, a.anySequence = true, true
		return true
	}
	if millis, open := bytes.CutSuffix(arg, []byte("-*")); open {
		a.id.Millis, ok = scanUnsigned(millis)
		a.anySequence = true
		return ok && len(arg) <= maxIDArgument
	}
	a.id, ok = scanID(arg, 0)
	return ok
}

// chooseID completes the new entry's ID, given the stream's last.
func (a *addition) chooseID(c *command.Context, last stream.ID) bool {
	if a.anyMillis {
		a.id.Millis = max(uint64(c.Store.Now()), last.Millis)
	}
	if a.anySequence && a.id.Millis == last.Millis && (a.anyMillis || last.Sequence < math.MaxUint64) {
		a.id = last.Next()
	}
	switch {
	case last == stream.MaxID:
		return c.Fail("ERR The stream has exhausted the last possible ID, unable to add more items")
	case !last.Before(a.id):
		return c.Fail("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	return true
}

func xadd(c *command.Context) {
	var a addition
	if !a.parse(c) {
		return
	}
	s, ok := open(c, c.Key(), keyspace.ForWriting)
	switch {
	case !ok:
		return
	case s == nil && a.onlyStored:
		c.Reply.Null()
		return
	case s == nil:
		s = keyspace.NewStream(stream.New())
	}
	if !a.chooseID(c, s.LastID) {
		return
	}
	if stream.Size(a.fields) > stream.MaxEntryBytes {
		c.Fail("ERR Elements are too large to be stored")
		return
	}
	s.Add(a.id, a.fields)
	removed := a.trim.apply(s.Stream)
	c.CountStored(0, removed)
	trimmed := removed > 0

	id := a.id.Append(c.Scratch())
	effect := c.Effect(wordXAdd, c.Key())
	if trimmed {
		effect = append(effect, wordMaxLen, c.Decimal(int64(s.Len())))
	}
	effect = append(append(effect, id), a.fields...)
	c.DB().CommitEntries(c.Key(), s, "xadd", effect)
	clear(effect) // or the context would keep the input alive
	if trimmed {
		c.DB().CommitEntries(c.Key(), s, "xtrim", nil)
	}
	c.Reply.Bulk(id)
}

func xtrim(c *command.Context) {
	var trim trimOptions
	for rest := c.Args[2:]; len(rest) > 0; {
		words, ok := trim.parse(c, rest)
		if !ok || words == 0 && !c.Fail(command.ErrSyntax) {
			return
		}
		rest = rest[words:]
	}
	if !trim.finish(c, true) {
		return
	}
	s, ok := open(c, c.Key(), keyspace.ForWriting)
	if !ok {
		return
	}
	removed := 0
	if s != nil {
		removed = trim.apply(s.Stream)
	}
	if removed > 0 {
		c.DB().CommitEntries(c.Key(), s, "xtrim", c.Effect(wordXTrim, c.Key(), wordMaxLen, c.Decimal(int64(s.Len()))))
	}
	c.Reply.Count(removed)
}

func xdel(c *command.Context) {
	s, ok := open(c, c.Key(), keyspace.ForWriting)
	if !ok || s != nil && !checkIDs(c, c.Args[2:]) {
		return
	}
	removed := 0
	for _, arg := range c.Args[2:] {
		if id, _ := scanID(arg, 0); s != nil && s.Delete(id) {
			removed++
		}
	}
	if removed > 0 {
		c.DB().CommitEntries(c.Key(), s, "xdel", c.Args)
	}
	c.Reply.Count(removed)
}

// counters is the arguments of XSETID.
type counters struct {
	last, maxDeleted stream.ID
	added            int64 // or stream.Unknown
}

func parseCounters(c *command.Context) (n counters, ok bool) {
	n.added = stream.Unknown
	n.last, ok = parseID(c, c.Args[2])
	for rest := c.Args[3:]; ok && len(rest) > 0; rest = rest[2:] {
		switch {
		case len(rest) > 1 && command.Is(rest[0], "entriesadded"):
			n.added, ok = parseAtLeast(c, rest[1], 0, "ERR entries_added must be positive")
		case len(rest) > 1 && command.Is(rest[0], "maxdeletedid"):
			if n.maxDeleted, ok = parseID(c, rest[1]); ok && n.last.Before(n.maxDeleted) {
				return n, c.Fail("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return n, c.Fail(command.ErrSyntax)
		}
	}
	return n, ok
}

func xsetid(c *command.Context) {
	n, ok := parseCounters(c)
	if !ok {
		return
	}
	s, ok := open(c, c.Key(), keyspace.ForWriting)
	if !ok || s == nil && !c.Fail(errNoKey) {
		return
	}
	switch newest, _ := s.Last(); {
	// Redis 7.0 may have accepted and logged such an ID.
	case n.last.Before(s.MaxDeletedID) && !c.Store.Loading():
		c.Fail("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case n.last.Before(newest.ID):
		c.Fail("ERR The ID specified in XSETID is smaller than the target stream top item")
	case n.added != stream.Unknown && n.added < int64(s.Len()):
		c.Fail("ERR The entries_added specified in XSETID is smaller than the target stream length")
	default:
		if s.LastID = n.last; n.added != stream.Unknown {
			s.Added = n.added
		}
		if !n.maxDeleted.IsZero() {
			s.MaxDeletedID = n.maxDeleted
		}
		c.DB().CommitState(c.Key(), s, "xsetid", c.Args)
		c.Reply.OK()
	}
}
