package forward_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// run is one seeded life of a cluster, with the real consensus core, storage and forwarding.
type run struct {
	*sim.World
	options
	processes map[string]*process // the latest of each node
	voters    []string            // that were last asked for
	quiet     bool                // the clients start nothing new
	damaged   *sim.Disk           // the last that was
	staysDown bool                // a process that ends is not started again

	counter    int64
	operations []*operation // by id, from 1
	broken     []violation
}

type options struct {
	nodes, firstVoters string // a letter each
	timeout            time.Duration
	thinking           time.Duration // the mean time between two actions of a client
	tight              bool          // the bounds are low
	abandons, undoes   bool          // some batches are not sent again, and some change the keys and are undone
	snapshotAfter      int64         // zero draws a small size for each node

	plantInLog     func(*process, consensus.Log) consensus.Log
	plantInMachine func(consensus.Machine) consensus.Machine
}

// promise is what a run can break.
type promise string

const (
	linearizable promise = "K1, one keyspace"
	durable      promise = "K2, nothing acknowledged is lost"
	onceOnly     promise = "K3, each command takes effect once"
	onlyAPause   promise = "K3, failover is a pause"
	noGuess      promise = "K4, never a guess"
	dataFirst    promise = "K6, data before news"
	recovers     promise = "the cluster recovers"
	contract     promise = "the contract with the host"
)

type violation struct {
	promise promise
	detail  string
}

func (r *run) expect(ok bool, p promise, format string, args ...any) bool {
	if !ok {
		r.broken = append(r.broken, violation{p, fmt.Sprintf("at %v: ", r.Now()) + fmt.Sprintf(format, args...)})
	}
	return ok
}

func letters(s string) []string { return strings.Split(s, "") }

// newRun starts every node, and returns once the cluster is founded.
func newRun(seed uint64, o options) *run {
	r := &run{World: sim.New(seed), options: o, processes: map[string]*process{}, voters: letters(o.firstVoters), quiet: true}
	r.operations = []*operation{{}}
	for _, name := range letters(o.nodes) {
		config := consensus.Config{Name: name, Voters: r.voters, Members: r.members, SnapshotAfter: cmp.Or(o.snapshotAfter, 500<<r.Rand.IntN(6))}
		var node *sim.Node
		node = r.Add(config, func(log consensus.Log) consensus.Machine { return r.boot(node, log) })
		node.OnCrash = func() {
			if r.processes[name].end(); !r.staysDown {
				r.After(r.Between(0, 2*time.Second), func() { r.start(node) })
			}
		}
	}
	for _, node := range r.Nodes() {
		r.start(node)
	}
	r.settle()
	r.quiet = false
	return r
}

func (r *run) start(node *sim.Node) {
	err := node.Start()
	if err != nil && node.Disk == r.damaged {
		node.Wipe()
		err = node.Start()
	}
	r.expect(err == nil, recovers, "%s does not start: %v", node.Name, err)
}

// count orders what happens within one instant.
func (r *run) count() int64 {
	r.counter++
	return r.counter
}

func (r *run) noteCommitted(id uint64) {
	if o := r.operations[id]; o.committed == 0 {
		o.committed = r.count()
	}
}

func (r *run) members() (names []string) {
	for _, node := range r.Nodes() {
		if node.Up() {
			names = append(names, node.Name)
		}
	}
	return names
}

func (r *run) pick() *process {
	nodes := r.Nodes()
	return r.processes[nodes[r.Rand.IntN(len(nodes))].Name]
}

func (r *run) await(what string, done func() bool) bool {
	for range 1500 {
		if done() {
			return true
		}
		r.Run(20 * time.Millisecond)
	}
	var states strings.Builder
	for _, node := range r.Nodes() {
		fmt.Fprintf(&states, "\n%s: %+v\n   %+v", node.Name, node.Status(), r.processes[node.Name].node.View())
	}
	return r.expect(false, recovers, "30 s passed without %s%s", what, &states)
}

// settle waits until the wanted voters vote, and every node that should run is attached to their leader.
func (r *run) settle() bool {
	return r.await("a whole cluster", func() bool {
		leader := r.Leader()
		if leader == nil {
			return false
		}
		status := leader.Status()
		if !slices.Equal(status.Wanted, r.voters) {
			leader.SetVoters(r.voters, nil)
		}
		return slices.EqualFunc(status.Voters, r.voters, func(v consensus.Voter, name string) bool {
			own := r.Node(name).Status()
			return v.Name == name && !v.Learner && v.Reachable && own.Leader == leader.Name && own.Role != consensus.RoleLearner
		}) && !slices.ContainsFunc(r.Nodes(), func(node *sim.Node) bool {
			view := r.processes[node.Name].node.View()
			return !node.Up() && !r.staysDown || node.Up() && (view.Term != status.Term || !view.Majority)
		})
	})
}

// do runs a command on a node, and waits for its end.
func (r *run) do(name string, cmd command) *operation {
	o := &operation{outcome: forward.Unknown}
	r.processes[name].ask(cmd, func(began *operation) { o = began })
	r.expect(r.RunUntil(30*time.Second, func() bool { return o.ret != 0 }), recovers, "%v on %s never ends", cmd, name)
	return o
}

// finish lets the clients end, reads every key, and checks all that happened.
func (r *run) finish() {
	r.quiet = true
	if !r.settle() || !r.await("the end of every command", func() bool {
		return !slices.ContainsFunc(r.operations[1:], func(o *operation) bool { return o.ret == 0 && !o.origin.ended })
	}) || !r.settle() {
		return
	}
	for key := range uint64(keyCount) {
		r.expect(r.do(r.Leader().Name, command{verb: get, key: key}).answered(), recovers, "the last read fails")
	}
	var final *keys
	if r.await("the same keys on every voter", func() bool {
		final = &r.processes[r.voters[0]].keys
		return r.Leader() != nil && !slices.ContainsFunc(r.voters, func(name string) bool {
			return !slices.Equal(r.processes[name].keys.writes, final.writes) || r.Node(name).Status().Applied < r.Leader().Status().Commit
		})
	}) {
		r.Run(1100 * time.Millisecond) // a node that votes no more gives up on its events within a second
		r.check(final)
	}
}
