package forward_test

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// process is one life of a simulated node: the Lock, Host and Transport of a real forward.Node.
type process struct {
	*sim.Node
	run  *run
	node *forward.Node

	locked, leads bool
	spoilt        bool // its keys wait to be restored
	ended         bool
	closesSockets bool // when it ends, as after a signal
	keys          keys
	sessions      []*session
	clients       []*client
	sockets       []*socket
	unannounced   map[*operation]int // writes whose keyspace event waits for the commit
}

func (r *run) boot(node *sim.Node, log consensus.Log) consensus.Machine {
	p := &process{Node: node, run: r, unannounced: map[*operation]int{}}
	r.processes[node.Name] = p
	if r.plantInLog != nil {
		log = r.plantInLog(p, log)
	}
	config := forward.Config{Name: node.Name, Boot: r.Rand.Uint64(), Voters: node.Voters, Timeout: r.timeout}
	if p.node = forward.New(config, p, p, log, p); r.tight {
		p.node.Tighten()
	}
	p.After(0, p.tick)
	p.After(r.Between(0, forward.HeartbeatEvery), p.beat)
	for range 2 {
		p.clients = append(p.clients, newClient(p))
	}
	if r.plantInMachine != nil {
		return r.plantInMachine(p.node.Machine())
	}
	return p.node.Machine()
}

func (p *process) end() {
	p.ended = true
	for o, count := range p.unannounced {
		o.gap = o.gap || count > 0 // the mesh reports one for a member that restarts
	}
	for _, s := range p.sockets {
		s.Close()
	}
}

func (p *process) tick() {
	if p.Failure != nil && p.Disk == p.run.damaged {
		p.Wipe()
		return
	}
	p.node.Tick()
	p.After(forward.TickEvery, p.tick)
}

// later runs do in a hold of the host's own.
func (p *process) later(delay time.Duration, do func()) {
	p.After(delay, func() {
		p.Lock()
		defer p.Unlock()
		do()
		p.node.Flush()
	})
}

func (p *process) Lock() {
	p.run.expect(!p.locked, contract, "%s takes its lock twice", p.Name)
	p.locked = true
}

func (p *process) Unlock()            { p.locked = false }
func (p *process) Spent() bool        { return p.run.Rand.IntN(4) == 0 }
func (p *process) Now() time.Duration { return p.run.Now() }
func (p *process) Members() []string  { return p.run.members() }
func (p *process) Wake()              { p.After(p.run.Between(0, 100*time.Microsecond), p.node.Work) }
