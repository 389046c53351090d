//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	password      = "lab password"
	eventsChannel = "__grapevine__:events"
)

// node is one run of grapevine on a host, on the default ports. Its methods
// belong to the test's goroutine.
type node struct {
	*host
	*proctest.Process
	t       testing.TB
	name    string
	secured bool
	bootID  string            // see boot
	admin   *redistest.Client // opened on first use
}

// keygen returns a new cluster key.
func keygen(t testing.TB) string {
	t.Helper()
	out, err := exec.Command(proctest.Binary(t), "keygen").Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}

// launch starts a node without waiting for it. With a cluster key it gets a
// password too, and without one it leaves protected mode. A wrapper is a
// command that ends by executing its arguments.
func (h *host) launch(wrapper []string, name string, flags ...string) *node {
	t := h.lab.t
	t.Helper()
	n := &node{host: h, t: t, name: name, secured: slices.Contains(flags, "--cluster-key")}
	access := []string{"--protected-mode", "no"}
	if n.secured {
		access = []string{"--requirepass", password}
	}
	n.Process = proctest.Start(t, nil, slices.Concat([]string{"ip", "netns", "exec", h.Namespace}, wrapper,
		[]string{proctest.Binary(t), "--bind", h.IP, "--name", name}, access, flags)...)
	return n
}

// start runs a node that joins the lab's first two hosts, and waits until it takes clients.
func (h *host) start(name string, flags ...string) *node {
	h.lab.t.Helper()
	n := h.launch(nil, name, append([]string{"--join", "10.77.0.1,10.77.0.2"}, flags...)...)
	n.awaitReady()
	return n
}

// mesh runs linked nodes, named a, b, c and so on, each on a new host.
func (l *lab) mesh(size int, flags ...string) []*node {
	l.t.Helper()
	for range size {
		l.addHost()
	}
	var nodes []*node
	for i, h := range l.hosts[len(l.hosts)-size:] {
		nodes = append(nodes, h.start(string(rune('a'+i)), flags...))
	}
	awaitMesh(nodes...)
	return nodes
}

func (l *lab) threeNodes(flags ...string) (a, b, c *node) {
	l.t.Helper()
	nodes := l.mesh(3, flags...)
	return nodes[0], nodes[1], nodes[2]
}

// awaitMesh waits until each node has a direct link to every other, and no more.
func awaitMesh(nodes ...*node) {
	for _, n := range nodes {
		n.t.Helper()
		n.awaitInfo("mesh_links", len(nodes)-1)
		n.awaitInfo("mesh_links_relayed", 0)
		n.boot()
	}
}

// boot returns the id of this run. It asks only once, so it still answers after the run has ended.
func (n *node) boot() string {
	n.t.Helper()
	if n.bootID == "" {
		n.bootID = n.member(n, "boot")
	}
	return n.bootID
}

func (n *node) awaitReady() {
	n.t.Helper()
	n.AwaitOutput("ready for clients")
}

// dial opens a client on the node's own host, where no fault reaches it.
func (n *node) dial() *redistest.Client { return n.dialFrom(n.host) }

func (n *node) dialFrom(h *host) (c *redistest.Client) {
	n.t.Helper()
	h.Inside(func() { c = redistest.Dial(n.t, n.IP+":6379") })
	if n.secured {
		c.Check("+OK", "AUTH", password)
	}
	return c
}

// subscriber opens a client whose subscriptions are confirmed.
func (n *node) subscriber(channels ...string) *redistest.Client {
	n.t.Helper()
	c := n.dial()
	for i, channel := range channels {
		c.Check(fmt.Sprintf(`*["subscribe" %q :%d]`, channel, i+1), "SUBSCRIBE", channel)
	}
	return c
}

func (n *node) do(args ...string) redistest.Frame {
	n.t.Helper()
	if n.admin == nil {
		n.admin = n.dial()
	}
	return n.admin.Do(args...)
}

