package command

import (
	"iter"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// Keys locates the keys among a command's arguments: those in fixed places, and
// then those that Find finds.
type Keys struct {
	// First is 0 where no key has a fixed place, and a negative Last counts from the end.
	First, Last, Step int
	// Find is nil unless the place of some keys depends on the arguments.
	Find Finder
	// Optional means that a call need not name a key, as with EVAL.
	Optional bool
	// Needs may be left nil: a command that only reads then needs Reading, and any other full access.
	Needs Needs
}

// Finder returns the keys of a call that fits the command's arity, as a part of args.
// It reports false if the arguments are too wrong to tell.
type Finder func(args [][]byte) (keys [][]byte, ok bool)

// The usual places of keys.
var (
	NoKeys    = Keys{}
	OneKey    = Keys{First: 1, Last: 1, Step: 1}
	TwoKeys   = Keys{First: 1, Last: 2, Step: 1}
	AllKeys   = Keys{First: 1, Last: -1, Step: 1}
	KeyValues = Keys{First: 1, Last: -1, Step: 2}
)

// And adds the keys that a function finds: ZUNIONSTORE has OneKey.And(CountedAt(2)).
func (k Keys) And(find Finder) Keys {
	k.Find = find
	return k
}

// For says what access the keys need.
func (k Keys) For(needs Needs) Keys {
	k.Needs = needs
	return k
}

// CountedAt finds the keys that follow their number, which is args[index].
func CountedAt(index int) Finder {
	return func(args [][]byte) ([][]byte, bool) {
		rest := args[index+1:]
		n, ok := resp.ParseInt(args[index])
		if !ok || n < 1 || n > int64(len(rest)) {
			return nil, false
		}
		return rest[:n], true
	}
}

// Any reports whether the command can name keys.
func (k Keys) Any() bool { return k.First > 0 || k.Find != nil }

// Valid reports whether the keys can be told in a call that fits the command's arity.
func (k Keys) Valid(args [][]byte) bool {
	if k.Find == nil || k.Optional {
		return true
	}
	_, ok := k.Find(args)
	return ok
}

// In yields the keys of a call that fits the command's arity.
func (k Keys) In(args [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		last := k.Last
		if last < 0 {
			last += len(args)
		}
		for i := k.First; i > 0 && i <= last; i += k.Step {
			if !yield(args[i]) {
				return
			}
		}
		if k.Find == nil {
			return
		}
		found, _ := k.Find(args)
		for _, key := range found {
			if !yield(key) {
				return
			}
		}
	}
}
