package streams

import (
	"bytes"
	"math"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const errID = "ERR Invalid stream ID specified as stream command argument"

// maxIDArgument is the size of the longest ID that Redis reads, with any padding.
const maxIDArgument = 127

// scanID reads "millis-sequence", or "millis" alone, which gets the given sequence.
func scanID(arg []byte, sequence uint64) (id stream.ID, ok bool) {
	if len(arg) > maxIDArgument {
		return id, false
	}
	first, second, both := bytes.Cut(arg, []byte("-"))
	id.Sequence = sequence
	if id.Millis, ok = scanUnsigned(first); ok && both {
		id.Sequence, ok = scanUnsigned(second)
	}
	return id, ok
}

// scanUnsigned allows leading space, a plus sign and zeros, as Redis does in an ID.
func scanUnsigned(text []byte) (uint64, bool) {
	if n, ok := resp.ParseInt(text); ok {
		return uint64(n), n >= 0
	}
	digits := bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	n, err := strconv.ParseUint(string(digits), 10, 64)
	return n, err == nil
}

func parseID(c *command.Context, arg []byte) (stream.ID, bool) {
	id, ok := scanID(arg, 0)
	return id, ok || c.Fail(errID)
}

// checkIDs lets a command refuse a bad ID before it acts on any.
func checkIDs(c *command.Context, args [][]byte) bool {
	for _, arg := range args {
		if _, ok := parseID(c, arg); !ok {
			return false
		}
	}
	return true
}

// parseBound reads an ID, or "-" or "+" for the least or the greatest.
func parseBound(c *command.Context, arg []byte, sequence uint64) (stream.ID, bool) {
	switch string(arg) {
	case "-":
		return stream.ID{}, true
	case "+":
		return stream.MaxID, true
	}
	id, ok := scanID(arg, sequence)
	return id, ok || c.Fail(errID)
}

// parseEdge reads a bound, or an ID after "(", which excludes it.
func parseEdge(c *command.Context, arg []byte, sequence uint64) (id stream.ID, excluded, ok bool) {
	if arg, excluded = bytes.CutPrefix(arg, []byte("(")); excluded {
		id, ok = scanID(arg, sequence)
		return id, true, ok || c.Fail(errID)
	}
	id, ok = parseBound(c, arg, sequence)
	return id, false, ok
}

func parseStart(c *command.Context, arg []byte) (stream.ID, bool) {
	id, excluded, ok := parseEdge(c, arg, 0)
	if !ok || !excluded {
		return id, ok
	}
	return id.Next(), id != stream.MaxID || c.Fail("ERR invalid start ID for the interval")
}

func parseSpan(c *command.Context, start, end []byte) (span stream.Span, ok bool) {
	if span.First, ok = parseStart(c, start); !ok {
		return span, false
	}
	last, excluded, ok := parseEdge(c, end, math.MaxUint64)
	if span.Last = last; !ok || !excluded {
		return span, ok
	}
	span.Last = last.Previous()
	return span, !last.IsZero() || c.Fail("ERR invalid end ID for the interval")
}

// parseAtLeast reads an integer, and gives an error of its own for one that is too small.
func parseAtLeast(c *command.Context, arg []byte, least int64, tooSmall string) (int64, bool) {
	n, ok := c.Integer(arg)
	return n, ok && (n >= least || c.Fail(tooSmall))
}

// parseCount reads the most to return. A negative one counts as 0.
func parseCount(c *command.Context, arg []byte) (int, bool) {
	n, ok := c.Integer(arg)
	return asCount(n), ok
}

func asCount(n int64) int { return int(min(max(n, 0), math.MaxInt)) }

// orAll is for a count in which 0 means no limit.
func orAll(count int) int {
	if count == 0 {
		return math.MaxInt
	}
	return count
}
