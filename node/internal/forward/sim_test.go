package forward_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

var (
	seeds     = flag.Uint64("seeds", 64, "how many seeds the simulation runs")
	firstSeed = flag.Uint64("seed", 0, "the first seed")
)

func (r *run) report(t *testing.T, seed uint64) {
	t.Helper()
	for _, v := range r.broken[:min(3, len(r.broken))] {
		t.Errorf("seed %d breaks %q %s", seed, v.promise, v.detail)
	}
}

func TestNoFaultBreaksAPromise(t *testing.T) {
	var outcomes [forward.Unknown + 1]int
	replayed, traced := 0, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		r := simulate(seed)
		r.report(t, seed)
		for _, o := range r.operations[1:] {
			if o.ret != 0 {
				outcomes[o.outcome]++
			}
			if o.replayed {
				replayed++
			}
			if o.traced {
				traced += o.messages
			}
		}
	}
	t.Logf("%d seeds: %d answered (%d from records), %d interrupted, %d CLUSTERDOWN, %d unknown (%d published later)", *seeds,
		outcomes[forward.Answered], replayed, outcomes[forward.Interrupted], outcomes[forward.ClusterDown], outcomes[forward.Unknown], traced)
	if *seeds >= 64 && (replayed == 0 || traced == 0 || slices.Contains(outcomes[:], 0)) {
		t.Error("the faults no longer lead to every outcome")
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	transcript := func(seed uint64) string {
		var text strings.Builder
		r := simulate(seed)
		for _, o := range r.operations[1:] {
			fmt.Fprintln(&text, o.command, o.origin.Name, o.call, o.ret, o.began, o.endedAt, o.outcome, o.answer, o.committed)
		}
		fmt.Fprintln(&text, r.Now(), r.Rand.Uint64())
		return text.String()
	}
	var previous string
	for seed := range uint64(8) {
		first := transcript(seed)
		if transcript(seed) != first || first == previous {
			t.Errorf("seed %d does not replay, or runs as the one before", seed)
		}
		previous = first
	}
}

var usual = options{nodes: "abcgh", firstVoters: "abc", timeout: 5 * time.Second, thinking: 100 * time.Millisecond}

func (r *run) leader() *process { return r.processes[r.Leader().Name] }

// trustingLog confirms leadership without asking anybody.
type trustingLog struct {
	consensus.Log
	process *process
}

func (l trustingLog) Confirm(term, round uint64) {
	l.process.After(0, func() { l.process.node.Machine().Confirmed(term, round) })
}

// forgetfulMachine keeps no records of what another leader ran.
type forgetfulMachine struct{ consensus.Machine }

func (m forgetfulMachine) Apply(entries []consensus.Entry) {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Data = forward.WithoutRecords(entries[i].Data)
	}
	m.Machine.Apply(entries)
}

// Each fault is planted from outside the product. The same runs without it must pass.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		plant   func(*options)
		provoke func(r *run, planted bool)
		breaks  []promise
	}{
		"a stale read": {
			plant: func(o *options) {
				o.plantInLog = func(p *process, log consensus.Log) consensus.Log { return trustingLog{log, p} }
			},
			provoke: func(r *run, _ bool) {
				r.quiet = true
				r.Run(3 * time.Second)
				old := r.leader()
				r.Isolate(old.Name)
				old.Freeze(2 * time.Second)
				r.do("g", command{verb: incr})
				r.do(old.Name, command{verb: get})
				r.Heal()
			},
			breaks: []promise{linearizable},
		},
		"a double execution": {
			plant: func(o *options) {
				o.plantInMachine = func(m consensus.Machine) consensus.Machine { return forgetfulMachine{m} }
			},
			provoke: func(r *run, _ bool) {
				for range 3 {
					r.failover(r.leader(), afterCrash, (*process).kill)
				}
			},
			breaks: []promise{linearizable, onceOnly},
		},
		"an acknowledgement before fsync": {
			plant: func(o *options) { o.snapshotAfter = 1 << 20 }, // or the voters notice the loss themselves
			provoke: func(r *run, planted bool) {
				for _, node := range r.Nodes() {
					node.Disk.SkipSync = planted
				}
				r.Run(200 * time.Millisecond)
				r.cutAllPower()
			},
			breaks: []promise{linearizable, durable},
		},
	} {
		t.Run(name, func(t *testing.T) {
			caught := map[promise]int{}
			for seed := range uint64(5) {
				r := newRun(seed, usual)
				test.provoke(r, false)
				r.finish()
				r.report(t, seed)

				o := usual
				test.plant(&o)
				r = newRun(seed, o)
				test.provoke(r, true)
				r.finish()
				for _, v := range r.broken {
					caught[v.promise]++
				}
			}
			for _, p := range test.breaks {
				if caught[p] == 0 {
					t.Errorf("no check of %q failed", p)
				}
			}
			t.Log(caught)
		})
	}
}

