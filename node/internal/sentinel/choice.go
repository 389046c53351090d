package sentinel

import (
	"slices"
	"time"
)

const (
	// decisionTime is how long a node waits for a leader, or at its start for links that are opening, before it
	// names the longest-running member. Without a majority that still serves pub/sub.
	decisionTime = 3 * time.Second
	// rankDelay is how long the master keeps its role when a younger node ranks before it. That node has just met
	// it, and is about to raise its rank.
	rankDelay = 2 * time.Second
	// ageError is how far two measured ages may differ and still be the same.
	ageError = 100 * time.Millisecond
)

// chooser decides what clients are told. It does no I/O and reads no clock.
type chooser struct {
	shared bool

	master       instance
	waitingSince time.Time // for a leader or for links, or zero
	outrankedAt  time.Time // when a younger node came to rank before the master, or zero
	// provisional means that the last choice may change with time alone.
	provisional bool
}

// choose takes the live members, this node among them, and the leader of the shared keys if there is one.
func (c *chooser) choose(now time.Time, members []member, leader string) topology {
	c.provisional = false
	master, found := findLeader(members, leader)
	t := topology{noMajority: c.shared && leader == ""}
	switch {
	case found:
		c.waitingSince = time.Time{}
	case c.awaitsNews(now, members):
		c.provisional = true
		master, found = c.incumbent(members)
		t.undecided = !found
	default:
		master, found = c.longestRunning(now, members)
	}
	if found {
		c.master = master.clientPort()
	}
	t.master, t.down = c.master, c.master.exists() && !found

	for _, m := range members {
		// Only a node that follows the same leader has the same keys.
		if m.eligible() && m.boot != c.master.boot && leader != "" && m.leader == leader {
			t.replicas = append(t.replicas, m.clientPort())
		}
		if !m.self && !m.Leaving && m.SentinelPort != 0 {
			t.sentinels = append(t.sentinels, m.sentinelPort())
		}
	}
	return t
}

// findLeader prefers a linked boot, since one that has crashed may still be listed under the same name.
func findLeader(members []member, name string) (leader member, found bool) {
	for _, m := range members {
		if m.name == name && m.ClientPort != 0 && (!found || leader.linking) {
			leader, found = m, true
		}
	}
	return leader, found
}

func (c *chooser) awaitsNews(now time.Time, members []member) bool {
	unheard := func(m member) bool { return m.linking && m.ClientPort == 0 }
	if !c.shared && (c.master.exists() || !slices.ContainsFunc(members, unheard)) {
		return false
	}
	if c.waitingSince.IsZero() {
		c.waitingSince = now
	}
	return now.Sub(c.waitingSince) < decisionTime
}

func (c *chooser) incumbent(members []member) (member, bool) {
	if i := slices.IndexFunc(members, func(m member) bool { return m.boot == c.master.boot }); i >= 0 {
		return members[i], true
	}
	return member{}, false
}

func (c *chooser) longestRunning(now time.Time, members []member) (member, bool) {
	incumbent, live := c.incumbent(members)
	candidates := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !m.eligible() })
	if len(candidates) == 0 {
		return incumbent, live
	}
	first := slices.MinFunc(candidates, bySeniority)
	if !live || !incumbent.eligible() || first.age >= incumbent.age-ageError {
		c.outrankedAt = time.Time{}
		return first, true
	}
	if c.outrankedAt.IsZero() {
		c.outrankedAt = now
	}
	if now.Sub(c.outrankedAt) < rankDelay {
		c.provisional = true
		return incumbent, true
	}
	return first, true
}
