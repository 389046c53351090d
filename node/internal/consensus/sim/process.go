package sim

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// process is one run of a node, and the Host of its Core.
type process struct {
	node  *Node
	world *World
	core  *consensus.Core

	thaw     time.Duration // it is frozen until then
	held     []func()      // the events that wait for that
	waking   bool
	free     [consensus.Lanes]time.Duration // when each lane has done its jobs
	arrivals map[stream]time.Duration       // of the last message on each stream
}

type stream struct {
	to   string
	bulk bool
}

func (p *process) after(delay time.Duration, do func()) {
	p.world.After(delay, func() {
		if p.world.now >= p.thaw && len(p.held) == 0 {
			p.run(do)
		} else if p.held = append(p.held, do); len(p.held) == 1 {
			p.resume()
		}
	})
}

// resume runs the held events in their order, once the process is no longer frozen.
func (p *process) resume() {
	for len(p.held) > 0 {
		if p.world.now < p.thaw {
			p.world.After(p.thaw-p.world.now, p.resume)
			return
		}
		p.run(p.held[0])
		p.held = p.held[1:]
	}
}

func (p *process) run(do func()) {
	if p.node.process != p {
		return
	}
	if do(); p.node.process == p && p.node.Disk.dead {
		p.node.Crash()
	}
}

// drive gives the Core news and a turn.
func (p *process) drive(delay time.Duration, news func()) {
	p.after(delay, func() {
		news()
		p.core.Turn()
	})
}

func (p *process) tick() {
	p.core.Tick()
	p.core.Turn()
	p.after(consensus.TickEvery, p.tick)
}

func (p *process) Now() time.Duration { return p.world.now }

func (p *process) Random() uint64 { return p.world.Rand.Uint64() }

func (p *process) Failed(err error) {
	if !errors.Is(err, errPowerCut) {
		p.node.Failure = err
	}
}

func (p *process) Wake() {
	if !p.waking {
		p.waking = true
		p.drive(p.world.Between(0, 100*time.Microsecond), func() { p.waking = false })
	}
}

// Run leaves time between the work and the news of it, in which other things can happen.
func (p *process) Run(lane consensus.Lane, work, done func()) {
	w := p.world
	span := w.Between(0, p.node.Delays[lane])
	p.free[lane] = max(p.free[lane], w.now) + span
	p.after(p.free[lane]-w.now-span/8, work)
	p.drive(p.free[lane]-w.now, done)
}

// transmit delivers in order on one stream, to the process that runs now.
func (p *process) transmit(s stream, deliver func(*consensus.Core)) {
	w := p.world
	to := w.Node(s.to)
	if to == nil || !to.Up() || !w.Connected(p.node.Name, s.to) {
		return
	}
	arrival := max(p.arrivals[s], w.now+w.Latency())
	p.arrivals[s] = arrival
	receiver := to.process
	receiver.drive(arrival-w.now, func() { deliver(receiver.core) })
}

func (p *process) Send(to string, message consensus.Message) {
	w := p.world
	if w.Loss > 0 && w.Rand.Float64() < w.Loss {
		return
	}
	deliver := func(core *consensus.Core) { core.Receive(p.node.Name, overWire(message)) }
	if w.Loss > 0 && w.Rand.Float64() < w.Loss/4 { // as from a connection that has since been replaced
		w.After(w.Between(0, time.Second), func() { p.transmit(stream{to, message.Bulk()}, deliver) })
		return
	}
	p.transmit(stream{to, message.Bulk()}, deliver)
}

func overWire(message consensus.Message) consensus.Message {
	parsed, err := consensus.ParseMessage(message.Append(make([]byte, 0, 128)))
	if err != nil {
		panic(err)
	}
	return parsed
}

var errBroken = errors.New("the stream broke")

func (p *process) Stream(to string, offer consensus.Message, body func(io.Writer) error, done func(error)) {
	w := p.world
	finished := false
	finish := func(err error) {
		if !finished {
			finished = true
			p.drive(w.Latency(), func() { done(err) })
		}
	}
	w.After(time.Second, func() { finish(errBroken) })
	p.after(w.Latency(), func() {
		var data bytes.Buffer
		if err := body(&data); err != nil {
			finish(err)
		} else if w.Rand.Float64() < w.Loss {
			data.Truncate(w.Rand.IntN(data.Len()))
		}
		p.transmit(stream{to, true}, func(core *consensus.Core) { core.ReceiveSnapshot(p.node.Name, overWire(offer), &data, finish) })
	})
}
