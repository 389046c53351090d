package sentinel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// simNode is the deciding part of a Watcher, on a clock that is set wrong.
type simNode struct {
	name      string
	skew      time.Duration
	began     time.Duration
	seniority seniority
	chooser   chooser
	ranks     map[*simNode]int64 // of its linked peers, as they last arrived
}

type simCluster struct {
	random *rand.Rand
	now    time.Duration
	nodes  []*simNode // the oldest first
}

func (c *simCluster) refresh(n *simNode) {
	describe := func(m *simNode, rank int64) member {
		return member{
			name: m.name, boot: m.name, self: m == n, age: c.now - m.began,
			profile: profile{Announcement: Announcement{ClientPort: 1}, Rank: rank},
		}
	}
	members := []member{describe(n, 0)}
	for _, peer := range c.nodes {
		if rank, linked := n.ranks[peer]; linked {
			m := describe(peer, rank)
			m.age -= time.Duration(c.random.Int64N(int64(ageError / 2))) // the handshake took a while
			members = append(members, m)
		}
	}
	now := epoch.Add(c.now + n.skew)
	members[0].Rank = n.seniority.update(now, members[0].age, members)
	n.chooser.choose(now, members, "")
}

// exchange lets every node hear from every other in a random order, until no rank changes.
func (c *simCluster) exchange(check func()) {
	for changed := true; changed; {
		changed = false
		for _, pair := range c.random.Perm(len(c.nodes) * len(c.nodes)) {
			if from, to := c.nodes[pair/len(c.nodes)], c.nodes[pair%len(c.nodes)]; from != to && to.ranks[from] != from.seniority.rank {
				to.ranks[from], changed = from.seniority.rank, true
				c.refresh(to)
				check()
			}
		}
	}
}

func (c *simCluster) add(name string) *simNode {
	n := &simNode{name: name, began: c.now, skew: time.Duration(c.random.IntN(2000)-1000) * time.Minute, ranks: map[*simNode]int64{}}
	if c.random.IntN(2) == 0 { // else it starts without having found its peers
		for _, peer := range c.nodes {
			n.ranks[peer] = peer.seniority.rank
		}
	}
	c.nodes = append(c.nodes, n)
	c.refresh(n)
	return n
}

func TestAllNameTheLongestRunningWhateverTheirClocksSay(t *testing.T) {
	for seed := range uint64(300) {
		c := &simCluster{random: rand.New(rand.NewPCG(seed, 0))}
		for step := range 20 {
			c.now += time.Second + time.Duration(c.random.IntN(100))*time.Second
			if len(c.nodes) > 1 && c.random.IntN(5) < 2 {
				i := c.random.IntN(len(c.nodes))
				c.nodes = slices.Delete(c.nodes, i, i+1)
				for _, n := range c.nodes {
					c.refresh(n)
				}
			} else {
				running := c.nodes
				c.add(fmt.Sprint(c.random.Uint32()))
				c.now += time.Duration(c.random.IntN(3)) * time.Minute
				c.exchange(func() {
					if slices.ContainsFunc(running, func(n *simNode) bool { return n.chooser.master.boot != running[0].name }) {
						t.Fatalf("seed %d, step %d: a new node took the role for a moment", seed, step)
					}
				})
			}
			for i, n := range c.nodes {
				if n.chooser.master.boot != c.nodes[0].name {
					t.Fatalf("seed %d, step %d: node %d does not name the oldest", seed, step, i)
				}
			}
		}
	}
}

func TestNodesThatStartAtOnceAgree(t *testing.T) {
	for seed := range uint64(300) {
		c := &simCluster{random: rand.New(rand.NewPCG(seed, 0))}
		for range 5 {
			c.now += time.Duration(c.random.IntN(10)) * time.Millisecond
			c.add(fmt.Sprint(c.random.Uint32()))
		}
		c.exchange(func() {})
		if slices.ContainsFunc(c.nodes, func(n *simNode) bool { return n.chooser.master != c.nodes[0].chooser.master }) {
			t.Fatalf("seed %d: they disagree", seed)
		}
	}
}

func serving(name string, rank int64) member {
	return member{name: name, boot: name, profile: profile{Announcement: Announcement{Host: name, ClientPort: 1}, Rank: rank}}
}

