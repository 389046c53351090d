package keys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/hyperloglog"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var hyperLogLogCommands = []command.Spec{
	command.Define("pfadd", pfAdd, -2, grows|fast, command.OneKey.For(command.Writing), "key [element ...]", "Counts elements in a HyperLogLog."),
	command.Define("pfcount", pfCount, -2, reads|command.Caches, command.AllKeys, "key [key ...]", "Estimates how many distinct elements some HyperLogLogs have seen together."),
	command.Define("pfmerge", pfMerge, -2, grows, command.AllKeys.For(command.Needing(acl.FullAccess, acl.ReadAccess)), "destination [key ...]", "Makes a HyperLogLog count all that others have seen."),
}

const errCorruptSketch = "INVALIDOBJ Corrupted HLL object detected"

var eventPFAdd = keyspace.Event{Class: keyspace.Strings, Name: "pfadd"}

// readSketch returns nil for a missing key.
func readSketch(c *command.Context, key []byte, access keyspace.Access) (hyperloglog.Sketch, bool) {
	text, found, ok := readTextOf(c, key, access)
	if !found || !ok {
		return nil, ok
	}
	return text, hyperloglog.Sketch(text).Valid() || c.Fail("WRONGTYPE Key is not a valid HyperLogLog string value.")
}

// editSketch changes the sketch that the first key holds, or a new one if that is nil. A dense
// one is changed where it lies. A sparse one is short, and a copy leaves it whole after an error.
func editSketch(c *command.Context, sketch hyperloglog.Sketch, edit func(*hyperloglog.Sketch) (changed bool, err error)) (changed, ok bool) {
	missing := sketch == nil
	inPlace := !missing && sketch.Dense()
	switch {
	case missing:
		sketch = hyperloglog.New()
		sketch.Invalidate()
	case inPlace:
		sketch = c.DB().EditString(c.Key(), 0)
	default:
		sketch = slices.Clone(sketch)
	}
	changed, err := edit(&sketch)
	if err != nil {
		return false, c.Fail(errCorruptSketch)
	}
	if !changed && !missing {
		return false, true
	}
	if !inPlace {
		c.DB().SetString(c.Key(), sketch, keyspace.KeepDeadline)
	}
	c.DB().Announce(c.Key(), eventPFAdd, c.Args)
	return true, true
}

func pfAdd(c *command.Context) {
	sketch, ok := readSketch(c, c.Key(), keyspace.ForWriting)
	if !ok {
		return
	}
	changed, ok := editSketch(c, sketch, func(sketch *hyperloglog.Sketch) (changed bool, err error) {
		for _, element := range c.Args[2:] {
			raised, err := sketch.Add(element)
			if err != nil {
				return false, err
			}
			changed = changed || raised
		}
		return changed, nil
	})
	if ok {
		c.Reply.Flag(changed)
	}
}

// unite includes the sketches of all the keys, and returns that of the first.
func unite(c *command.Context, union *hyperloglog.Union) (first hyperloglog.Sketch, ok bool) {
	for i, key := range c.Args[1:] {
		sketch, ok := readSketch(c, key, keyspace.ForReading)
		if !ok || sketch != nil && union.Include(sketch) != nil && !c.Fail(errCorruptSketch) {
			return nil, false
		}
		if i == 0 {
			first = sketch
		}
	}
	return first, true
}

func pfCount(c *command.Context) {
	if len(c.Args) == 2 {
		countOne(c)
		return
	}
	var union hyperloglog.Union
	if _, ok := unite(c, &union); ok {
		c.Reply.Int(union.Count())
	}
}

func countOne(c *command.Context) {
	sketch, ok := readSketch(c, c.Key(), keyspace.ForReading)
	if !ok {
		return
	}
	count, fresh := int64(0), true
	if sketch != nil {
		count, fresh = sketch.Cached()
	}
	if !fresh {
		var union hyperloglog.Union
		if union.Include(sketch) != nil {
			c.Fail(errCorruptSketch)
			return
		}
		count = union.Count()
	}
	// The stored count is part of the string, so storing it is a write, though one without an event.
	if !fresh && (c.State == nil || c.State.WriteRefusal() == nil) {
		hyperloglog.Sketch(c.DB().EditString(c.Key(), 0)).Cache(count)
		c.DB().Announce(c.Key(), keyspace.Event{}, c.Args)
	}
	c.Reply.Int(count)
}

func pfMerge(c *command.Context) {
	var union hyperloglog.Union
	target, ok := unite(c, &union)
	if ok {
		_, ok = editSketch(c, target, func(sketch *hyperloglog.Sketch) (bool, error) { return true, sketch.Absorb(&union) })
	}
	if ok {
		c.Reply.OK()
	}
}