// info returns a number from MESH INFO or INFO.
func (n *node) info(field string) int {
	n.t.Helper()
	command := []string{"INFO"}
	if strings.HasPrefix(field, "mesh_") {
		command = []string{"MESH", "INFO"}
	}
	return n.number(n.do(command...).InfoField(field))
}

func (n *node) number(text string) int {
	n.t.Helper()
	value, err := strconv.Atoi(text)
	must(n.t, err)
	return value
}

func (n *node) awaitInfo(field string, want int) {
	n.t.Helper()
	redistest.Eventually(n.t, fmt.Sprintf("%s:%d on %s", field, want, n.name), func() bool { return n.info(field) == want })
}

// member returns a field of a peer in MESH NODES, or "" if it is not listed.
func (n *node) member(peer *node, field string) string {
	n.t.Helper()
	for _, m := range n.do("MESH", "NODES").Items {
		if m.Field("name").Text == peer.name {
			return m.Field(field).Text
		}
	}
	return ""
}

func (n *node) awaitMember(peer *node, field, want string) {
	n.t.Helper()
	redistest.Eventually(n.t, fmt.Sprintf("%s to show %s with %s %q", n.name, peer.name, field, want),
		func() bool { return n.member(peer, field) == want })
}

// subscribers returns the cluster's count for a channel, as this node has it.
func (n *node) subscribers(channel string) int {
	n.t.Helper()
	return n.number(n.do("PUBSUB", "NUMSUB", channel).Field(channel).Text)
}

// expectDelivery checks that a message published here has one subscriber, and reaches it.
func (n *node) expectDelivery(channel string, to *redistest.Client) {
	n.t.Helper()
	equal(n.t, "PUBLISH "+channel+" on "+n.name, n.do("PUBLISH", channel, n.name).String(), ":1")
	to.Expect(message(channel, n.name))
}

func (n *node) freeze() {
	n.t.Helper()
	must(n.t, n.Signal(syscall.SIGSTOP))
	redistest.Eventually(n.t, n.name+" to stop", func() bool { return n.proc("status", "State:")[0] == "T" })
}

func (n *node) thaw() { must(n.t, n.Signal(syscall.SIGCONT)) }

// terminate sends SIGTERM, and returns how long a clean exit took.
func (n *node) terminate() time.Duration {
	n.t.Helper()
	began := time.Now()
	must(n.t, n.Signal(syscall.SIGTERM))
	equal(n.t, "exit code of "+n.name, n.Wait(), 0)
	return time.Since(began)
}

// proc returns the words after a label in one of the process's files in /proc.
func (n *node) proc(file, label string) []string {
	n.t.Helper()
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", n.Pid, file))
	must(n.t, err)
	_, rest, _ := strings.Cut(string(content), label)
	return strings.Fields(rest)
}

func (n *node) peakMemoryMB() int { return n.number(n.proc("status", "VmHWM:")[0]) >> 10 }

// wireBytes counts all that the host has received from others, headers included.
func (n *node) wireBytes() int { return n.number(n.proc("net/dev", "eth0:")[0]) }

func message(channel, payload string) string {
	return fmt.Sprintf(`*["message" %q %q]`, channel, payload)
}

func event(kind string, about *node) string {
	return message(eventsChannel, fmt.Sprintf(`{"event":%q,"node":%q,"boot":%q}`, kind, about.name, about.boot()))
}

func gap(about *node, reason string) string {
	return message(eventsChannel, fmt.Sprintf(`{"event":"gap","node":%q,"reason":%q,"boot":%q}`, about.name, reason, about.boot()))
}

// hasUnacknowledged reports whether TCP here still holds data for another host.
func (n *node) hasUnacknowledged(to *host) bool {
	n.t.Helper()
	out, err := exec.Command(redistest.Tool(n.t, "ss"), "-N", n.Namespace, "-Htn", "dst", to.IP).Output()
	must(n.t, err)
	const sendQueue = 2
	return strings.Fields(string(out))[sendQueue] != "0"
}
