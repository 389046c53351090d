package consensus

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// bystanderWait is how long founding waits for nodes that are not named, which might hold an earlier cluster.
const bystanderWait tick = 10

// founding makes a cluster's first snapshot, which lists the disks of all named voters. One voter writes it: the
// one with keys, or else the first by name. Only that voter can win the first election, and the others then get
// the snapshot as any empty follower would. So one record on one disk decides whether the cluster exists.
type founding struct {
	since   tick // from when nothing but bystanders was missing
	problem string
	begun   bool
	seedDue bool
	roster  roster
}

func (c *Core) waitsToFound() bool {
	return c.raft != nil && c.named() && c.roster().Cluster == 0 && c.identity.Former == 0
}

// unwanted reports whether a leader has other voters in mind than this node, which is then a gateway whatever its
// configuration says.
func (c *Core) unwanted() bool {
	return slices.ContainsFunc(c.survey.asked, func(name string) bool {
		n := c.answer(name)
		return n != nil && len(n.Wanted) > 0 && !slices.Contains(n.Wanted, c.config.Name)
	})
}

func (c *Core) tryFounding() {
	f := &c.founding
	if !c.waitsToFound() || f.begun || c.leaving {
		return
	}
	var founder string
	if founder, f.problem = c.chooseFounder(); founder != c.config.Name {
		f.since = 0
		return
	}
	if f.since == 0 {
		f.since = c.now
	}
	silent := slices.ContainsFunc(c.survey.asked, func(name string) bool { return c.answer(name) == nil })
	joining := len(c.survey.asked) == 0 && c.now-longAgo < tick(c.config.JoinWait/TickEvery)
	if joining {
		f.since = c.now
	}
	if joining || silent && c.now-f.since < bystanderWait || c.now < c.snapshots.notBefore {
		return
	}
	f.roster = roster{Cluster: c.newID(), Wanted: c.config.Voters}
	for _, name := range c.config.Voters {
		id := c.identity.ID
		if name != c.config.Name {
			id = c.answer(name).ID
		}
		f.roster.Members = append(f.roster.Members, member{ID: id, Name: name})
	}
	if _, err := decodeRoster(f.roster.encode()); err != nil {
		f.problem = "two voters have copies of one folder: stop them and empty their folders of shared keys"
		return
	}
	c.stopRaft()
	c.writer.responses = nil
	if f.begun, f.seedDue = true, c.config.HasKeys; !f.seedDue {
		c.found(0, 0)
	}
}

// chooseFounder returns who is to found the cluster, or else why nobody may.
func (c *Core) chooseFounder() (founder, problem string) {
	voters := c.config.Voters
	var missing, seeds []string
	if c.config.HasKeys {
		seeds = append(seeds, c.config.Name)
	}
	for _, name := range voters {
		if n := c.answer(name); name != c.config.Name && (n == nil || n.ID == 0) {
			missing = append(missing, name)
		}
	}
	for _, name := range c.survey.asked {
		n, named := c.answer(name), slices.Contains(voters, name)
		switch {
		case n == nil:
		case n.Cluster != 0 || n.Busy:
			return "", fmt.Sprintf("%s already holds shared keys, so this node waits for their leader to add it. "+
				"If most voters have lost their disks, recover the cluster from one that has not", name)
		case n.Former != 0 && named:
			return "", fmt.Sprintf("%s was removed from an earlier cluster, so this node waits for that cluster's leader "+
				"to add it. To found a new one, stop %[1]s and empty its folder of shared keys", name)
		case !slices.Equal(n.Voters, voters) && (named || slices.Contains(n.Voters, name)):
			return "", fmt.Sprintf("%s names the voters %s, but this node names %s: give every node the same --shared-keys",
				name, strings.Join(n.Voters, ","), strings.Join(voters, ","))
		case n.Problem != "" && named:
			return "", fmt.Sprintf("%s cannot vote: %s", name, n.Problem)
		case n.HasKeys && named:
			seeds = append(seeds, name)
		}
	}
	switch slices.Sort(seeds); {
	case len(seeds) > 1:
		return "", fmt.Sprintf("%s each have keys, and only one voter's can become the shared keys: "+
			"move the snapshot and append-only log away on all but one, and restart those", strings.Join(seeds, ", "))
	case len(missing) > 0:
		return "", fmt.Sprintf("founding waits for %s: every voter must run and have joined, with its --name as in --shared-keys",
			strings.Join(missing, ", "))
	case len(seeds) == 1:
		return seeds[0], ""
	}
	return voters[0], ""
}

func (c *Core) captureSeed() {
	c.founding.seedDue = false
	c.call(func() { c.snapshots.capture = c.feeder.machine.Snapshot(func() {}) }, func() {
		if c.snapshots.capture == nil {
			c.resume(store.Base{})
			c.snapshots.notBefore = c.now + captureAgain
			return
		}
		c.writeCapture(func(file uint64, size int64, err error) {
			if err != nil {
				c.fail(fmt.Errorf("cannot copy this node's keys to %s: %w. Put that right and restart it", c.folder, err))
				return
			}
			c.found(file, size)
		})
	})
}

func (c *Core) found(file uint64, size int64) {
	r := c.founding.roster
	base := store.Base{Term: 1, Index: 1, File: file, Size: size, Meta: r.encode()}
	c.ballot.Term = max(c.ballot.Term, base.Term)
	c.writer.change(func() {
		c.resume(base)
		c.logger.Info("founded the shared keys", zap.Strings("voters", r.Wanted), zap.Bool("seeded", file != 0))
	}).Install(base)
}

// resume ends an attempt to found, and lets Raft run again from base.
func (c *Core) resume(base store.Base) {
	c.founding, c.ballot.Commit = founding{}, base.Index
	if err := c.startRaft(store.State{Identity: c.identity, Ballot: c.ballot, Base: base}); err != nil {
		c.fail(err)
	}
	c.election.campaign = c.now
}
