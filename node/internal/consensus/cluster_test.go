package consensus_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc64"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
)

// ledger is a state that tells any two histories apart.
type ledger struct{ Writes, Sum uint64 }

var crcTable = crc64.MakeTable(crc64.ISO)

func (l ledger) add(data []byte) ledger {
	return ledger{l.Writes + 1, crc64.Update(l.Sum, crcTable, data)}
}

func (l ledger) Encode(w io.Writer) error { return binary.Write(w, binary.LittleEndian, l) }
func (l ledger) Release()                 {}

// seed is what a node with keys from before holds.
var seed = ledger{Sum: 42}

// cluster is a simulated world whose Machines check every promise of consensus.Machine as they are called.
type cluster struct {
	*sim.World
	t        *testing.T
	seed     uint64
	machines map[string]*machine
	history  []ledger // the committed state after each number of writes
	leaders  map[uint64]string
	serial   int
	violated func(string)
}

// newCluster has a node for each letter of nodes, of which those in voters are named.
func newCluster(t *testing.T, seed uint64, nodes, voters string) *cluster {
	c := &cluster{World: sim.New(seed), t: t, seed: seed, machines: map[string]*machine{}, history: []ledger{{}}, leaders: map[uint64]string{}}
	c.violated = func(what string) { c.fatalf("%s", what) }
	for _, name := range letters(nodes) {
		config := consensus.Config{Name: name, Voters: letters(voters), Members: c.running}
		c.Add(config, func(log consensus.Log) consensus.Machine {
			c.machines[name] = &machine{cluster: c, node: c.Node(name), log: log}
			return c.machines[name]
		})
	}
	return c
}

func letters(s string) []string { return strings.Split(s, "") }

func (c *cluster) running() (names []string) {
	for _, node := range c.Nodes() {
		if node.Up() {
			names = append(names, node.Name)
		}
	}
	return names
}

func (c *cluster) fatalf(format string, args ...any) {
	c.t.Helper()
	for _, node := range c.Nodes() {
		c.t.Logf("%s: %+v", node.Name, node.Status())
	}
	c.t.Fatalf("seed %d at %v: %s", c.seed, c.Now(), fmt.Sprintf(format, args...))
}

func (c *cluster) await(what string, limit time.Duration, done func() bool) {
	c.t.Helper()
	if !c.RunUntil(limit, done) {
		c.fatalf("%v passed without %s", limit, what)
	}
}

func (c *cluster) start(nodes ...*sim.Node) {
	c.t.Helper()
	for _, node := range nodes {
		if err := node.Start(); err != nil {
			c.fatalf("%s does not start: %v", node.Name, err)
		}
	}
}

// found starts every node, and returns once a write has reached the named voters.
func (c *cluster) found() *cluster {
	c.t.Helper()
	c.start(c.Nodes()...)
	c.converge(strings.Join(c.Nodes()[0].Voters, ""))
	return c
}

// write makes every node that believes that it leads propose a write and start a read.
func (c *cluster) write() {
	for _, node := range c.Nodes() {
		if m := c.machines[node.Name]; node.Up() && m.term != 0 {
			node.After(0, m.write)
		}
	}
}

// load writes about that often until the returned function is called.
func (c *cluster) load(every time.Duration) (stop func()) {
	stopped := false
	var next func()
	next = func() {
		if !stopped {
			c.write()
			c.After(c.Between(0, 2*every), next)
		}
	}
	next()
	return func() { stopped = true }
}

// pause returns how long it takes from now until a write that has not been proposed yet commits under a new leader.
func (c *cluster) pause(old *sim.Node) time.Duration {
	c.t.Helper()
	began := c.Now()
	c.await("a new leader", 10*time.Second, func() bool {
		leader := c.Leader()
		return leader != nil && leader != old && c.machines[leader.Name].term != 0
	})
	before := len(c.history)
	c.write()
	c.await("a write", time.Second, func() bool { return len(c.history) > before })
	return c.Now() - began
}

// converge waits until exactly the given nodes vote, and they all hold the whole history and a new write.
func (c *cluster) converge(voters string) {
	c.t.Helper()
	defer c.load(50 * time.Millisecond)()
	writes := uint64(len(c.history))
	for range 300 {
		if c.Run(100 * time.Millisecond); c.converged(letters(voters), writes) {
			return
		}
	}
	c.fatalf("the voters did not become %s, with %d writes", voters, writes)
}

