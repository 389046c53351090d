package keys

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/bitmap"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var bitFieldCommands = []command.Spec{
	command.Define("bitfield", bitField(true), -2, grows, command.OneKey.For(bitFieldNeeds), "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]", "Reads and writes integers of any width within a string."),
	command.Define("bitfield_ro", bitField(false), -2, reads|fast, command.OneKey, "key [GET type offset ...]", "Reads integers of any width within a string."),
}

// bitFieldNeeds asks for writing unless the call is made of GET and OVERFLOW alone.
func bitFieldNeeds(args [][]byte, _ int) acl.Access {
	for rest := args[2:]; len(rest) > 0; {
		switch {
		case command.Is(rest[0], "get") && len(rest) > 2:
			rest = rest[3:]
		case command.Is(rest[0], "overflow") && len(rest) > 1:
			rest = rest[2:]
		default:
			return acl.FullAccess
		}
	}
	return acl.ReadAccess
}

type fieldVerb uint8

const (
	fieldGet fieldVerb = iota
	fieldSet
	fieldIncrement
)

// fieldStep is one GET, SET or INCRBY.
type fieldStep struct {
	bitmap.Field
	operand  int64
	verb     fieldVerb
	overflow bitmap.Overflow
}

func parseField(c *command.Context, kind, offset []byte) (f bitmap.Field, ok bool) {
	digits, unsigned := bytes.CutPrefix(kind, []byte("u"))
	if !unsigned {
		digits, f.Signed = bytes.CutPrefix(kind, []byte("i"))
	}
	width, ok := resp.ParseInt(digits)
	if !ok || width < 1 || width > 64 || !f.Signed && (!unsigned || width == 64) {
		return f, c.Fail("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	f.Width = int(width)
	if index, inFields := bytes.CutPrefix(offset, []byte("#")); inFields {
		f.Offset, ok = parseBitOffset(c, index, width)
	} else {
		f.Offset, ok = parseBitOffset(c, offset, 1)
	}
	return f, ok
}

func parseOverflow(c *command.Context, arg []byte) (bitmap.Overflow, bool) {
	for overflow, name := range [...]string{bitmap.Wrap: "wrap", bitmap.Saturate: "sat", bitmap.Fail: "fail"} {
		if command.Is(arg, name) {
			return bitmap.Overflow(overflow), true
		}
	}
	return 0, c.Fail("ERR Invalid OVERFLOW type specified")
}

// parseFieldSteps also returns the bytes that a string needs for the writes, which is 0 if there are none.
func parseFieldSteps(c *command.Context) (steps []fieldStep, size int, ok bool) {
	var step fieldStep
	for args := c.Args[2:]; len(args) > 0; {
		switch word := args[0]; {
		case command.Is(word, "overflow") && len(args) > 1:
			if step.overflow, ok = parseOverflow(c, args[1]); !ok {
				return nil, 0, false
			}
			args = args[2:]
			continue
		case command.Is(word, "get") && len(args) > 2:
			step.verb = fieldGet
		case command.Is(word, "set") && len(args) > 3:
			step.verb = fieldSet
		case command.Is(word, "incrby") && len(args) > 3:
			step.verb = fieldIncrement
		default:
			return nil, 0, c.Fail(command.ErrSyntax)
		}
		step.Field, ok = parseField(c, args[1], args[2])
		if args = args[3:]; ok && step.verb != fieldGet {
			step.operand, ok = c.Integer(args[0])
			args, size = args[1:], max(size, int(bitmap.Bytes(step.End())))
		}
		if !ok {
			return nil, 0, false
		}
		steps = append(steps, step)
	}
	return steps, size, true
}

// run replies with the step's result, and reports whether it changed the string.
func (s fieldStep) run(c *command.Context, text []byte) (changed bool) {
	old := s.Get(text)
	stored, answer, ok := old, old, true
	switch s.verb {
	case fieldSet:
		stored, ok = s.Fit(s.operand, s.overflow)
	case fieldIncrement:
		stored, ok = s.Sum(old, s.operand, s.overflow)
		answer = stored
	}
	if !ok {
		c.Reply.Null()
		return false
	}
	if stored != old {
		s.Put(text, stored)
	}
	c.Reply.Int(answer)
	return stored != old
}

func bitField(mayWrite bool) command.Handler {
	return func(c *command.Context) {
		steps, size, ok := parseFieldSteps(c)
		if !ok || size > 0 && !mayWrite && !c.Fail("ERR BITFIELD_RO only supports the GET subcommand") {
			return
		}
		access := keyspace.ForReading
		if size > 0 {
			access = keyspace.ForWriting
		}
		text, _, ok := readText(c, access)
		if !ok {
			return
		}
		// As in Redis, the string grows even for a write that then fails.
		changed := size > len(text)
		if size > 0 {
			text = c.DB().EditString(c.Key(), size)
		}
		c.Reply.Array(len(steps))
		for _, step := range steps {
			changed = step.run(c, text) || changed
		}
		if changed {
			c.DB().Announce(c.Key(), eventSetBit, c.Args)
		}
	}
}
