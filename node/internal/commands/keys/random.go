package keys

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// maxRepeats bounds a sample with repeats, the one reply whose size follows from
// a number alone. It would otherwise hold the lock until the output limit is met.
const maxRepeats = 10_000_000

// indexed is a collection whose elements have positions.
type indexed interface {
	keyspace.Collection
	At(position int) keyspace.Element
}

// randomElements makes SRANDMEMBER, HRANDFIELD and ZRANDMEMBER. With the option, each name is followed by its detail.
func randomElements[C any, P interface {
	*C
	indexed
}](option string, detail func(*command.Context, keyspace.Element)) command.Handler {
	return func(c *command.Context) {
		count, ok := parseSampleSize(c, option)
		if !ok {
			return
		}
		switch collection, ok := open[C, P](c, keyspace.ForReading); {
		case !ok:
		case len(c.Args) == 2 && collection.Len() == 0:
			c.Reply.Null()
		case len(c.Args) == 2:
			c.Reply.BulkString(collection.At(rand.IntN(collection.Len())).Name)
		case count < -maxRepeats && collection.Len() > 0:
			c.Failf("ERR value is out of range, a negative count may ask for %d elements at most", maxRepeats)
		case len(c.Args) == 3:
			replySample(c, collection, count, nil)
		default:
			replySample(c, collection, count, detail)
		}
	}
}

func parseSampleSize(c *command.Context, option string) (count int64, ok bool) {
	switch {
	case len(c.Args) == 2:
		return 1, true
	case len(c.Args) > 3 && option == "":
		return 0, c.Fail(command.ErrSyntax)
	}
	switch count, ok = integerBetween(c, c.Args[2], -math.MaxInt64, math.MaxInt64); {
	case !ok || len(c.Args) == 3:
		return count, ok
	case len(c.Args) > 4 || !command.Is(c.Args[3], option):
		return 0, c.Fail(command.ErrSyntax)
	}
	return count, max(count, -count) <= math.MaxInt64/2 || c.Fail("ERR value is out of range")
}

func replySample(c *command.Context, from indexed, count int64, detail func(*command.Context, keyspace.Element)) {
	n, elements := from.Len(), from.Elements()
	switch {
	case count < 0 && n > 0:
		n, elements = int(-count), withRepeats(from, int(-count))
	case count >= 0 && count < int64(n):
		n, elements = int(count), withoutRepeats(from, int(count))
	}
	paired := detail != nil && c.Reply.Version() == resp.RESP3
	if detail != nil && !paired {
		n *= 2
	}
	c.Reply.Array(n)
	for element := range elements {
		if c.Reply.Discarding() {
			return
		}
		if paired {
			c.Reply.Array(2)
		}
		if c.Reply.BulkString(element.Name); detail != nil {
			detail(c, element)
		}
	}
}

func withRepeats(from indexed, n int) iter.Seq[keyspace.Element] {
	at, length := from.At, from.Len()
	if n > length { // a small collection finds a position by walking to it
		all := slices.Collect(from.Elements())
		at = func(i int) keyspace.Element { return all[i] }
	}
	return func(yield func(keyspace.Element) bool) {
		for range n {
			if !yield(at(rand.IntN(length))) {
				return
			}
		}
	}
}

// withoutRepeats runs the first n steps of a shuffle, and records only the positions
// that moved, so its cost follows n alone.
func withoutRepeats(from indexed, n int) iter.Seq[keyspace.Element] {
	return func(yield func(keyspace.Element) bool) {
		offsets := make(map[int]int, n) // from a position to the one whose element it now holds
		for i := range n {
			pick := i + rand.IntN(from.Len()-i)
			if !yield(from.At(pick + offsets[pick])) {
				return
			}
			offsets[pick] = i + offsets[i] - pick
		}
	}
}
