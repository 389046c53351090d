package gossip

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/history"
)

const (
	simTimeout = 2 * time.Second
	simDNSName = "mesh.test"
	largeLog   = 16 << 20
	smallLog   = 32 << 10
)

// cluster is a set of meshes on a simulated network, watched by checks.
type cluster struct {
	net            *simNet
	config         Config // what each node's settings start from
	began          time.Time
	seed           uint64          // of the locks' budgets
	revision0      bool            // the nodes that boot next name no revision of the protocol
	mixedRevisions bool            // those on even hosts have the revision before presence
	largeMesh      bool            // the nodes that boot next space their heartbeats as if each link were many
	ownLocks       bool            // the nodes that boot next come from New, not NewWithLock
	keeps          history.Options // of each node's store, if it has patterns

	mu         sync.Mutex // taken under a mesh's lock, never the other way round
	nodes      []*simNode // every boot so far
	messages   []*simMessage
	checks     []check
	violations []string
	timeline   []string
}

func testConfig(name string, bind netip.AddrPort) Config {
	return Config{
		Name: name, ClusterName: "test", Bind: bind, Logger: zap.NewNop(),
		LinkTimeout: simTimeout, ReplayBytes: largeLog, ReplayAge: 5 * time.Minute,
	}
}

func newCluster(network *simNet) *cluster {
	c := &cluster{net: network, config: testConfig("", netip.AddrPort{}), began: time.Now()}
	c.config.Join = []string{simDNSName}
	for _, newCheck := range allChecks {
		c.checks = append(c.checks, newCheck(c))
	}
	return c
}

// serializeBubbles keeps a test to one core under the race detector. In Go 1.26
// a bubble's timers share one detector context, and two cores that fire them at
// once can crash the detector (go.dev/issue/78156).
func serializeBubbles(t *testing.T) {
	if raceDetector {
		cores := runtime.GOMAXPROCS(1)
		t.Cleanup(func() { runtime.GOMAXPROCS(cores) })
	}
}

// scenario runs a script in a bubble, under the same checks as the simulation.
func scenario(t *testing.T, script func(t *testing.T, c *cluster)) {
	t.Helper()
	serializeBubbles(t)
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(newSimNet(time.Millisecond, 256<<10))
		defer func() {
			c.close()
			if len(c.violations) > 0 || t.Failed() {
				t.Error(c.report())
			}
		}()
		script(t, c)
		c.finish()
	})
}

func simAddr(host int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(host)}) }

// boot prepares a node on a new machine at simAddr(host).
func (c *cluster) boot(name string, host int, adjust ...func(*Config)) *simNode {
	core, logs := observer.New(zap.InfoLevel)
	config := c.config
	config.Name, config.Bind, config.Logger = name, netip.AddrPortFrom(simAddr(host), DefaultPort), zap.New(core)
	for _, f := range adjust {
		f(&config)
	}
	n := &simNode{cluster: c, name: name, addr: simAddr(host), logs: logs, subscriptions: map[Topic]*subscription{}, counts: map[Topic][]int{}}
	n.users, n.shown, n.inTouch = map[string]int{}, map[string]shownUser{}, map[string]bool{}
	if options := c.keeps; len(options.Patterns) > 0 {
		options.ReplayAge, options.Logger = config.ReplayAge, config.Logger
		n.history = history.New(options)
		if config.History = n.history; c.ownLocks {
			config.History, config.Keeper = nil, releasedKeeper{n.history}
		}
	}
	var err error
	if c.ownLocks {
		n.mesh, err = New(config, n)
	} else {
		n.lock = newSimLock(n, c.seed<<16+uint64(host))
		n.mesh, err = NewWithLock(config, n, n.lock)
	}
	if err != nil {
		panic(err)
	}
	if n.history != nil {
		n.history.Attach(n.mesh, n.mesh.Boot())
	}
	n.machine = c.net.newMachine(n.addr)
	n.mesh.network = n.machine
	if c.revision0 {
		n.mesh.revision = 0
	} else if c.mixedRevisions && host%2 == 0 {
		n.mesh.revision = presenceRevision - 1
	}
	if c.largeMesh {
		n.mesh.fullRateLinks = 1
	}
	n.mesh.WatchPresence(n.presenceChanged)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = append(c.nodes, n)
	return n
}

// releasedKeeper gives a store the method names of the deprecated Keeper.
type releasedKeeper struct{ HistoryStore }

func (k releasedKeeper) Settle()                           { k.Evict() }
func (k releasedKeeper) Donate(stream io.ReadWriter) error { return k.ServeFetch(stream) }

func (c *cluster) start(name string, host int, adjust ...func(*Config)) *simNode {
	n := c.boot(name, host, adjust...)
	n.start()
	return n
}

// threeNodes starts a, b and c on hosts 1 to 3, and waits for their links.
func (c *cluster) threeNodes(t *testing.T) (_, _, _ *simNode) {
	t.Helper()
	c.net.setName(simDNSName, simAddr(1), simAddr(2), simAddr(3))
	nodes := []*simNode{c.boot("a", 1), c.boot("b", 2), c.boot("c", 3)}
	startTogether(nodes...)
	within(t, 5*time.Second, "a mesh of three", func() bool { return meshed(nodes...) })
	return nodes[0], nodes[1], nodes[2]
}

func startTogether(nodes ...*simNode) {
	var starts sync.WaitGroup
	for _, n := range nodes {
		starts.Go(n.start)
	}
	starts.Wait()
}

// meshed reports whether the nodes have direct links to each other and no others.
func meshed(nodes ...*simNode) bool {
	return !slices.ContainsFunc(nodes, func(n *simNode) bool {
		stats := n.stats()
		return stats.Links != len(nodes)-1 || stats.Relayed > 0
	})
}

func eventually(limit time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for !holds() {
		if !pause(ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}

func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	if !eventually(limit, holds) {
		t.Fatalf("waited %v for %s", limit, what)
	}
}

func (c *cluster) running() []*simNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *simNode) bool { return n.phase != serving })
}

// finish gives a healed cluster time to meet every check's last demands.
func (c *cluster) finish() {
	var unmet []string
	eventually(20*time.Second, func() bool {
		unmet = nil
		for _, n := range c.running() {
			n.locked(func() {
				for _, k := range c.checks {
					unmet = append(unmet, k.outstanding(n)...)
				}
			})
		}
		return len(unmet) == 0
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.violations = append(c.violations, unmet...)
}

func (c *cluster) close() {
	for _, n := range c.nodes {
		n.stop()
	}
	// A bubble's clock stops with its test, and memberlist's probes outlive Shutdown.
	time.Sleep(time.Minute)
}

func (c *cluster) stamp(at time.Time, format string, args ...any) string {
	return fmt.Sprintf("%8.3f ", at.Sub(c.began).Seconds()) + fmt.Sprintf(format, args...)
}

func (c *cluster) tell(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timeline = append(c.timeline, c.stamp(time.Now(), format, args...))
}

func (c *cluster) violateLocked(format string, args ...any) {
	c.violations = append(c.violations, c.stamp(time.Now(), format, args...))
}

// report lists the first violations, and then the faults and logs in order of time.
func (c *cluster) report() string {
	timeline := slices.Clone(c.timeline)
	for _, n := range c.nodes {
		for _, entry := range n.logs.All() {
			timeline = append(timeline, c.stamp(entry.Time, "%v: %s %v", n, entry.Message, entry.ContextMap()))
		}
	}
	slices.Sort(timeline)
	return "violations:\n" + strings.Join(c.violations[:min(len(c.violations), 10)], "\n") + "\nstory:\n" + strings.Join(timeline, "\n")
}
