package command

import (
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

// Context is all that a handler may touch. A node has one, which is pointed at each
// client in turn, so a call allocates nothing.
type Context struct {
	// Args starts with the command's name. The bytes are borrowed: a handler copies
	// what it keeps, and changes none.
	Args   [][]byte
	Reply  *reply.Writer
	Client *engine.Client
	Store  *keyspace.Store
	// State is the rest of the node. It and Config are nil while a log is replayed,
	// which runs only the commands that write keys.
	State  *engine.State
	Config Configuration
	Table  *Table

	depth int  // of Call
	wait  Wait // of the last Park

	storedBytes int // the sum of CountStored
	inScript    bool
	scriptError string // the last that the script's commands gave, which is not counted again if it passes it on

	// Room for an effect that differs from Args, and for one number and a short text in it.
	words  [32][]byte
	digits [20]byte
	text   [128]byte
}

// Configuration is a node's settings as CONFIG sees them.
type Configuration interface {
	// Draft returns a copy of the settings to read or change. Calling apply puts the
	// copy to use, or names the setting that cannot be.
	Draft() (settings []setting.Setting, apply func(*engine.State) (name string, err error))
}

// NewDetachedContext returns a context on a store alone, as for replaying a log.
// Nothing parks in it.
func NewDetachedContext(store *keyspace.Store, replies *reply.Writer) *Context {
	return &Context{Reply: replies, Client: new(engine.Client), Store: store, depth: 1}
}

// PauseScript is State.PauseScript. Other clients' commands use the context meanwhile.
func (c *Context) PauseScript(elapsed time.Duration) error {
	saved := *c
	c.depth, c.inScript = 0, false
	defer func() { *c = saved }()
	return c.State.PauseScript(elapsed)
}

// Nested reports whether the command runs within another, so that its reply must be one element.
func (c *Context) Nested() bool { return c.depth > 0 }

// DB returns the client's database.
func (c *Context) DB() *keyspace.DB { return c.Store.DB(c.Client.DB) }

// Key returns the first argument after the name.
func (c *Context) Key() []byte { return c.Args[1] }

// Effect makes the command that the append-only log gets in place of Args. It lasts until the next call.
func (c *Context) Effect(words ...[]byte) [][]byte { return append(c.words[:0], words...) }

// Scratch returns room for a short text in an effect. It lasts until the next call.
func (c *Context) Scratch() []byte { return c.text[:0] }

// Decimal spells a number. The result lasts until the next call.
func (c *Context) Decimal(n int64) []byte { return strconv.AppendInt(c.digits[:0], n, 10) }
