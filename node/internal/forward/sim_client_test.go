package forward_test

import (
	"cmp"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// operation is a command and all that was seen of it.
type operation struct {
	command
	origin           *process
	call, ret        int64 // on the run's counter; ret is 0 until it ends
	began, endedAt   time.Duration
	outcome          forward.Outcome
	answer           uint64
	replayed, traced bool

	atLeast   uint64 // for a read after a message: the count that the message told of
	committed int64  // when it was first known to be
	messages  int    // that its origin published
	untraced  bool   // its origin gave up on its message, and reported that
	events    int
	gap       bool // its keyspace event may be lost, and that was reported
	noticed   bool // a tracking client was told of it
}

func (o *operation) answered() bool { return o.ret != 0 && o.outcome == forward.Answered }

// client runs one command at a time, and connects again when its connection ends.
type client struct {
	*process
	conn    *forward.Conn
	current *operation
	hungUp  bool
	oneOff  bool

	watching   *operation
	watchEpoch forward.Epoch
	cache      [keyCount]*uint64
}

// connection is one of a client's. It outlasts its use while a batch is traced.
type connection struct {
	*client
	traced *operation
}

func (c *client) connect() { c.conn = c.node.Connect(&connection{client: c}) }

func (c *connection) Done(result forward.Result) {
	o := cmp.Or(c.traced, c.current)
	switch {
	case result.Traced:
		c.run.expect(c.traced == nil && o.verb == incr, contract, "%+v is traced twice, or has no message", o.command)
		c.traced, o.traced = o, true
	case result.Outcome == forward.Unknown:
		o.untraced = true
	case result.Outcome == forward.Answered && o.verb == incr:
		o.messages++
		c.run.hear(write{o.id, incr, o.key, decode(result.Answer)[0]})
	}
	if c.traced == nil || result.Traced {
		c.client.Done(result)
	}
}

func newClient(p *process) *client {
	c := &client{process: p}
	c.connect()
	p.later(0, c.think)
	return c
}

func (c *client) think() {
	c.act()
	c.later(c.run.Between(0, 2*c.run.thinking), c.think)
}

func (c *client) act() {
	random := c.run.Rand
	switch {
	case c.run.quiet:
	case c.current != nil && random.IntN(40) == 0:
		c.conn.Interrupt()
	case c.current != nil && random.IntN(40) == 0:
		c.hungUp = true
		c.conn.Close()
	case c.current != nil:
	case c.watching != nil:
		c.submit(command{verb: exec, key: c.watching.key, arg: c.watching.answer})
		c.watching = nil
	default:
		counter, register := firstCounter+random.Uint64N(2), firstRegister+random.Uint64N(2)
		choices := [...]command{
			{verb: incr, key: counter}, {verb: incr, key: counter}, {verb: get, key: counter}, {verb: track, key: counter},
			{verb: set, key: register}, {verb: watch, key: register}, {verb: get, key: register}, {verb: track, key: register},
			{verb: push, key: queueKey}, {verb: pop, key: queueKey, arg: 1 + random.Uint64N(100)},
			{verb: pop, key: queueKey, arg: 1 + random.Uint64N(3000)},
		}
		c.submit(choices[random.IntN(len(choices))])
	}
}

func (c *client) submit(cmd command) *operation {
	r := c.run
	cmd.id = uint64(len(r.operations))
	c.current = &operation{command: cmd, origin: c.process, call: r.count(), began: r.Now()}
	r.operations = append(r.operations, c.current)
	c.conn.Submit(forward.Batch{
		State: encode(uint64(c.watchEpoch)), Commands: encode(cmd.id, uint64(cmd.verb), cmd.key, cmd.arg),
		ReadOnly: cmd.verb.reads(), Blocking: cmd.verb == pop, Publishes: cmd.verb == incr,
		Abandoned: func() bool { return r.abandons && !c.oneOff && cmd.id%8 == 0 },
	})
	return c.current
}

func (c *client) Done(result forward.Result) {
	r, o := c.run, c.current
	r.expect(c.locked && o != nil, contract, "%s ends a batch twice, or without the lock", c.Name)
	c.current = nil
	o.ret, o.endedAt, o.outcome, o.replayed = r.count(), r.Now(), result.Outcome, result.Replayed
	if result.Outcome == forward.Answered {
		switch o.answer = decode(result.Answer)[0]; o.verb {
		case watch:
			c.watching, c.watchEpoch = o, result.Epoch
		case track:
			c.cache[o.key] = &o.answer
		}
	}
	switch {
	case c.oneOff:
		c.conn.Close()
	case c.hungUp || result.Outcome == forward.Unknown:
		c.conn.Close()
		*c = client{process: c.process}
		c.connect()
	case r.Rand.IntN(4) == 0:
		c.act() // the rest of a pipeline
	}
}

func (c *client) Notice(notice []byte) {
	fields := decode(notice)
	c.cache[fields[0]] = nil
	c.run.operations[fields[1]].noticed = true
}

// ask runs a command on a connection of its own, and gives the operation to began.
func (p *process) ask(cmd command, began func(*operation)) {
	p.later(0, func() {
		c := &client{process: p, oneOff: true}
		c.connect()
		began(c.submit(cmd))
	})
}

// hear is a subscriber on some node that gets a message or keyspace event, and may at once read what it tells of.
func (r *run) hear(w write) {
	if p := r.pick(); w.verb == incr && !p.ended && r.Rand.IntN(4) == 0 {
		p.ask(command{verb: get, key: w.key}, func(o *operation) { o.atLeast = w.answer })
	}
}
