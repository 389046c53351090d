package gossip

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"
)

const echoService = "echo"

// bootEchoing prepares a node whose service says the node's address, and then repeats what it is sent.
func (c *cluster) bootEchoing(name string, host int) *simNode {
	n := c.boot(name, host)
	n.mesh.Service(echoService).Handle(func(stream net.Conn) {
		if _, err := stream.Write(n.addr.AsSlice()); err == nil {
			_, _ = io.Copy(stream, stream)
		}
	})
	return n
}

func (c *cluster) threeEchoing(t *testing.T) (_, _, _ *simNode) {
	t.Helper()
	c.net.setName(simDNSName, simAddr(1), simAddr(2), simAddr(3))
	nodes := []*simNode{c.bootEchoing("a", 1), c.bootEchoing("b", 2), c.bootEchoing("c", 3)}
	startTogether(nodes...)
	within(t, 5*time.Second, "a mesh of three", func() bool { return meshed(nodes...) })
	return nodes[0], nodes[1], nodes[2]
}

// dialEcho demands a stream to the very node within a quarter of a second.
func dialEcho(t *testing.T, from, to *simNode) net.Conn {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
	defer cancel()
	stream, err := from.mesh.Service(echoService).Dial(ctx, to.name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stream.Close() })
	expectBytes(t, stream, to.addr.AsSlice())
	return stream
}

func expectBytes(t *testing.T, stream net.Conn, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(stream, got); err != nil || !slices.Equal(got, want) {
		t.Fatalf("read %v, %v; want %v", got, err, want)
	}
}

func expectEchoAfterSilence(t *testing.T, stream net.Conn) {
	t.Helper()
	time.Sleep(5 * simTimeout)
	if _, err := stream.Write([]byte("ping")); err != nil {
		t.Fatal(err)
	}
	expectBytes(t, stream, []byte("ping"))
}

func TestServicesAreDialledByNameWhileBothLocksAreHeld(t *testing.T) {
	for _, keys := range [][]string{nil, {GenerateKey()}} {
		scenario(t, func(t *testing.T, c *cluster) {
			c.config.Keys = keys
			a, b, _ := c.threeEchoing(t)
			service := a.mesh.Service(echoService)
			var stream net.Conn
			func() {
				for _, n := range []*simNode{a, b} {
					n.mesh.Lock()
					defer n.mesh.Unlock()
				}
				stream = dialEcho(t, a, b)
				if got := service.Members(); !slices.Equal(got, []string{"b", "c"}) {
					t.Errorf("the members are %q", got)
				}
			}()
			expectEchoAfterSilence(t, stream)
			if _, err := service.Dial(t.Context(), "d"); err == nil || !strings.Contains(err.Error(), `named "d"`) {
				t.Errorf("dialling a name that nobody has: %v", err)
			}
			if a.logged("disagree") > 0 {
				t.Error("nodes with the same services logged a disagreement")
			}
		})
	}
}

func TestAServiceIsFoundAtOnceOnItsNewAddress(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeEchoing(t)
		b.powerOff()
		moved := c.bootEchoing("b", 4)
		moved.start()
		dialEcho(t, a, moved)
		dialEcho(t, moved, a)
	})
}

func TestAServiceIsNotTakenForThatOfAnAddressesNextOwner(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, _ := c.threeEchoing(t)
		b.stop()
		c.bootEchoing("d", 2).start()
		if _, err := a.mesh.Service(echoService).Dial(t.Context(), "b"); err == nil || !strings.Contains(err.Error(), string(refusedMember)) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAServiceIsReachedAtOnceAfterMemberlistGaveItUp(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, third := c.threeEchoing(t)
		c.net.cut(b.addr, a.addr)
		c.net.cut(b.addr, third.addr)
		within(t, time.Minute, "b to be dropped", func() bool { return slices.Equal(a.mesh.Service(echoService).Members(), []string{"c"}) })
		c.net.heal()
		dialEcho(t, a, b)
	})
}

func TestAServiceIsRelayedWhileTheDirectPathIsDown(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.config.Keys = []string{GenerateKey()}
		a, b, _ := c.threeEchoing(t)
		c.net.cut(a.addr, b.addr)
		within(t, 3*simTimeout, "a relayed link", func() bool { return a.stats().Relayed == 1 })
		expectEchoAfterSilence(t, dialEcho(t, a, b))
		c.net.heal()
	})
}

func TestNodesThatDisagreeOnServicesLinkAndSaySo(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1), simAddr(2))
		with, without := c.bootEchoing("a", 1), c.boot("b", 2)
		startTogether(with, without)
		within(t, 5*time.Second, "a link", func() bool { return meshed(with, without) })
		<-without.subscribe(news, 1)
		if _, err := with.mesh.Service(echoService).Dial(t.Context(), "b"); err == nil || !strings.Contains(err.Error(), string(refusedService)) {
			t.Errorf("got %v", err)
		}
		c.net.reset(with.addr, without.addr)
		time.Sleep(simTimeout)
		if got := with.subscribersOnPeers(news); got != 1 {
			t.Errorf("a counts %d subscribers on b", got)
		}
		for _, n := range []*simNode{with, without} {
			if got := n.logged("disagree on whether keys are shared"); got != 1 {
				t.Errorf("%v logged it %d times", n, got)
			}
		}
	})
}

func TestAnOptionalServiceIsNotTakenForSharedKeys(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1), simAddr(2), simAddr(3))
		a, b, without := c.bootEchoing("a", 1), c.bootEchoing("b", 2), c.boot("c", 3)
		a.mesh.OptionalService(echoService)
		b.mesh.OptionalService(echoService)
		startTogether(a, b, without)
		within(t, 5*time.Second, "a mesh of three", func() bool { return meshed(a, b, without) })
		dialEcho(t, a, b)
		if got := a.mesh.withIdentity(hello{}).Services; len(got) > 0 {
			t.Errorf("the hello names %q", got)
		}
		if a.logged("disagree")+b.logged("disagree")+without.logged("disagree") > 0 {
			t.Error("a node logged a disagreement")
		}
	})
}
