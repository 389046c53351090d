package keys

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var listPopCommands = []command.Spec{
	command.Define("lpop", pop(&left), -2, writes|fast, command.OneKey, "key [count]", "Takes items from the head of a list."),
	command.Define("rpop", pop(&right), -2, writes|fast, command.OneKey, "key [count]", "Takes items from the tail of a list."),
	command.Define("blpop", blockingPop(&left), -3, writes|blocks, keysBeforeTimeout, "key [key ...] timeout", "Takes the head of the first list that has one, or waits for one."),
	command.Define("brpop", blockingPop(&right), -3, writes|blocks, keysBeforeTimeout, "key [key ...] timeout", "Takes the tail of the first list that has one, or waits for one."),
	command.Define("lmpop", lmpop(false), -4, writes, command.NoKeys.And(command.CountedAt(1)), "numkeys key [key ...] LEFT|RIGHT [COUNT count]", "Takes items from the first list that has any."),
	command.Define("blmpop", lmpop(true), -5, writes|blocks, command.NoKeys.And(command.CountedAt(2)), "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]", "Is LMPOP that waits for an item."),
	command.Define("lmove", lmove, 5, grows, command.TwoKeys.For(command.Moving), "source destination LEFT|RIGHT LEFT|RIGHT", "Moves an item from an end of one list to an end of another."),
	command.Define("blmove", lmove, 6, grows|blocks, command.TwoKeys.For(command.Moving), "source destination LEFT|RIGHT LEFT|RIGHT timeout", "Is LMOVE that waits for an item."),
	command.Define("rpoplpush", rpopLPush, 3, grows, command.TwoKeys.For(command.Moving), "source destination", "Moves the tail of one list to the head of another."),
	command.Define("brpoplpush", rpopLPush, 4, grows|blocks, command.TwoKeys.For(command.Moving), "source destination timeout", "Is RPOPLPUSH that waits for an item."),
}

// side is an end of a list, with its events and the words of its effects.
type side struct {
	end              keyspace.End
	popped, pushed   string
	word, popCommand []byte
}

var (
	left      = side{keyspace.Head, "lpop", "lpush", []byte("LEFT"), []byte("LPOP")}
	right     = side{keyspace.Tail, "rpop", "rpush", []byte("RIGHT"), []byte("RPOP")}
	wordLMove = []byte("LMOVE")
)

func sideOf(isRight bool) *side {
	if isRight {
		return &right
	}
	return &left
}

// take replies with n items, which the list has, and removes them.
func (s *side) take(c *command.Context, key []byte, list *keyspace.List, n int, effect [][]byte) {
	for range n {
		c.Reply.Bulk(list.Pop(s.end))
	}
	c.DB().Commit(key, list, keyspace.Event{Class: keyspace.Lists, Name: s.popped}, effect)
}

func pop(from *side) command.Handler {
	return func(c *command.Context) {
		if len(c.Args) > 3 {
			c.Fail(command.ErrArity(from.popped))
			return
		}
		count, counted, ok := parsePopCount(c)
		if !ok {
			return
		}
		list, ok := open[keyspace.List](c, keyspace.ForWriting)
		if !ok {
			return
		}
		n := int(min(count, int64(list.Len())))
		switch {
		case list.Len() == 0 && counted:
			c.Reply.NullArray()
		case list.Len() == 0:
			c.Reply.Null()
		case counted:
			c.Reply.Array(n)
		}
		if n > 0 {
			from.take(c, c.Key(), list, n, c.Args)
		}
	}
}

func blockingPop(from *side) command.Handler {
	return func(c *command.Context) {
		source, ok := parseBlockingPop(c)
		if !ok {
			return
		}
		if key, list := firstFilled[keyspace.List](c, source, keyspace.TypeList, c.Reply.NullArray); list != nil {
			c.Reply.Array(2)
			c.Reply.Bulk(key)
			from.take(c, key, list, 1, c.Effect(from.popCommand, key))
		}
	}
}

func lmpop(waits bool) command.Handler {
	return func(c *command.Context) {
		p, ok := parseMultiPop(c, waits, "left", "right")
		if !ok {
			return
		}
		if key, list := firstFilled[keyspace.List](c, p.popSource, keyspace.TypeList, c.Reply.NullArray); list != nil {
			from, n := sideOf(p.fromLast), min(p.count, int64(list.Len()))
			c.Reply.Array(2)
			c.Reply.Bulk(key)
			c.Reply.Array(int(n))
			from.take(c, key, list, int(n), c.Effect(from.popCommand, key, c.Decimal(n)))
		}
	}
}

func lmove(c *command.Context) {
	fromRight, ok := either(c, c.Args[3], "left", "right")
	if !ok {
		return
	}
	if toRight, ok := either(c, c.Args[4], "left", "right"); ok {
		moveItem(c, sideOf(fromRight), sideOf(toRight), c.Args[5:])
	}
}

func rpopLPush(c *command.Context) { moveItem(c, &right, &left, c.Args[3:]) }

// moveItem waits for an item if the rest of the arguments is a timeout.
func moveItem(c *command.Context, from, to *side, rest [][]byte) {
	s := popSource{keys: c.Args[1:2]}
	if len(rest) > 0 && !s.parseTimeout(c, rest[0]) {
		return
	}
	key, source := firstFilled[keyspace.List](c, s, keyspace.TypeList, c.Reply.Null)
	if source == nil {
		return
	}
	target, ok := openKey[keyspace.List](c, c.Args[2], keyspace.ForWriting)
	if !ok {
		return
	}
	item := source.Pop(from.end)
	if target == source {
		item = bytes.Clone(item)
	}
	target.Push(to.end, item)
	c.Reply.Bulk(item)
	c.DB().Commit(c.Args[2], target, keyspace.Event{Class: keyspace.Lists, Name: to.pushed}, c.Effect(wordLMove, key, c.Args[2], from.word, to.word))
	c.DB().Commit(key, source, keyspace.Event{Class: keyspace.Lists, Name: from.popped}, nil)
}
