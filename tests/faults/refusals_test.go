//go:build linux

package faults

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestOtherClusterOnDeadMembersAddressStaysApart(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	a, b, c := l.threeNodes()
	c.Crash()
	// It joins nobody: the old cluster comes to it, looking for its member.
	outsider := c.launch(nil, "c", "--cluster-name", "other")
	outsider.awaitReady()
	ours, theirs := b.subscriber("c"), outsider.subscriber("c")
	outsider.AwaitOutput("peer refused: different cluster name")
	a.AwaitOutput("peer refused: different cluster name")
	a.awaitMember(c, "state", "failed")

	// Each subscriber's next message would be the other cluster's, had one crossed.
	for range 3 {
		a.expectDelivery("c", ours)
		outsider.expectDelivery("c", theirs)
	}
	equal(t, "members of the other cluster", outsider.info("mesh_members"), 1)
	equal(t, "links ever opened to it", outsider.info("mesh_links_opened"), 0)
	equal(t, "links", a.info("mesh_links"), 1)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	key := keygen(t)
	nodes := l.mesh(2, "--cluster-key", key)
	a := nodes[0]
	for cause, flags := range map[string][]string{
		"wrong cluster key":               {"--cluster-key", keygen(t)},
		"only one side has a cluster key": nil,
		"different cluster name":          {"--cluster-key", key, "--cluster-name", "other"},
	} {
		outsider := l.addHost().start("outsider", flags...)
		outsider.AwaitOutput("peer refused: " + cause)
		a.AwaitOutput("peer refused: " + cause)
		equal(t, "members of a node with "+cause, outsider.info("mesh_members"), 1)
	}

	const version = 200
	newer := a.dialMeshPort()
	newer.SendRaw([]byte{'G', version, 1})
	newer.ExpectClosed()
	a.AwaitOutput("peer refused: different protocol version")
	equal(t, "members", a.info("mesh_members"), 2)
}

func TestSilenceAndGarbageOnMeshPortAreDropped(t *testing.T) {
	t.Parallel()
	nodes := newLab(t).mesh(2)
	a, b := nodes[0], nodes[1]
	f := startFlow(a, b, load{rate: 100})
	var connections []*redistest.Client
	for _, opening := range []string{"", "G", "G\x01\x00\xff\xff", "GET / HTTP/1.1\r\n\r\n", "*1\r\n$4\r\nPING\r\n"} {
		for range 10 {
			connection := b.dialMeshPort()
			connection.SendRaw([]byte(opening))
			connections = append(connections, connection)
		}
	}
	for _, connection := range connections {
		connection.ExpectClosed()
	}
	f.expectWhole()
	equal(t, "members", b.info("mesh_members"), 2)
}

func (n *node) dialMeshPort() (c *redistest.Client) {
	n.t.Helper()
	n.Inside(func() { c = redistest.Dial(n.t, n.IP+":7946") })
	return c
}
