package forward

import "time"

// Conn is a client's connection to whichever node leads.
type Conn struct {
	origin *origin
	client Client
	id     uint64
	epoch  Epoch // the last in which it sent a batch
	closed bool

	pending    pendingBatch
	prev, next *Conn // among those with a batch in flight
}

// pendingBatch is a batch that has not ended.
type pendingBatch struct {
	Batch
	number    uint64 // 0 if there is none
	submitted time.Duration
	began     time.Duration // by Transport.Now, if it is blocking

	sent        bool // in this epoch
	sentBefore  bool // in an earlier one
	charged     int  // to the window
	interrupted bool
	blocked     bool // a leader has said so
	leaving     bool // it is withdrawn if it blocks, or must be sent again
	traced      bool // its client has been told Unknown
	// doubtful means that it may have run in an earlier epoch. If so, that was in an entry after position since.
	doubtful bool
	since    uint64
}

func (b *Batch) size() int { return len(b.State) + len(b.Commands) + overhead }

// Connect returns a connection for a client. It costs the leader nothing until its first batch.
func (n *Node) Connect(client Client) *Conn {
	n.origin.lastConn++
	return &Conn{origin: &n.origin, client: client, id: n.origin.lastConn}
}

// Submit sends a batch, whose bytes must not change until it has ended. The one before must have ended, and the Conn
// must be open.
func (c *Conn) Submit(batch Batch) {
	if c.pending.number != 0 || c.closed {
		panic("forward: Submit on a connection that is closed or has a batch in flight")
	}
	o, n := c.origin, c.origin.node
	o.lastNumber++
	c.pending = pendingBatch{number: o.lastNumber, submitted: n.awake}
	if n.due = true; len(batch.State)+len(batch.Commands) > MaxBatch {
		o.endSoon(c, Unknown)
		return
	}
	if c.pending.Batch = batch; batch.Blocking {
		c.pending.began = n.transport.Now()
	}
	o.link(c)
}

// Interrupt withdraws the blocking batch in flight, if there is one. It ends as Interrupted unless it was served first.
func (c *Conn) Interrupt() {
	if c.pending.Blocking {
		c.withdraw()
	}
}

// InterruptOnceBlocked lets the blocking batch in flight have one try on this leader. It reports false, and does
// nothing, if there is no such batch or leader, or the try is over.
func (c *Conn) InterruptOnceBlocked() bool {
	b := &c.pending
	b.leaving = b.Blocking && !b.blocked && c.origin.healthy()
	return b.leaving
}

// withdraw keeps the batch in flight from running, if it has not yet.
func (c *Conn) withdraw() {
	o, b := c.origin, &c.pending
	if b.interrupted {
		return
	}
	if b.interrupted = true; b.sent {
		o.stream.send(frameInterrupt, nil, c.id, b.number)
	} else if !b.doubtful {
		o.unlink(c)
		o.endSoon(c, Interrupted)
	}
}

// Close withdraws the batch in flight, unless that has run, and once it has ended has the leader close the Session.
func (c *Conn) Close() {
	if c.closed {
		return
	}
	if c.closed = true; c.pending.number == 0 {
		c.release()
	} else {
		c.withdraw()
	}
}

func (c *Conn) release() {
	if o := c.origin; o.stream != nil && c.epoch == o.epoch {
		o.conns.Delete(c.id)
		o.stream.send(frameClose, nil, c.id)
	}
}

// finish ends a batch that is no longer in the origin's list.
func (c *Conn) finish(result Result) {
	switch counts := &c.origin.counts; {
	case c.pending.traced:
		counts.Traced--
	case result.Outcome == ClusterDown:
		counts.ClusterDown++
	case result.Outcome == Unknown:
		counts.Unknown++
	}
	if c.pending = (pendingBatch{}); c.closed {
		c.release()
	}
	c.client.Done(result)
}