func TestThePauseAfterTheLeaderGoes(t *testing.T) {
	for name, test := range map[string]struct {
		harm  func(*process)
		limit time.Duration
	}{
		"power cut": {func(p *process) { p.Crash() }, afterCrash},
		"kill":      {(*process).kill, afterCrash},
		"hand-over": {(*process).terminate, afterHandOver},
	} {
		t.Run(name, func(t *testing.T) {
			var longest time.Duration
			for seed := range *seeds / 10 {
				r := newRun(seed, usual)
				longest = max(longest, r.failover(r.leader(), test.limit, test.harm))
				r.report(t, seed)
			}
			t.Logf("the longest pause was %v", longest)
		})
	}
}

func TestAGatewayFindsVotersThatItWasNeverToldOf(t *testing.T) {
	o := usual
	o.nodes = "abcdefgh"
	r := newRun(1, o)
	r.failover(r.processes["h"], afterHandOver, func(*process) { r.voters = letters("def") })
	r.staysDown = true
	for _, name := range letters("abcg") {
		r.processes[name].kill()
	}
	r.start(r.Node("g"))
	if o := r.do("g", command{verb: incr}); !o.answered() || o.endedAt-o.began > 500*time.Millisecond {
		t.Errorf("its first write had outcome %d after %v", o.outcome, o.endedAt-o.began)
	}
	r.finish()
	r.report(t, 1)
}

func TestWithoutAMajorityNobodyGuesses(t *testing.T) {
	r := newRun(1, usual)
	r.quiet, r.staysDown = true, true
	r.Run(4 * time.Second)
	leader, gateway := r.leader(), r.processes["g"]
	var blocked, written, read *operation
	gateway.ask(command{verb: pop, key: queueKey, arg: 60_000}, func(o *operation) { blocked = o })
	r.Run(20 * time.Second)
	if blocked.ret != 0 {
		t.Fatal("a blocked pop ended while there was a leader")
	}
	for _, name := range r.voters {
		if name != leader.Name {
			r.Node(name).Crash()
		}
	}
	gateway.ask(command{verb: incr}, func(o *operation) { written = o })
	gateway.ask(command{verb: get}, func(o *operation) { read = o })
	r.Run(7500 * time.Millisecond)
	late := r.do("g", command{verb: incr})
	for o, want := range map[*operation]forward.Outcome{
		blocked: forward.ClusterDown, written: forward.Unknown, read: forward.ClusterDown, late: forward.ClusterDown,
	} {
		if o.ret == 0 || o.outcome != want {
			t.Errorf("%+v has outcome %d, want %d", o.command, o.outcome, want)
		}
	}
	if waited := late.endedAt - late.began; (waited - r.timeout).Abs() > 2*forward.TickEvery {
		t.Errorf("it waited %v", waited)
	}
	for _, node := range r.Nodes() {
		r.start(node)
	}
	r.finish()
	r.report(t, 1)
}

func TestASilentNodeTakesNoJobs(t *testing.T) {
	r := newRun(1, usual)
	r.quiet = true
	r.Run(4 * time.Second)
	for r.do("h", command{verb: pop, key: queueKey, arg: 1}).answer != 0 {
	}
	r.processes["g"].ask(command{verb: pop, key: queueKey, arg: 60_000}, func(*operation) {})
	r.Run(100 * time.Millisecond)
	r.Node("g").Freeze(4 * time.Second)
	r.Run(2 * time.Second)
	job := r.do("h", command{verb: push, key: queueKey})
	if taken := r.do("h", command{verb: pop, key: queueKey, arg: 1}); taken.answer != job.id {
		t.Errorf("a live client popped %d, want %d", taken.answer, job.id)
	}
	r.Node("g").Crash()
	r.finish()
	r.report(t, 1)
}

func TestASlowLogTimesNothingOut(t *testing.T) {
	o := usual
	o.timeout, o.tight = 300*time.Millisecond, true
	r := newRun(1, o)
	for _, node := range r.Nodes() {
		node.Delays[consensus.LaneLog] = 900 * time.Millisecond
	}
	r.Run(10 * time.Second)
	for _, node := range r.Nodes() {
		if view := r.processes[node.Name].node.View(); view.ClusterDown > 0 {
			t.Errorf("%s: %+v", node.Name, view)
		}
		node.Delays[consensus.LaneLog] = time.Millisecond
	}
	r.finish()
	r.report(t, 1)
}
