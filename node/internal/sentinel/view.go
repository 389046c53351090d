// Package sentinel lets clients that know Redis Sentinel find a live node without a load balancer.
//
// A [Watcher] runs on every node. It tells the peers where this node serves, and works out from what they
// tell it which node is the master, by a rule that gives all of them the same one. A [Server] answers
// clients from the Watcher's latest view, and never takes the engine's lock.
package sentinel

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// instance is a node's client port or its Sentinel port, as clients are told of it.
type instance struct {
	boot string
	host string
	port int
}

func (i instance) exists() bool    { return i.boot != "" }
func (i instance) address() string { return net.JoinHostPort(i.host, strconv.Itoa(i.port)) }

// runID has the 40 digits of Redis's.
func (i instance) runID() string { return strings.Repeat("0", max(40-len(i.boot), 0)) + i.boot }

// words is the form of an address in an event.
func (i instance) words() string { return i.host + " " + strconv.Itoa(i.port) }

// topology is all that clients are told.
type topology struct {
	// master is the node that was named last, if one ever was. It is live unless down is set.
	master instance
	down   bool
	// undecided means that there is no live master, but that one is expected in a moment.
	undecided bool
	// starting means that this node does not serve yet, and knows nothing.
	starting bool
	// noMajority means that the keys are shared, and have no leader.
	noMajority bool
	replicas   []instance
	sentinels  []instance // the others
}

func (t *topology) hasMaster() bool { return t.master.exists() && !t.down }

func (t *topology) equal(o *topology) bool {
	return t.master == o.master && t.down == o.down && t.undecided == o.undecided && t.noMajority == o.noMajority &&
		t.starting == o.starting && slices.Equal(t.replicas, o.replicas) && slices.Equal(t.sentinels, o.sentinels)
}

// view is a topology from the time that it came about. Each view leads to the next, so that every
// subscriber follows the changes at its own pace, and the Watcher waits for none.
type view struct {
	topology
	since  time.Time
	events []event // which tell it from the view before

	replaced chan struct{} // closed once next is set
	next     *view
}

func newView(t topology, events []event) *view {
	return &view{topology: t, since: time.Now(), events: events, replaced: make(chan struct{})}
}

// event is a message to subscribers, with Redis's channel and wording.
type event struct{ channel, text string }

func eventsBetween(service string, old, now *topology) (events []event) {
	add := func(channel, format string, args ...any) {
		events = append(events, event{channel, fmt.Sprintf(format, args...)})
	}
	switch {
	case !old.master.exists():
	case now.down && !old.down:
		add("+sdown", "master %s %s", service, old.master.words())
	case now.master.address() != old.master.address():
		add("+switch-master", "%s %s %s", service, old.master.words(), now.master.words())
	case old.down && !now.down:
		add("-sdown", "master %s %s", service, now.master.words())
	}
	if !now.master.exists() {
		return events
	}
	of := "@ " + service + " " + now.master.words()
	for _, r := range without(old.replicas, now.replicas) {
		if r != now.master {
			add("+sdown", "slave %s %s %s", r.address(), r.words(), of)
		}
	}
	for _, r := range without(now.replicas, old.replicas) {
		add("+slave", "slave %s %s %s", r.address(), r.words(), of)
	}
	for _, s := range without(old.sentinels, now.sentinels) {
		add("+sdown", "sentinel %s %s %s", s.runID(), s.words(), of)
	}
	for _, s := range without(now.sentinels, old.sentinels) {
		add("+sentinel", "sentinel %s %s %s", s.runID(), s.words(), of)
	}
	return events
}

func without(all, unwanted []instance) []instance {
	return slices.DeleteFunc(slices.Clone(all), func(i instance) bool { return slices.Contains(unwanted, i) })
}