func (c *cluster) converged(voters []string, writes uint64) bool {
	leader := c.Leader()
	if leader == nil || !slices.EqualFunc(leader.Status().Voters, voters, func(v consensus.Voter, name string) bool {
		return v.Name == name && !v.Learner && v.Reachable
	}) {
		return false
	}
	for _, node := range c.Nodes() {
		status, votes := node.Status(), slices.Contains(voters, node.Name)
		if votes && (c.machines[node.Name].committed.Writes < writes || status.Leader != leader.Name) {
			return false
		}
	}
	return true
}

func (c *cluster) follower() *sim.Node {
	for _, node := range c.Nodes() {
		if node.Status().Role == consensus.RoleFollower {
			return node
		}
	}
	c.fatalf("there is no follower")
	return nil
}

func (c *cluster) awaitProblem(name string, words ...string) {
	c.t.Helper()
	c.await(fmt.Sprintf("%s reporting %q", name, words), 10*time.Second, func() bool {
		problem := c.Node(name).Status().Problem
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(problem, word) })
	})
}

// machine runs ahead of the log while it leads, as the real one does.
type machine struct {
	cluster *cluster
	node    *sim.Node
	log     consensus.Log

	restored   bool
	index      uint64
	entryTerm  uint64
	committed  ledger
	ahead      ledger // with its own proposals
	proposedIn uint64
	term       uint64
	reads      []uint64 // for each round, the writes that had been acknowledged when it began
	confirmed  int
}

func (m *machine) check(ok bool, what string) {
	if !ok {
		m.cluster.violated(m.node.Name + " " + what)
	}
}

func (m *machine) write() {
	if m.term == 0 {
		return
	}
	c := m.cluster
	c.serial++
	data := fmt.Appendf(nil, "%d%*s", c.serial, c.Rand.IntN(200), "")
	m.ahead = m.ahead.add(data)
	m.log.Propose(m.term, data)
	m.reads = append(m.reads, uint64(len(c.history)-1))
	m.log.Confirm(m.term, uint64(len(m.reads)))
}

func (m *machine) agree() {
	c := m.cluster
	if m.committed.Writes == uint64(len(c.history)) {
		c.history = append(c.history, m.committed)
	}
	m.check(m.committed.Writes < uint64(len(c.history)) && c.history[m.committed.Writes] == m.committed, "has another history")
}

func (m *machine) Apply(entries []consensus.Entry) {
	m.check(m.restored, "got Apply before Restore")
	for _, entry := range entries {
		m.check(m.index == 0 || entry.Index == m.index+1, "got a gap")
		m.check(m.term == 0 || entry.Term == m.term, "got another term's entry before Follow")
		m.index, m.entryTerm = entry.Index, entry.Term
		if entry.Term > m.proposedIn && m.ahead != m.committed {
			m.log.Rebuild()
			m.proposedIn, m.ahead = 0, ledger{Writes: 1 << 60}
		}
		if len(entry.Data) > 0 {
			if m.ahead == m.committed {
				m.ahead = m.ahead.add(entry.Data)
			}
			m.committed = m.committed.add(entry.Data)
			m.agree()
		}
	}
}

func (m *machine) Lead(term uint64) {
	m.check(m.term == 0 && m.entryTerm == term && m.ahead == m.committed, "got Lead before it was ready")
	m.check(m.cluster.leaders[term] == "", "leads in a term that was led before")
	m.cluster.leaders[term] = m.node.Name
	m.term, m.proposedIn, m.reads, m.confirmed = term, term, nil, 0
}

func (m *machine) Follow() {
	m.check(m.term != 0, "got Follow without Lead")
	m.term = 0
}

func (m *machine) Confirmed(term, round uint64) {
	m.check(term == m.term && m.committed.Writes >= m.reads[round-1], "confirmed a stale read")
	m.confirmed = int(round)
}

func (m *machine) Snapshot(mark func()) consensus.Capture {
	switch {
	case !m.restored:
		m.check(m.node.HasKeys, "was asked for keys that it does not have")
		return seed
	case m.term == 0 && m.ahead != m.committed:
		return nil
	}
	mark()
	return m.ahead
}

func (m *machine) Restore(r io.Reader) (err error) {
	m.check(m.term == 0, "got Restore while it led")
	m.committed = ledger{}
	if r != nil {
		if err = binary.Read(r, binary.LittleEndian, &m.committed); err == nil {
			m.agree()
		}
	}
	m.restored, m.index, m.ahead = true, 0, m.committed
	return err
}
