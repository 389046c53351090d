package streams

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var claimCommands = []command.Spec{
	command.Define("xclaim", xclaim, -6, writes|fast, command.OneKey.For(command.Writing),
		"key group consumer min-idle id [id ...] [IDLE milliseconds] [TIME unix-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
		"Gives a consumer those of the named pending entries that have been idle long enough."),
	command.Define("xautoclaim", xautoclaim, -6, writes|fast, command.OneKey.For(command.Writing),
		"key group consumer min-idle start [COUNT count] [JUSTID]",
		"Gives a consumer the next pending entries that have been idle long enough, and returns a cursor."),
}

// claim is one XCLAIM or XAUTOCLAIM.
type claim struct {
	member
	minIdle    int64
	time       int64
	retryCount int64 // negative unless it is given
	force      bool
	justID     bool
	lastID     stream.ID

	claimed, gone []stream.ID
}

func newClaim(c *command.Context) claim {
	return claim{member: member{c: c, key: c.Key(), groupName: c.Args[2], name: c.Args[3]}, time: c.Store.Now(), retryCount: -1}
}

func (cl *claim) openGroup() (ok bool) {
	if cl.stream, ok = open(cl.c, cl.key, keyspace.ForWriting); cl.stream != nil {
		cl.group = cl.stream.EditGroup(cl.groupName)
	}
	return ok && (cl.group != nil || cl.c.Fail(errNoKeyOrGroup(cl.key, cl.groupName)))
}

func parseClaimInteger(c *command.Context, arg []byte, what, name string) (int64, bool) {
	n, ok := resp.ParseInt(arg)
	return n, ok || c.Failf("ERR Invalid %s argument for %s", what, name)
}

func (cl *claim) parseOptions(rest [][]byte) bool {
	c, now, ok := cl.c, cl.c.Store.Now(), true
	for ; ok && len(rest) > 0; rest = rest[1:] {
		// takes also moves on to the option's value.
		takes := func(word string) bool {
			if len(rest) < 2 || !command.Is(rest[0], word) {
				return false
			}
			rest = rest[1:]
			return true
		}
		switch {
		case command.Is(rest[0], "force"):
			cl.force = true
		case command.Is(rest[0], "justid"):
			cl.justID = true
		case takes("idle"):
			cl.time, ok = parseClaimInteger(c, rest[0], "IDLE option", "XCLAIM")
			cl.time = now - cl.time
		case takes("time"):
			cl.time, ok = parseClaimInteger(c, rest[0], "TIME option", "XCLAIM")
		case takes("retrycount"):
			cl.retryCount, ok = parseClaimInteger(c, rest[0], "RETRYCOUNT option", "XCLAIM")
		case takes("lastid"):
			cl.lastID, ok = parseID(c, rest[0])
		default:
			ok = c.Failf("ERR Unrecognized XCLAIM option '%s'", quote(rest[0]))
		}
	}
	// A client's clock may be ahead of the node's. A log's times hold whatever the clock says.
	if cl.time < 0 || cl.time > now && !c.Store.Loading() {
		cl.time = now
	}
	return ok
}

// try claims one entry if it may, and drops it from the pending ones if the stream no longer has it.
func (cl *claim) try(id stream.ID) {
	if _, exists := cl.stream.Find(id); !exists {
		if cl.forget(id) {
			cl.gone = append(cl.gone, id)
		}
		return
	}
	now := cl.c.Store.Now()
	p, pending := cl.group.FindPending(id)
	switch {
	case !pending && cl.force:
		p.Deliveries = 1
	case !pending || !isIdle(p, now, cl.minIdle):
		return
	}
	if cl.retryCount >= 0 {
		p.Deliveries = cl.retryCount
	} else if !cl.justID {
		p.Deliveries = oneMore(p.Deliveries)
	}
	cl.assign(id, cl.time, p.Deliveries)
	cl.claimed, cl.consumer.Active = append(cl.claimed, id), now
}

func (cl *claim) replyClaimed() {
	if cl.justID {
		replyIDs(cl.c, cl.claimed)
		return
	}
	cl.c.Reply.Array(len(cl.claimed))
	for _, id := range cl.claimed {
		if entry, _ := cl.stream.Find(id); !cl.c.Reply.Discarding() {
			replyEntry(cl.c, &entry)
		}
	}
}

func xclaim(c *command.Context) {
	cl := newClaim(c)
	c.DB().Lookup(cl.key, keyspace.ForReading)
	ok := cl.openGroup()
	if !ok {
		return
	}
	if cl.minIdle, ok = parseClaimInteger(c, c.Args[4], "min-idle-time", "XCLAIM"); !ok {
		return
	}
	rest := c.Args[5:]
	ids := make([]stream.ID, 0, 8)
	for ; len(rest) > 0; rest = rest[1:] {
		id, isID := scanID(rest[0], 0)
		if !isID {
			break
		}
		ids = append(ids, id)
	}
	if !cl.parseOptions(rest) {
		return
	}
	if cl.join(); cl.group.LastID.Before(cl.lastID) {
		cl.group.LastID = cl.lastID
		cl.logPosition()
	}
	for _, id := range ids {
		cl.try(id)
	}
	cl.flush()
	cl.replyClaimed()
}

const (
	defaultAutoClaims = 100
	// attemptsPerClaim bounds how many pending entries XAUTOCLAIM looks at.
	attemptsPerClaim = 10
	// maxAutoClaims is the greatest COUNT that Redis takes.
	maxAutoClaims = math.MaxInt64 / 16
)

func (cl *claim) parseAuto() (start stream.ID, limit int64, ok bool) {
	c := cl.c
	if cl.minIdle, ok = parseClaimInteger(c, c.Args[4], "min-idle-time", "XAUTOCLAIM"); ok {
		start, ok = parseStart(c, c.Args[5])
	}
	limit = defaultAutoClaims
	for rest := c.Args[6:]; ok && len(rest) > 0; rest = rest[1:] {
		switch {
		case len(rest) > 1 && command.Is(rest[0], "count"):
			rest = rest[1:]
			limit, ok = resp.ParseInt(rest[0])
			ok = ok && 0 < limit && limit <= maxAutoClaims || c.Fail("ERR COUNT must be > 0")
		case command.Is(rest[0], "justid"):
			cl.justID = true
		default:
			ok = c.Fail(command.ErrSyntax)
		}
	}
	return start, limit, ok
}

func xautoclaim(c *command.Context) {
	cl := newClaim(c)
	c.DB().Lookup(cl.key, keyspace.ForReading) // Redis counts the read before it checks the arguments
	start, limit, ok := cl.parseAuto()
	if !ok || !cl.openGroup() {
		return
	}
	cl.join()
	next, more := cl.group.FirstPending(stream.Span{First: start, Last: stream.MaxID}, nil)
	for attempts := attemptsPerClaim * limit; more && attempts > 0 && int64(len(cl.claimed)+len(cl.gone)) < limit; attempts-- {
		cl.try(next.ID)
		next, more = cl.group.FirstPending(stream.After(next.ID), nil)
	}
	cl.flush()
	c.Reply.Array(3)
	replyID(c, next.ID)
	cl.replyClaimed()
	replyIDs(c, cl.gone)
}
