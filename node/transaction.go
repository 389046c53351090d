package node

import (
	"sync"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// keptTransactionBytes is the largest transaction whose memory is kept for reuse.
const keptTransactionBytes = 16 << 10

// transaction is the commands queued since MULTI. Their arguments are packed
// into one buffer, so that queueing allocates nothing once it has been used.
type transaction struct {
	commands []queuedCommand
	bytes    []byte
	ends     []int // of each argument in bytes
	args     [][]byte
	flags    command.Flags // of all its commands
	spoiled  bool          // a command was refused
}

type queuedCommand struct {
	entry *commandEntry
	args  int
}

var transactionPool = sync.Pool{New: func() any { return new(transaction) }}

func (t *transaction) add(e *commandEntry, args [][]byte) {
	if t.spoiled {
		return // it can never run
	}
	t.commands, t.flags = append(t.commands, queuedCommand{e, len(args)}), t.flags|e.Flags
	for _, arg := range args {
		t.bytes = append(t.bytes, arg...)
		t.ends = append(t.ends, len(t.bytes))
	}
}

// size returns the memory that the queue takes. A nil transaction takes none.
func (t *transaction) size() int {
	if t == nil {
		return 0
	}
	return len(t.bytes) + 8*len(t.ends) + 16*len(t.commands)
}

func transactionCommands() []*commandEntry {
	const control = command.Fast | command.Unqueued
	watches := define("watch", -2, control, watchKeys, "key [key ...]", "Makes the next EXEC fail if one of these keys changes first.")
	watches.Keys = command.Keys{First: 1, Last: -1, Step: 1}
	return inGroup(command.Transactions,
		define("multi", 1, control, multi, "", "Starts to queue commands."),
		define("exec", 1, command.Unqueued, exec, "", "Runs the queued commands with nothing in between; their messages travel as one."),
		define("discard", 1, control, discard, "", "Drops the queued commands."),
		watches,
		define("unwatch", 1, command.Fast, unwatch, "", "Forgets the watched keys."),
	)
}

func multi(c *client, _ [][]byte) {
	if c.transaction != nil {
		c.out.Error("ERR MULTI calls can not be nested")
		return
	}
	c.transaction = transactionPool.Get().(*transaction)
	c.out.OK()
}

func discard(c *client, _ [][]byte) {
	if c.transaction == nil {
		c.out.Error("ERR DISCARD without MULTI")
		return
	}
	c.discardTransaction()
	c.out.OK()
}

// discardTransaction leaves MULTI, if the client is in it, and watches no more.
func (c *client) discardTransaction() {
	c.node.watches.Unwatch(&c.watcher)
	if t := c.transaction; t != nil && t.size() <= keptTransactionBytes {
		*t = transaction{commands: t.commands[:0], bytes: t.bytes[:0], ends: t.ends[:0], args: t.args[:0]}
		transactionPool.Put(t)
	}
	c.transaction = nil
}

func exec(c *client, _ [][]byte) {
	t := c.transaction
	switch {
	case t == nil:
		c.out.Error("ERR EXEC without MULTI")
		return
	case t.spoiled:
		c.out.Error("EXECABORT Transaction discarded because of previous errors.")
	case c.node.watches.Broken(&c.watcher):
		c.out.NullArray()
	default:
		c.node.watches.Unwatch(&c.watcher)
		c.out.Array(len(t.commands))
		t.run(c)
	}
	c.discardTransaction()
}

// run calls each command. The client stays inside MULTI meanwhile, which tells
// commands not to block and to keep to one element of the reply.
func (t *transaction) run(c *client) {
	start, ends := 0, t.ends
	for _, queued := range t.commands {
		t.args = t.args[:0]
		for _, end := range ends[:queued.args] {
			t.args, start = append(t.args, t.bytes[start:end:end]), end
		}
		ends = ends[queued.args:]
		c.call(queued.entry, t.args)
	}
}

func watchKeys(c *client, args [][]byte) {
	if c.transaction != nil {
		c.out.Error("ERR WATCH inside MULTI is not allowed")
		return
	}
	for _, key := range args[1:] {
		c.node.watches.Watch(&c.watcher, c.db, key)
	}
	c.out.OK()
}

func unwatch(c *client, _ [][]byte) {
	c.node.watches.Unwatch(&c.watcher)
	c.out.OK()
}