func TestChoices(t *testing.T) {
	a, b, c := serving("a", 1), serving("b", 2), serving("c", 3)
	leaving, loading, unheard := a, serving("d", 0), member{name: "a", boot: "a", linking: true}
	leaving.Leaving = true
	crashed := b
	crashed.boot, crashed.linking = "earlier", true
	aged := b
	aged.age = time.Hour
	type step struct {
		after   time.Duration
		members []member
		leader  string
		want    string
	}
	for name, test := range map[string]struct {
		shared bool
		steps  []step
	}{
		"a loading node is not named":        {false, []step{{0, []member{b, loading}, "", "b"}}},
		"a leaving node passes the role on":  {false, []step{{0, []member{a, b}, "", "a"}, {0, []member{leaving, b}, "", "b"}}},
		"the last node keeps it":             {false, []step{{0, []member{a}, "", "a"}, {0, []member{leaving}, "", "a"}}},
		"a start waits for an opening link":  {false, []step{{0, []member{b, unheard}, "", "undecided"}, {0, []member{b, a}, "", "a"}}},
		"but not for ever":                   {false, []step{{0, []member{b, unheard}, "", "undecided"}, {decisionTime, []member{b, unheard}, "", "b"}}},
		"a rank that stays lower wins":       {false, []step{{0, []member{aged}, "", "b"}, {0, []member{aged, a}, "", "b"}, {rankDelay, []member{aged, a}, "", "a"}}},
		"the leader comes before the oldest": {true, []step{{0, []member{a, b}, "b", "b"}}},
		"and before its earlier boot":        {true, []step{{0, []member{a, crashed, b}, "b", "b"}, {0, []member{a, b, crashed}, "b", "b"}}},
		"a live master outlasts an election": {true, []step{{0, []member{a, b, c}, "b", "b"}, {0, []member{a, b, c}, "", "b"}, {0, []member{a, b, c}, "c", "c"}}},
		"a dead one is never named": {true, []step{
			{0, []member{a, b}, "b", "b"}, {0, []member{a}, "b", "undecided"}, {time.Second, []member{a}, "", "undecided"},
			{decisionTime, []member{a}, "", "a"}, {0, []member{a, c}, "c", "c"}, {time.Hour, []member{a}, "", "undecided"},
		}},
	} {
		chooser, now := chooser{shared: test.shared}, epoch
		for i, s := range test.steps {
			now = now.Add(s.after)
			got := "undecided"
			if topology := chooser.choose(now, s.members, s.leader); topology.hasMaster() {
				got = topology.master.boot
			} else if !topology.undecided {
				got = "none"
			}
			if got != s.want {
				t.Errorf("%s: step %d gives %s, want %s", name, i, got, s.want)
			}
		}
	}
}

func TestEventsAreWordedAsRedisWordsThem(t *testing.T) {
	a, b, c := instance{"a", "10.0.0.1", 6379}, instance{"b", "::2", 6380}, instance{"c", "10.0.0.3", 26379}
	id := "000000000000000000000000000000000000000c"
	old := topology{}
	for _, step := range []struct {
		now  topology
		want []event
	}{
		{topology{master: a}, nil},
		{topology{master: a, replicas: []instance{b}, sentinels: []instance{c}}, []event{
			{"+slave", "slave [::2]:6380 ::2 6380 @ m 10.0.0.1 6379"}, {"+sentinel", "sentinel " + id + " 10.0.0.3 26379 @ m 10.0.0.1 6379"},
		}},
		{topology{master: a, down: true, replicas: []instance{b}}, []event{
			{"+sdown", "master m 10.0.0.1 6379"}, {"+sdown", "sentinel " + id + " 10.0.0.3 26379 @ m 10.0.0.1 6379"},
		}},
		{topology{master: a, replicas: []instance{b}}, []event{{"-sdown", "master m 10.0.0.1 6379"}}},
		{topology{master: b}, []event{{"+switch-master", "m 10.0.0.1 6379 ::2 6380"}}},
	} {
		if got := eventsBetween("m", &old, &step.now); !slices.Equal(got, step.want) {
			t.Errorf("from %+v to %+v: %q", old, step.now, got)
		}
		old = step.now
	}
}
