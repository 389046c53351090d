package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// ports is a Network of loopback listeners.
type ports map[string]net.Listener

func (p ports) Members() []string { return nil }

func (p ports) Dial(ctx context.Context, name string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", p[name].Addr().String())
}

type realNode struct {
	*Runner
	host echoHost
	log  *consensus.Runner
	stop func()
}

// startReal runs the voters a, b and c and the gateway g on real sockets and files.
func startReal(t *testing.T, timeout time.Duration) map[string]*realNode {
	t.Cleanup(func() { goleak.VerifyNone(t) })
	names, logPorts, forwardPorts := []string{"a", "b", "c", "g"}, ports{}, ports{}
	for _, name := range names {
		for _, p := range []ports{logPorts, forwardPorts} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			p[name] = listener
		}
	}
	nodes := map[string]*realNode{}
	for _, name := range names {
		log, err := consensus.Open(consensus.Config{Name: name, Voters: names[:3]}, t.TempDir(), logPorts)
		if err != nil {
			t.Fatal(err)
		}
		n := &realNode{log: log}
		n.Runner = NewRunner(Config{Name: name, Voters: names[:3], Timeout: timeout}, &n.host, &n.host, log, forwardPorts)
		n.host.node, nodes[name] = n.Node, n
		log.Start(n.Machine())
		n.Start()
		go acceptAll(logPorts[name], log.Serve)
		go acceptAll(forwardPorts[name], n.Serve)
		n.stop = sync.OnceFunc(func() {
			n.Close()
			if err := errors.Join(logPorts[name].Close(), forwardPorts[name].Close(), log.Close()); err != nil {
				t.Error(err)
			}
		})
		t.Cleanup(n.stop)
	}
	return nodes
}

func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go serve(conn)
	}
}

func (n *realNode) submit(commands []byte) results {
	done := make(results, 1)
	n.host.hold(func() { n.Connect(done).Submit(Batch{Commands: commands}) })
	return done
}

// awaitLeader returns the leader's name once a batch has been answered.
func (n *realNode) awaitLeader(t *testing.T) (name string) {
	for deadline := time.Now().Add(time.Minute); name == ""; {
		if time.Now().After(deadline) {
			t.Fatal("there is no leader")
		}
		if (<-n.submit([]byte("r"))).Outcome == Answered {
			n.host.hold(func() { name = n.View().Leader })
		}
	}
	return name
}

func TestWritesTakeEffectOnceThroughAHandOver(t *testing.T) {
	nodes := startReal(t, time.Minute)
	gateway := nodes["g"]
	old := nodes[gateway.awaitLeader(t)]
	const writers, each = 8, 40
	var group sync.WaitGroup
	var longest [writers]time.Duration
	for writer := range writers {
		group.Go(func() {
			for i := range each {
				if writer == 0 && i == each/2 {
					group.Go(func() { _ = old.log.HandOver(t.Context()); old.stop() })
				}
				commands, began := fmt.Appendf(nil, "w%d.%d;", writer, i), time.Now()
				if result := <-gateway.submit(commands); !bytes.Equal(result.Answer, commands) {
					t.Errorf("%s: %+v", commands, result)
				}
				longest[writer] = max(longest[writer], time.Since(began))
			}
		})
	}
	group.Wait()
	t.Logf("the longest waits were %v", longest)

	leader := nodes[gateway.awaitLeader(t)]
	leader.host.hold(func() {
		if count := strings.Count(string(leader.host.effects), ";"); count != writers*each {
			t.Errorf("%d writes took effect, want %d", count, writers*each)
		}
	})
	large := bytes.Repeat([]byte("w"), defaultLimits.window+1)
	if result := <-gateway.submit(large); !bytes.Equal(result.Answer, large) {
		t.Errorf("a batch larger than the window has outcome %d and %d bytes", result.Outcome, len(result.Answer))
	}
}

func TestALongCommandEndsNoEpoch(t *testing.T) {
	nodes := startReal(t, 300*time.Millisecond)
	gateway := nodes["g"]
	leader := nodes[gateway.awaitLeader(t)]
	before := <-gateway.submit([]byte("r"))
	var during results
	leader.host.hold(func() {
		during = gateway.submit([]byte("w"))
		time.Sleep(maxSilence + 2*HeartbeatEvery)
	})
	if result := <-during; result.Outcome != Answered || result.Epoch != before.Epoch {
		t.Errorf("got %+v, after epoch %d", result, before.Epoch)
	}

	blocked := gateway.submit([]byte("b"))
	gateway.Close()
	if sent, unsent := <-blocked, <-gateway.submit([]byte("w")); sent.Outcome != Unknown || unsent.Outcome != ClusterDown {
		t.Errorf("at Close, a batch that was sent has outcome %d, and one that was not %d", sent.Outcome, unsent.Outcome)
	}
}
