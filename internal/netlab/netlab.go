//go:build linux

// Package netlab gives a test hosts of its own, as network namespaces, and breaks the network between them.
package netlab

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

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

// Lab is a network of hosts around a bridge, which lasts until its test ends.
type Lab struct {
	t      testing.TB
	prefix string
	bridge string // the bridge's namespace
	hosts  []*Host
}

// Host is a network namespace with one address.
type Host struct {
	Namespace, IP string
	lab           *Lab
}

// New returns a lab with no hosts, or skips the test where it cannot make one.
func New(t testing.TB) *Lab {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("network namespaces need root")
	}
	redistest.Tool(t, "ip")
	redistest.Tool(t, "nft")
	l := &Lab{t: t, prefix: fmt.Sprintf("grapevine-%d-%d", os.Getpid(), labs.Add(1))}
	l.bridge = l.prefix + "-bridge"
	if out, err := exec.Command("ip", "netns", "add", l.bridge).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %s", out)
	}
	t.Cleanup(func() { l.run("", "ip", "netns", "delete", l.bridge) })
	l.run("link add name br0 up type bridge", "ip", "-n", l.bridge, "-batch", "-")
	return l
}

func (l *Lab) run(input string, command ...string) {
	l.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("%q with input %q: %v\n%s", command, input, err, out)
	}
}

// AddHost returns a host with the next address, from 10.77.0.1 on.
func (l *Lab) AddHost() *Host {
	l.t.Helper()
	number := len(l.hosts) + 1
	h := &Host{lab: l, Namespace: fmt.Sprintf("%s-%d", l.prefix, number), IP: fmt.Sprintf("10.77.0.%d", number)}
	l.run("", "ip", "netns", "add", h.Namespace)
	l.t.Cleanup(func() { l.run("", "ip", "netns", "delete", h.Namespace) })
	l.run(fmt.Sprintf("link add name port%d up master br0 type veth peer name eth0 netns %s", number, h.Namespace),
		"ip", "-n", l.bridge, "-batch", "-")
	l.run("address add "+h.IP+"/24 dev eth0\nlink set lo up\nlink set eth0 up", "ip", "-n", h.Namespace, "-batch", "-")
	h.nft(firewall)
	l.hosts = append(l.hosts, h)
	return h
}

// Heal undoes every DropFrom.
func (l *Lab) Heal() {
	l.t.Helper()
	for _, h := range l.hosts {
		h.nft("flush set ip faults dropped")
	}
}

// DropFrom drops, in silence, all that another host sends to this one.
func (h *Host) DropFrom(from *Host) { h.nft("add element ip faults dropped { " + from.IP + " }") }

// RejectFrom answers another host's TCP with resets, until StopRejecting.
func (h *Host) RejectFrom(from *Host) { h.nft("add element ip faults rejected { " + from.IP + " }") }

// StopRejecting undoes every RejectFrom of this host.
func (h *Host) StopRejecting() { h.nft("flush set ip faults rejected") }

func (h *Host) nft(script string) {
	h.lab.t.Helper()
	h.Inside(func() { h.lab.run(script, "nft", "-f", "-") })
}

// Inside runs a function whose sockets and child processes belong to the host.
// Goroutines that it starts are outside.
func (h *Host) Inside(do func()) {
	h.lab.t.Helper()
	if err := h.enter(do); err != nil {
		h.lab.t.Fatal(err)
	}
}

// Dial connects from the host to a numeric address. Any goroutine may call it.
func (h *Host) Dial(network, address string) (conn net.Conn, err error) {
	if err := h.enter(func() { conn, err = net.DialTimeout(network, address, redistest.Patience) }); err != nil {
		return nil, err
	}
	return conn, err
}

func (h *Host) enter(do func()) error {
	// On a failure the thread stays locked, and so ends with its goroutine.
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	there, err := os.Open("/var/run/netns/" + h.Namespace)
	if err != nil {
		return err
	}
	defer there.Close()
	if err := unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	do()
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	runtime.UnlockOSThread()
	return nil
}
