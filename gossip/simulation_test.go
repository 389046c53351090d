package gossip

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var (
	seedCount = flag.Uint64("seeds", defaultSeeds, "number of seeds that TestSimulation runs")
	firstSeed = flag.Uint64("seed", 1, "first seed that TestSimulation runs")
)

const (
	simNodes = 5
	simSteps = 250
)

var (
	simChannels = []Topic{{Channel, "news.a"}, {Channel, "news.b"}, {Channel, "sport.a"}, {Shard, "news.a"}, {Shard, "stock"}}
	simTopics   = append([]Topic{{Pattern, "news.*"}, {Pattern, "*.a"}, {Pattern, "s?o*"}}, simChannels...)
)

// faultMix is the kind of trouble that a seed gets.
type faultMix uint8

const (
	brokenPaths     faultMix = iota // and no node stops
	rollingRestarts                 // graceful and one at a time, with resets
	allFaults                       // everything at once, crashes too
)

// simulation drives a cluster from a seed. The seed fixes the settings and the
// script, but not the scheduler, boot ids or memberlist's choices.
type simulation struct {
	*cluster
	random   *rand.Rand // for the driving goroutine only
	faultMix faultMix
	tasks    sync.WaitGroup
	readers  []*historyReader // of history, in the seeds that keep it

	// Guarded by the cluster's lock.
	slots      [simNodes]*simNode
	restarting [simNodes]bool
	stopped    map[string]bool // names of which a boot may have had no goodbye
}

func TestSimulation(t *testing.T) {
	serializeBubbles(t)
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			if c := simulate(t, seed, func(*simulation) {}); len(c.violations) > 0 {
				t.Errorf("seed %d failed. Goroutines interleave anew each time, so rerun it with\n"+
					"go test ./gossip -run TestSimulation -count 50 -failfast -seed %[1]d -seeds 1\n%s", seed, c.report())
			}
		})
	}
}

func TestCheckerCatchesABrokenResume(t *testing.T) {
	serializeBubbles(t)
	for violation, misplace := range map[string]func(position, head uint64) uint64{
		"silent loss":              func(_, head uint64) uint64 { return head },
		"false WAIT":               func(_, head uint64) uint64 { return head },
		"repeated or out of order": func(position, _ uint64) uint64 { return position / 2 },
	} {
		t.Run(violation, func(t *testing.T) {
			// After each step, every link that is down is set to resume in the wrong place.
			injectBug := func(s *simulation) {
				for _, origin := range s.running() {
					var head uint64
					origin.locked(func() { head = origin.mesh.HeadLocked() })
					for _, n := range s.running() {
						n.locked(func() {
							if p := n.mesh.peers[origin.mesh.boot]; p != nil && p.link == nil {
								p.received = misplace(p.received, head)
							}
						})
					}
				}
			}
			wantViolation(t, violation, injectBug)
		})
	}
}

func TestCheckerCatchesAGhost(t *testing.T) {
	serializeBubbles(t)
	// The users of a dropped table are never removed.
	wantViolation(t, "ghost", func(s *simulation) {
		for _, n := range s.running() {
			n.locked(func() {
				for _, p := range n.mesh.peers {
					p.presence.sweeping = true
				}
			})
		}
	})
}

func wantViolation(t *testing.T, violation string, injectBug func(*simulation)) {
	for seed := range uint64(20) {
		if slices.ContainsFunc(simulate(t, seed, injectBug).violations, func(v string) bool { return strings.Contains(v, violation) }) {
			return
		}
	}
	t.Error("the checker saw nothing of the kind in 20 seeds")
}

func simulate(t *testing.T, seed uint64, afterStep func(*simulation)) (c *cluster) {
	synctest.Test(t, func(*testing.T) {
		s := newSimulation(seed)
		c = s.cluster
		defer s.close()
		startTogether(s.slots[:]...)
		for range simSteps {
			s.step()
			s.moveUsers()
			afterStep(s)
			s.readHistory()
			if s.oneIn(3) {
				time.Sleep(s.upTo(300 * time.Millisecond))
			}
		}
		s.tasks.Wait()
		s.net.heal()
		s.finish()
		s.finishReading()
	})
	return c
}

func newSimulation(seed uint64) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), stopped: map[string]bool{}}
	s.cluster = newCluster(newSimNet(100*time.Microsecond+s.upTo(8*time.Millisecond), 64<<10<<s.random.IntN(3)))
	s.seed, s.ownLocks, s.revision0 = seed, seed%10 == 7, seed%10 == 4
	s.mixedRevisions, s.largeMesh = seed%10 == 2, seed%7 == 3
	s.faultMix = min(faultMix(s.random.IntN(4)), allFaults)
	if s.faultMix != rollingRestarts && s.oneIn(2) {
		s.config.ReplayBytes = smallLog << s.random.IntN(4)
	}
	if s.oneIn(20) {
		s.config.Keys = []string{"a key for the simulation"}
	}
	s.allowGapsOnly(func(e Event) bool {
		if e.Reason == ReasonOverrun {
			return s.config.ReplayBytes < largeLog
		}
		return s.stopped[e.Node]
	})
	if seed%3 == 0 {
		s.keepHistory(seed)
	}
	for i := range s.slots {
		s.slots[i] = s.boot(string(rune('a'+i)), i+1)
		s.slots[i].addResident()
	}
	s.updateDNS()
	s.tell("fault mix %d, log of %d bytes, latency %v, keys %d", s.faultMix, s.config.ReplayBytes, s.net.latency, len(s.config.Keys))
	return s
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d)))
}

