package gossip

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

const oldKey, newKey = "the old key of the cluster", "the new key of the cluster"

func withKeys(keys ...string) func(*Config) { return func(c *Config) { c.Keys = keys } }

func TestKeysRotateWithoutLoss(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.forbidGaps()
		c.config.Keys = []string{oldKey}
		c.threeNodes(t)
		for _, keys := range [][]string{{oldKey, newKey}, {newKey, oldKey}, {newKey}} {
			for i, old := range c.running() {
				old.leave()
				<-c.start(old.name, int(old.addr.As4()[3]), withKeys(keys...)).subscribe(news, 1)
				within(t, 2*time.Second, "the links", func() bool { return meshed(c.running()...) })
				for _, n := range c.running() {
					if n.publish(draft{news, 10}); n.logged("peer refused") > 0 {
						t.Errorf("%v refused a peer after restart %d with keys %q", n, i, keys)
					}
				}
			}
		}
	})
}

func TestRefusalsAreNamedOnBothSides(t *testing.T) {
	for name, test := range map[string]struct {
		acceptor, dialler func(*Config)
		want              refusal
	}{
		"wrong key":        {withKeys(oldKey), withKeys(newKey), refusedKey},
		"key used early":   {withKeys(oldKey), withKeys(newKey, oldKey), refusedKey},
		"dialler lacks it": {withKeys(oldKey), withKeys(), refusedNoKey},
		"dialler has it":   {withKeys(), withKeys(oldKey), refusedNoKey},
		"cluster name":     {withKeys(), func(c *Config) { c.ClusterName = "other" }, refusedCluster},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T, c *cluster) {
				c.net.setName(simDNSName, simAddr(1))
				nodes := []*simNode{c.start("a", 1, test.acceptor), c.start("b", 2, test.dialler)}
				time.Sleep(30 * time.Second)
				for _, n := range nodes {
					if lines := n.logged("peer refused: " + string(test.want)); lines == 0 || lines > 3 || n.stats().LinksOpened > 0 {
						t.Errorf("%v logged the reason %d times and opened %d links", n, lines, n.stats().LinksOpened)
					}
				}
				if strings.Contains(c.report(), "key of the cluster") {
					t.Error("a key is in the log")
				}
				nodes[1].stop()
			})
		})
	}
}

func dialMesh(t *testing.T, from *machine, to *simNode) net.Conn {
	t.Helper()
	conn, err := from.dial(context.Background(), to.mesh.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestAnotherProtocolVersionIsNamedOnBothSides(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		future, preamble := c.net.newMachine(simAddr(9)), []byte{streamMagic, protocolVersion + 1, 0}
		_, _, _ = future.listen(netip.AddrPort{}, nil)
		c.net.setName(simDNSName, future.addr)
		go func() { _, _ = (<-future.accepted).Write(preamble) }()
		dialler, acceptor := c.start("a", 1), c.start("b", 2, func(c *Config) { c.Join = nil })

		conn := dialMesh(t, future, acceptor)
		_, _ = conn.Write(preamble)
		if answer, _ := io.ReadAll(conn); !bytes.Equal(answer, acceptor.mesh.preamble()) {
			t.Errorf("the answer %q does not give the acceptor's version", answer)
		}
		for _, n := range []*simNode{dialler, acceptor} {
			if n.logged("peer refused: "+string(refusedVersion)) == 0 {
				t.Errorf("%v did not log the reason", n)
			}
		}
		dialler.stop()
	})
}

func TestGarbageAndSilenceAreCutOff(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, _, _ := c.threeNodes(t)
		outsider := c.net.newMachine(simAddr(9))
		for _, input := range []string{
			"", "G", "G\x01\x00", "G\x01\x00\xff\xff", "G\x01\x00\x02\x00{]", "GET / HTTP/1.1\r\n\r\n",
			"*1\r\n$4\r\nPING\r\n", "\xf4", "\xf4\x04test", "\xf4\x04test\x06" + string(noise[:100]), string(noise[:10000]),
		} {
			conn := dialMesh(t, outsider, a)
			_ = conn.SetDeadline(time.Now().Add(2*simTimeout + time.Second))
			_, _ = conn.Write([]byte(input))
			if _, err := io.ReadAll(conn); err != nil {
				t.Errorf("after %.20q the stream stayed open: %v", input, err)
			}
		}
	})
}

func TestSilentStreamsCannotKeepAPeerOut(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		c.net.setName(simDNSName, simAddr(1))
		a, outsider := c.start("a", 1), c.net.newMachine(simAddr(9))
		first, began := dialMesh(t, outsider, a), time.Now()
		for range maxPendingHandshakes {
			dialMesh(t, outsider, a)
		}
		_, _ = io.ReadAll(first)
		b := c.start("b", 2)
		if took := time.Since(began); b.stats().Links != 1 || took >= simTimeout {
			t.Errorf("after %v the peer has %d links", took, b.stats().Links)
		}
	})
}

func FuzzHello(f *testing.F) {
	m := &Mesh{config: Config{Name: "a", ClusterName: "test"}, boot: 1, addr: netip.AddrPortFrom(simAddr(1), DefaultPort)}
	for _, h := range []hello{{Purpose: toProbe}, {Purpose: toLink, Target: 3, Replaces: 2, Via: "c"}, {Refusal: refusedBoot}} {
		var seed bytes.Buffer
		_ = writeHello(&seed, m.withIdentity(h))
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		input := bytes.NewReader(data)
		h, err := m.readHello(input)
		if err != nil {
			return
		}
		if read := len(data) - input.Len(); read != 2+int(data[0])+int(data[1])<<8 || read > 2+maxHelloBytes {
			t.Errorf("read %d bytes", read)
		}
		if h.Cluster != "test" || h.Boot == 0 || !h.Addr.IsValid() || h.Name == "" || strings.ContainsAny(h.Name+h.Via, "\r\n\x1b") {
			t.Errorf("accepted %+v", h)
		}
	})
}
