//go:build linux

package faults

import (
	"os/exec"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/netlab"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// lab is a network whose hosts run nodes.
type lab struct {
	*netlab.Lab
	t     testing.TB
	hosts []*host
}

type host struct {
	*netlab.Host
	lab *lab
}

func newLab(t testing.TB) *lab {
	t.Helper()
	l := &lab{Lab: netlab.New(t), t: t}
	proctest.Binary(t) // built before anything is timed
	return l
}

// addHost returns a host with the next address, from 10.77.0.1 on.
func (l *lab) addHost() *host {
	l.t.Helper()
	h := &host{l.AddHost(), l}
	l.hosts = append(l.hosts, h)
	return h
}

// cutFrom drops all traffic between this host and each of the others.
func (h *host) cutFrom(others ...*host) {
	for _, other := range others {
		h.DropFrom(other.Host)
		other.DropFrom(h.Host)
	}
}

// resetWith answers TCP between two hosts with resets for a moment, at the
// start of which it calls begun. A connection that stays idle meanwhile survives.
func (h *host) resetWith(other *host, begun func()) {
	h.RejectFrom(other.Host)
	other.RejectFrom(h.Host)
	begun()
	time.Sleep(200 * time.Millisecond)
	h.StopRejecting()
	other.StopRejecting()
}

// throttle limits what each host sends to 50 Mbit/s, behind a queue of 100 ms.
func (l *lab) throttle() {
	l.t.Helper()
	for _, h := range l.hosts {
		shape := exec.Command(redistest.Tool(l.t, "tc"), "-n", h.Namespace,
			"qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "50mbit", "burst", "128kb", "latency", "100ms")
		if out, err := shape.CombinedOutput(); err != nil {
			l.t.Skipf("cannot limit a link's rate: %s", out)
		}
	}
}
