//go:build linux

package faults

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestTwentyFiveNodesMesh(t *testing.T) {
	long(t)
	startTwentyFiveNodes(t)
}

func startTwentyFiveNodes(t testing.TB) (times timings) {
	l := newLab(t)
	key := keygen(t)
	nodes := make([]*node, 25)
	for range nodes {
		l.addHost()
	}
	began := time.Now()
	for i, h := range l.hosts {
		nodes[i] = h.launch(nil, fmt.Sprintf("n%d", i), "--join", l.hosts[0].IP, "--cluster-key", key)
	}
	for _, n := range nodes {
		n.awaitReady()
	}
	awaitMesh(nodes...)
	times.add("meshed", time.Since(began), 10*time.Second)

	var subscribers []*redistest.Client
	for _, n := range nodes {
		subscribers = append(subscribers, n.subscriber("c"))
	}
	for _, n := range nodes {
		equal(t, "PUBLISH on "+n.name, n.do("PUBLISH", "c", n.name).String(), ":25")
		for _, subscriber := range subscribers {
			subscriber.Expect(message("c", n.name))
		}
	}
	return times
}

func TestNodesFindEachOtherOnceDNSIsRight(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	redistest.Tool(t, "mount")
	hosts := []*host{l.addHost(), l.addHost(), l.addHost()}
	refusing, silent := l.addHost(), l.addHost()
	silent.cutFrom(hosts...)
	answer := serveDNS(t, refusing)

	// Under `ip netns exec`, a mount is seen by that process alone.
	resolver := filepath.Join(t.TempDir(), "resolv.conf")
	must(t, os.WriteFile(resolver, []byte("nameserver "+refusing.IP+"\n"), 0o600))
	wrapper := []string{"sh", "-c", `mount --bind "$0" /etc/resolv.conf && exec "$@"`, resolver}
	var nodes []*node
	for i, h := range hosts {
		nodes = append(nodes, h.launch(wrapper, string(rune('a'+i)), "--join", "mesh.test"))
	}
	for _, n := range nodes {
		n.awaitReady()
		n.AwaitOutput("no such host")
	}

	answer.Store(&[]*host{refusing, silent})
	for _, n := range nodes {
		n.AwaitOutput(silent.IP + ":7946")
		equal(t, "members", n.info("mesh_members"), 1)
	}

	answer.Store(&hosts)
	corrected := time.Now()
	awaitMesh(nodes...)
	logFigure(t, "meshed %v after DNS was right", time.Since(corrected).Round(time.Millisecond))
	subscriber := nodes[0].subscriber("c")
	for _, n := range nodes {
		n.expectDelivery("c", subscriber)
	}
}

// serveDNS answers every name with the hosts last stored, and until then with no such host.
func serveDNS(t *testing.T, on *host) *atomic.Pointer[[]*host] {
	answer := new(atomic.Pointer[[]*host])
	server := &dns.Server{Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, question := new(dns.Msg).SetReply(query), query.Question[0]
		reply.Authoritative = true
		if hosts := answer.Load(); hosts == nil {
			reply.Rcode = dns.RcodeNameError
		} else if question.Qtype == dns.TypeA {
			for _, h := range *hosts {
				header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
				reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: net.ParseIP(h.IP)})
			}
		}
		_ = w.WriteMsg(reply) // a node asks again
	})}
	var err error
	on.Inside(func() { server.PacketConn, err = net.ListenPacket("udp", on.IP+":53") })
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.ActivateAndServe() }) // it ends with the error of its closed socket
	t.Cleanup(func() {
		server.PacketConn.Close()
		serving.Wait()
	})
	return answer
}
