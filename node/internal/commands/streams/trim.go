package streams

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// defaultTrimLimit bounds the work of a trim with "~", as in Redis.
const defaultTrimLimit = 100 * stream.BlockEntries

// trimOptions is the options that XADD and XTRIM share.
type trimOptions struct {
	stream.Trim
	given, limited bool
}

// parse reads the option at the start of args, and returns how many words it has: 0 if there is none.
func (t *trimOptions) parse(c *command.Context, args [][]byte) (words int, ok bool) {
	if len(args) < 2 {
		return 0, true
	}
	byLength := command.Is(args[0], "maxlen")
	switch {
	case command.Is(args[0], "limit"):
		t.limited = true
		t.Limit, ok = parseAtLeast(c, args[1], 0, "ERR The LIMIT argument must be >= 0.")
		return 2, ok
	case !byLength && !command.Is(args[0], "minid"):
		return 0, true
	case t.given:
		return 0, c.Fail("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.given, t.MaxLen, words = true, math.MaxInt64, 2
	if mark := string(args[1]); len(args) > 2 && (mark == "~" || mark == "=") {
		t.WholeBlocks, words = mark == "~", 3
	}
	if byLength {
		t.MaxLen, ok = parseAtLeast(c, args[words-1], 0, "ERR The MAXLEN argument must be >= 0.")
	} else {
		t.MinID, ok = parseID(c, args[words-1])
	}
	return words, ok
}

// finish checks the options together.
func (t *trimOptions) finish(c *command.Context, required bool) bool {
	switch {
	case t.Limit != 0 && !t.given:
		return c.Fail("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case required && !t.given:
		return c.Fail("ERR syntax error, XTRIM must be called with a trimming strategy")
	case c.Store.Loading():
		t.Limit = 0 // Redis logs an exact trim with the LIMIT of the approximate one that it stands for
	case t.limited && !t.WholeBlocks:
		return c.Fail("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case !t.limited && t.WholeBlocks:
		t.Limit = defaultTrimLimit
	}
	return true
}

func (t *trimOptions) apply(s *stream.Stream) (removed int) {
	if !t.given {
		return 0
	}
	return s.Trim(t.Trim)
}
