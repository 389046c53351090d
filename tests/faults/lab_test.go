//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// firewall filters on input, since a drop on output would tell the sender.
// Resets pass, or two hosts would drop each other's.
const firewall = `table ip faults {
	set dropped { type ipv4_addr; }
	set rejected { type ipv4_addr; }
	chain input {
		type filter hook input priority 0;
		ip saddr @dropped drop
		ip saddr @rejected tcp flags & rst == 0 reject with tcp reset
	}
}`

var labs atomic.Int32

// lab is a network of hosts around a bridge, which lasts until its test ends.
type lab struct {
	t      testing.TB
	prefix string
	bridge string // the bridge's namespace
	hosts  []*host
}

// host is a network namespace with one address.
type host struct {
	lab           *lab
	namespace, ip string
}

func newLab(t testing.TB) *lab {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("network namespaces need root")
	}
	redistest.Tool(t, "ip")
	redistest.Tool(t, "nft")
	l := &lab{t: t, prefix: fmt.Sprintf("grapevine-%d-%d", os.Getpid(), labs.Add(1))}
	l.bridge = l.prefix + "-bridge"
	if out, err := exec.Command("ip", "netns", "add", l.bridge).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %s", out)
	}
	t.Cleanup(func() { l.run("", "ip", "netns", "delete", l.bridge) })
	l.run("link add name br0 up type bridge", "ip", "-n", l.bridge, "-batch", "-")
	proctest.Binary(t) // built before anything is timed
	return l
}

func (l *lab) run(input string, command ...string) {
	l.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("%q with input %q: %v\n%s", command, input, err, out)
	}
}

// addHost returns a host with the next address, from 10.77.0.1 on.
func (l *lab) addHost() *host {
	l.t.Helper()
	number := len(l.hosts) + 1
	h := &host{lab: l, namespace: fmt.Sprintf("%s-%d", l.prefix, number), ip: fmt.Sprintf("10.77.0.%d", number)}
	l.run("", "ip", "netns", "add", h.namespace)
	l.t.Cleanup(func() { l.run("", "ip", "netns", "delete", h.namespace) })
	l.run(fmt.Sprintf("link add name port%d up master br0 type veth peer name eth0 netns %s", number, h.namespace),
		"ip", "-n", l.bridge, "-batch", "-")
	l.run("address add "+h.ip+"/24 dev eth0\nlink set lo up\nlink set eth0 up", "ip", "-n", h.namespace, "-batch", "-")
	h.nft(firewall)
	l.hosts = append(l.hosts, h)
	return h
}

// inside runs a function whose sockets and child processes belong to the host.
// Goroutines that it starts are outside.
func (h *host) inside(do func()) {
	t := h.lab.t
	t.Helper()
	// On a failure the thread stays locked, and so ends with the test's goroutine.
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	defer home.Close()
	there, err := os.Open("/var/run/netns/" + h.namespace)
	must(t, err)
	defer there.Close()
	must(t, unix.Setns(int(there.Fd()), unix.CLONE_NEWNET))
	do()
	must(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
	runtime.UnlockOSThread()
}

func (h *host) nft(script string) {
	h.lab.t.Helper()
	h.inside(func() { h.lab.run(script, "nft", "-f", "-") })
}

// dropFrom drops, in silence, all that another host sends to this one.
func (h *host) dropFrom(from *host) { h.nft("add element ip faults dropped { " + from.ip + " }") }

// cutFrom drops all traffic between this host and each of the others.
func (h *host) cutFrom(others ...*host) {
	for _, other := range others {
		h.dropFrom(other)
		other.dropFrom(h)
	}
}

// resetWith answers TCP between two hosts with resets for a moment, at the
// start of which it calls begun. A connection that stays idle meanwhile survives.
func (h *host) resetWith(other *host, begun func()) {
	h.nft("add element ip faults rejected { " + other.ip + " }")
	other.nft("add element ip faults rejected { " + h.ip + " }")
	begun()
	time.Sleep(200 * time.Millisecond)
	h.nft("flush set ip faults rejected")
	other.nft("flush set ip faults rejected")
}

// heal undoes every cut.
func (l *lab) heal() {
	for _, h := range l.hosts {
		h.nft("flush set ip faults dropped")
	}
}

// throttle limits what each host sends to 50 Mbit/s, behind a queue of 100 ms.
func (l *lab) throttle() {
	l.t.Helper()
	for _, h := range l.hosts {
		shape := exec.Command(redistest.Tool(l.t, "tc"), "-n", h.namespace,
			"qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "50mbit", "burst", "128kb", "latency", "100ms")
		if out, err := shape.CombinedOutput(); err != nil {
			l.t.Skipf("cannot limit a link's rate: %s", out)
		}
	}
}
