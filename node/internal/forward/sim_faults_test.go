package forward_test

import (
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// stir makes the clients act now, so that the next fault finds commands at every stage.
func (r *run) stir() {
	for _, node := range r.Nodes() {
		p := r.processes[node.Name]
		for _, c := range p.clients {
			p.later(r.Between(0, 6*time.Millisecond), c.act)
		}
	}
	r.Run(r.Between(0, 8*time.Millisecond))
}

// target is the leader half of the time.
func (r *run) target() *process {
	if leader := r.Leader(); leader != nil && r.Rand.IntN(2) == 0 {
		return r.processes[leader.Name]
	}
	return r.pick()
}

func (p *process) kill() {
	p.closesSockets = true
	p.Kill()
}

func (p *process) terminate() {
	p.closesSockets = true
	p.Stop()
}

// damage changes one bit of one file while the node is down. If it refuses its log, then or later, its folder is
// emptied, as the error asks.
func (p *process) damage() {
	r := p.run
	p.kill()
	names, _ := p.Disk.List()
	if len(names) == 0 {
		return
	}
	name := names[r.Rand.IntN(len(names))]
	if data := p.Disk.Bytes(name); len(data) > 0 {
		// The end of a segment is mostly room for later records.
		data[r.Rand.IntN(1+r.Rand.IntN(len(data)))] ^= 1 << r.Rand.IntN(8)
		p.Disk.Replace(name, data)
	}
	if r.damaged = p.Disk; p.Start() != nil {
		p.Wipe()
	}
}

// breakConnections delays what some of a node's connections send, and resets some.
func (p *process) breakConnections() {
	r := p.run
	for _, s := range p.sockets {
		if r.Rand.IntN(2) == 0 {
			s.stalled = r.Now() + r.Between(0, 2*time.Second)
		}
		if r.Rand.IntN(2) == 0 {
			r.After(r.Between(0, 10*time.Millisecond), s.reset)
		}
	}
}

func (r *run) cutAllPower() {
	for _, node := range r.Nodes() {
		node.Crash()
	}
}

func (r *run) changeVoters(least int) {
	names := letters(r.nodes)
	r.Rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	r.voters = slices.Sorted(slices.Values(names[:least+r.Rand.IntN(len(names)-least+1)]))
	if leader := r.Leader(); leader != nil {
		leader.SetVoters(r.voters, nil)
	}
}

// fault does one harm that loses no disk.
func (r *run) fault() {
	switch p := r.target(); r.Rand.IntN(16) {
	case 0:
		p.kill()
	case 1:
		p.Crash()
	case 2:
		p.CrashSoon()
	case 3:
		p.terminate()
	case 4:
		p.Freeze(r.Between(0, 3*time.Second))
	case 5:
		r.Isolate(p.Name)
	case 6:
		r.Isolate(p.Name, r.pick().Name)
	case 7:
		r.Cut(p.Name, r.pick().Name)
	case 8:
		r.cutAllPower()
	case 9:
		r.Loss = r.Rand.Float64() * 0.3
	case 10:
		p.Delays[r.Rand.IntN(int(consensus.Lanes))] = r.Between(0, 200*time.Millisecond)
	case 11, 12:
		r.pick().breakConnections()
	default:
		r.Heal()
		r.Loss = 0
	}
}

// storm lets faults overlap, then mends everything and checks the run.
func (r *run) storm(fault func()) {
	delays := r.Nodes()[0].Delays
	for range 10 {
		r.stir()
		fault()
		r.Run(r.Between(0, 1500*time.Millisecond))
	}
	r.Heal()
	r.Loss = 0
	for _, node := range r.Nodes() {
		node.Delays = delays
		node.Disk.FailAfter(0)
	}
	r.Run(3 * time.Second) // every freeze, delay and hand-over ends
	for _, node := range r.Nodes() {
		node.Disk.FailAfter(0)
	}
	r.finish()
}

// failover does one harm to a whole cluster and waits for it to pass. No client of another node may see an error,
// or wait longer than limit. It returns the longest wait.
func (r *run) failover(victim *process, limit time.Duration, harm func(*process)) (pause time.Duration) {
	r.stir()
	began := r.Now()
	harm(victim)
	r.Run(min(limit, time.Second))
	r.settle()
	r.Run(50 * time.Millisecond)
	for _, o := range r.operations[1:] {
		if o.origin.Name == victim.Name || o.origin.ended || o.ret != 0 && o.endedAt < began {
			continue
		}
		r.expect(o.outcome == forward.Answered || o.outcome == forward.Interrupted, onlyAPause, "%+v ended with outcome %d", o.command, o.outcome)
		end := o.endedAt
		if o.ret == 0 {
			end = r.Now()
		}
		if o.verb != pop {
			pause = max(pause, end-o.began)
		}
	}
	r.expect(pause < limit, onlyAPause, "a client waited %v, since %v", pause, began)
	return pause
}

const afterCrash, afterHandOver = 2 * time.Second, 200 * time.Millisecond

// failovers does one harm after another, each when the last has passed.
func (r *run) failovers() {
	for range 4 {
		switch p := r.target(); r.Rand.IntN(9) {
		case 0:
			r.failover(p, afterCrash, (*process).kill)
		case 1:
			r.failover(p, afterCrash, func(p *process) { p.Crash() })
		case 2:
			r.failover(p, afterCrash, func(p *process) { p.Wipe() })
		case 3:
			r.failover(p, afterCrash, (*process).damage)
		case 4:
			r.failover(p, afterCrash, func(p *process) { p.Freeze(2500 * time.Millisecond); r.Run(2500 * time.Millisecond) })
		case 5:
			r.failover(p, afterCrash, func(p *process) { r.Isolate(p.Name); r.Run(2500 * time.Millisecond); r.Heal() })
		case 6:
			r.failover(p, afterHandOver, func(*process) { r.changeVoters(3) })
		default:
			r.failover(p, afterHandOver, (*process).terminate)
		}
	}
	r.finish()
}

// simulate is the run of a seed.
func simulate(seed uint64) *run {
	o := options{nodes: "abcgh", firstVoters: "abc", timeout: 5 * time.Second, thinking: 200 * time.Millisecond}
	if seed/4%4 == 3 {
		o.nodes, o.firstVoters = "abcdeg", "abcde"
	}
	if seed%4 == 0 {
		r := newRun(seed, o)
		r.failovers()
		return r
	}
	o.tight, o.abandons, o.undoes = seed/16%3 == 0, true, seed%4 == 3
	o.timeout = []time.Duration{5 * time.Second, 700 * time.Millisecond}[seed/48%2]
	r := newRun(seed, o)
	victim := r.voters[r.Rand.IntN(len(r.voters))] // the one voter whose disk may be lost
	r.storm(func() {
		r.fault()
		switch chance := r.Rand.IntN(8); {
		case seed%4 == 1 && chance < 3:
			r.changeVoters(1)
		case seed%4 == 2 && chance == 0:
			r.processes[victim].Wipe()
		case seed%4 == 2 && chance == 1:
			r.processes[victim].damage()
		}
	})
	return r
}