func pick[T any](s *simulation, from []T) T { return from[s.random.IntN(len(from))] }

func (s *simulation) node(slot int) *simNode {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[slot]
}

func (s *simulation) updateDNS() {
	var addrs []netip.Addr
	for slot := range simNodes {
		addrs = append(addrs, s.node(slot).addr)
	}
	s.net.setName(simDNSName, addrs...)
}

func (s *simulation) step() {
	order := s.random.Perm(simNodes)
	n, other := s.node(order[0]), s.node(order[1])
	switch roll := s.random.IntN(100); {
	case roll < 50:
		for range 1 + s.random.IntN(4) {
			n.publish(s.draft())
		}
	case roll < 65:
		n.publish(s.draft(), s.draft(), s.draft(), s.draft())
	case roll < 78:
		n.subscribe(pick(s, simTopics), s.random.IntN(3))
	case roll < 85:
		// The tightest subscribe race: a publish elsewhere at the moment of confirmation.
		d := s.draft()
		n.subscribe(d.topic, 0)
		confirmed := n.subscribe(d.topic, 1)
		s.tasks.Go(func() {
			select {
			case <-confirmed:
				other.publish(d)
			case <-time.After(3 * simTimeout):
			}
		})
	case roll < 91:
		s.tell("reset %v-%v", n, other)
		s.net.reset(n.addr, other.addr)
	case roll < 97 && s.faultMix != rollingRestarts:
		s.injectFault(order)
	case roll >= 98 && s.faultMix != brokenPaths:
		s.restart(order[0])
	}
}

// moveUsers has a few users come, go or change their info on one node. Some may be on other nodes too.
func (s *simulation) moveUsers() {
	n := s.node(s.random.IntN(simNodes))
	for range s.random.IntN(4) {
		n.setUser(pick(s, simChannels[:2]).Name, pick(s, []string{"one", "two", "", n.mesh.boot.String()}), max(s.random.IntN(6)-2, 0))
	}
}

func (s *simulation) draft() draft {
	size := s.random.IntN(200)
	if s.oneIn(100) {
		size = 100<<10 + s.random.IntN(200<<10) // most need several frames
	} else if s.oneIn(8) {
		size = s.random.IntN(8 << 10)
	}
	return draft{pick(s, simChannels), size}
}

// injectFault breaks something for a while.
func (s *simulation) injectFault(order []int) {
	n, other, lasts := s.node(order[0]), s.node(order[1]), s.upTo(3*time.Second)
	if s.oneIn(4) {
		lasts *= 4 // long enough for memberlist to declare a death
	}
	var paths []simPath
	fault := dropsAll
	switch s.random.IntN(7) {
	case 0:
		paths = []simPath{{n.addr, other.addr}}
	case 1:
		paths, fault = []simPath{{n.addr, other.addr}}, dropsLarge
	case 2:
		paths = []simPath{{n.addr, other.addr}, {other.addr, n.addr}}
	case 3:
		split := 1 + s.random.IntN(2)
		for _, i := range order[:split] {
			for _, j := range order[split:] {
				paths = append(paths, simPath{s.node(i).addr, s.node(j).addr}, simPath{s.node(j).addr, s.node(i).addr})
			}
		}
	case 4:
		s.during(lasts, "freeze "+n.String(), n.machine.setFrozen)
		return
	case 5:
		if n.lock != nil {
			s.tell("busy %v for %v", n, lasts)
			s.tasks.Go(func() { n.beBusy(lasts) })
		}
		return
	default:
		s.during(lasts, "congest "+n.String(), func(on bool) { n.locked(func() { n.congested = on }) })
		return
	}
	s.during(lasts, fmt.Sprintf("fault %d on %s", fault, paths), func(on bool) {
		s.net.change(func() {
			for _, p := range paths {
				if delete(s.net.faults, p); on {
					s.net.faults[p] = fault
				}
			}
		})
	})
}

func (s *simulation) during(lasts time.Duration, what string, set func(on bool)) {
	s.tell("%s for %v", what, lasts)
	set(true)
	s.tasks.Go(func() {
		time.Sleep(lasts)
		set(false)
	})
}

// restart replaces a node by a new boot, on the same address or another.
func (s *simulation) restart(slot int) {
	how, moves, downtime := s.random.IntN(3), s.oneIn(2), s.upTo(2*time.Second)
	s.mu.Lock()
	old := s.slots[slot]
	busy := s.restarting[slot] || s.faultMix == rollingRestarts && slices.Contains(s.restarting[:], true)
	if !busy {
		s.restarting[slot], s.stopped[old.name] = true, s.faultMix == allFaults
	}
	s.mu.Unlock()
	if busy {
		return
	}
	if s.faultMix == rollingRestarts {
		how = 0
	}
	host := int(old.addr.As4()[3])
	if moves {
		host += simNodes
	}
	s.tell("%s %v", []string{"leave", "kill", "power off"}[how], old)
	s.tasks.Go(func() {
		[]func(){old.leave, old.stop, old.powerOff}[how]()
		time.Sleep(downtime)
		n := s.boot(old.name, host)
		n.addResident()
		s.tell("start %v on %v", n, n.addr)
		n.start()
		n.locked(func() { s.slots[slot], s.restarting[slot] = n, false })
		s.updateDNS()
	})
}
