package consensus_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// loopback is a cluster of Runners on real sockets and folders.
type loopback struct {
	t       testing.TB
	voters  []string
	dir     string
	ballast int64 // bytes that each snapshot has beside the ledger

	addresses sync.Map
	nodes     map[string]*realNode
}

func newLoopback(t testing.TB, voters string) *loopback {
	l := &loopback{t: t, voters: letters(voters), dir: t.TempDir(), nodes: map[string]*realNode{}}
	t.Cleanup(func() {
		for name := range l.nodes {
			l.stop(name)
		}
	})
	return l
}

func (l *loopback) Dial(ctx context.Context, name string) (net.Conn, error) {
	address, ok := l.addresses.Load(name)
	if !ok {
		return nil, errors.New("no such node")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address.(string))
}

func (l *loopback) start(names string, snapshotAfter int64) {
	for _, name := range letters(names) {
		config := consensus.Config{Name: name, Voters: l.voters, SnapshotAfter: snapshotAfter}
		runner, err := consensus.Open(config, filepath.Join(l.dir, name), l)
		must(l.t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(l.t, err)
		l.nodes[name] = &realNode{Runner: runner, listener: listener, ballast: l.ballast}
		runner.Start(l.nodes[name])
		l.addresses.Store(name, listener.Addr().String())
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go runner.Serve(conn)
			}
		}()
	}
}

func (l *loopback) stop(name string) {
	l.addresses.Delete(name)
	l.nodes[name].listener.Close()
	must(l.t, l.nodes[name].Close())
	delete(l.nodes, name)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l *loopback) await(what string, done func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			for name, node := range l.nodes {
				l.t.Logf("%s: %+v", name, node.Status())
			}
			l.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (l *loopback) leader() (name string, node *realNode) {
	l.t.Helper()
	l.await("a leader", func() bool {
		for name, node = range l.nodes {
			if node.leads() {
				return true
			}
		}
		return false
	})
	return name, node
}

// commit writes count entries, through whichever node leads.
func (l *loopback) commit(count, size int) {
	l.t.Helper()
	for count > 0 {
		if _, leader := l.leader(); leader.write(make([]byte, size), make(chan bool, 1)) {
			count--
		}
	}
}

// agree waits until the given nodes are the voters and hold the same ledger, which it returns.
func (l *loopback) agree(voters string) (state ledger) {
	l.t.Helper()
	l.await("the voters "+voters+" to agree", func() bool {
		_, leader := l.leader()
		state = leader.state()
		return l.votes(leader, voters) && !slices.ContainsFunc(letters(voters), func(name string) bool { return l.nodes[name].state() != state })
	})
	return state
}

func (l *loopback) votes(leader *realNode, voters string) bool {
	return slices.EqualFunc(leader.Status().Voters, letters(voters), func(v consensus.Voter, name string) bool {
		return v.Name == name && !v.Learner && v.Reachable && l.nodes[name].Status().Role != consensus.RoleLearner &&
			l.nodes[name].Status().Cluster != 0
	})
}

// realNode is a Runner and a Machine that goroutines write to.
type realNode struct {
	*consensus.Runner
	listener net.Listener
	ballast  int64

	mutex            sync.Mutex
	term             uint64
	committed, ahead ledger
	waiting          []chan bool
}

func (n *realNode) leads() bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.term != 0
}

func (n *realNode) state() ledger {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.committed
}

// write reports whether data is known to be committed.
func (n *realNode) write(data []byte, done chan bool) bool {
	n.mutex.Lock()
	if n.term == 0 {
		n.mutex.Unlock()
		return false
	}
	n.ahead = ledger{n.ahead.Writes + 1, n.ahead.Sum + uint64(len(data))}
	n.waiting = append(n.waiting, done)
	n.Propose(n.term, data)
	n.mutex.Unlock()
	return <-done
}

func (n *realNode) Apply(entries []consensus.Entry) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, entry := range entries {
		if len(entry.Data) == 0 {
			continue
		}
		n.committed = ledger{n.committed.Writes + 1, n.committed.Sum + uint64(len(entry.Data))}
		if len(n.waiting) > 0 {
			n.waiting[0] <- true
			n.waiting = n.waiting[1:]
		}
	}
}

func (n *realNode) Lead(term uint64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.term, n.ahead = term, n.committed
}

func (n *realNode) Follow() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, done := range n.waiting {
		done <- false
	}
	n.term, n.waiting = 0, nil
}

func (n *realNode) Confirmed(_, _ uint64) {}

type heavyCapture struct {
	ledger
	ballast int64
}

func (c heavyCapture) Encode(w io.Writer) error {
	err := c.ledger.Encode(w)
	for chunk := make([]byte, 1<<16); c.ballast > 0 && err == nil; c.ballast -= 1 << 16 {
		_, err = w.Write(chunk)
	}
	return err
}

func (n *realNode) Snapshot(mark func()) consensus.Capture {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if mark(); n.term != 0 {
		return heavyCapture{n.ahead, n.ballast}
	}
	return heavyCapture{n.committed, n.ballast}
}

func (n *realNode) Restore(r io.Reader) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.committed = (ledger{}); r == nil {
		return nil
	}
	return binary.Read(r, binary.LittleEndian, &n.committed)
}

func TestRunnersThroughTheLifeOfACluster(t *testing.T) {
	const snapshotAfter = 64 << 10
	l := newLoopback(t, "abc")
	l.ballast = 300 << 10
	l.start("abcd", snapshotAfter)
	l.commit(50, 10<<10)
	l.commit(1, 3<<20)

	name, leader := l.leader()
	must(t, leader.HandOver(t.Context()))
	if next := leader.Status().Leader; next == name || next == "" {
		t.Fatalf("after %s handed over, the leader is %q", name, next)
	}
	l.stop(name)
	must(t, os.RemoveAll(filepath.Join(l.dir, name)))
	l.commit(1, 10)
	l.start(name, snapshotAfter)
	l.agree("abc")

	if _, err := os.Stat(filepath.Join(l.dir, "d")); err == nil {
		t.Error("a gateway made a folder")
	}
	if err := l.nodes["d"].SetVoters(t.Context(), letters("bcd")); !errors.Is(err, consensus.ErrNotLeader) {
		t.Errorf("a gateway answered SetVoters with %v", err)
	}
	_, leader = l.leader()
	must(t, leader.SetVoters(t.Context(), letters("bcd")))
	before := l.agree("bcd")
	if before.Writes < 52 {
		t.Fatalf("only %d writes are left", before.Writes)
	}

	for _, name := range letters("abcd") {
		l.stop(name)
	}
	l.start("bcd", snapshotAfter)
	if after := l.agree("bcd"); after != before {
		t.Fatalf("%v became %v in a restart", before, after)
	}

	survivor := filepath.Join(l.dir, "d")
	if _, err := consensus.Recover(survivor); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("recovering a running voter gave %v", err)
	}
	for _, name := range letters("bcd") {
		l.stop(name)
	}
	must(t, errors.Join(os.RemoveAll(filepath.Join(l.dir, "b")), os.RemoveAll(filepath.Join(l.dir, "c"))))
	seen, err := consensus.Inspect(survivor)
	must(t, err)
	done, err := consensus.Recover(survivor)
	must(t, err)
	if fmt.Sprint(seen) != fmt.Sprint(done) || done.Name != "d" || !slices.Equal(done.Former, letters("bcd")) {
		t.Errorf("Inspect gave %v, and Recover %v", seen, done)
	}
	l.start("bcd", snapshotAfter)
	if after := l.agree("bcd"); after != before {
		t.Fatalf("%v became %v in a recovery", before, after)
	}
}

// slowLoader is a Machine whose Restore reads a little at a time until that fails.
type slowLoader struct {
	consensus.Machine
	began chan struct{}
	ended error
}

func (m *slowLoader) Restore(r io.Reader) error {
	close(m.began)
	for m.ended == nil {
		time.Sleep(time.Millisecond)
		_, m.ended = r.Read(make([]byte, 16))
	}
	return m.ended
}

func TestCloseDoesNotWaitForTheKeysToLoad(t *testing.T) {
	l := newLoopback(t, "a")
	l.ballast = 64 << 10
	l.start("a", 1<<10)
	l.commit(1, 2<<10)
	l.await("a snapshot", func() bool { return l.nodes["a"].Status().Snapshot > 1 })
	l.commit(1, 10) // the log on disk now names it
	l.stop("a")

	runner, err := consensus.Open(consensus.Config{Name: "a", Voters: l.voters}, filepath.Join(l.dir, "a"), l)
	must(t, err)
	machine := &slowLoader{began: make(chan struct{})}
	runner.Start(machine)
	<-machine.began
	must(t, runner.Close())
	if errors.Is(machine.ended, io.EOF) {
		t.Error("Restore read the whole snapshot")
	}
}

func TestFoldersThatCannotBeUsed(t *testing.T) {
	l := newLoopback(t, "ab")
	l.start("ab", 0)
	l.agree("ab")
	l.stop("b")
	file := filepath.Join(l.dir, "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for dir, want := range map[string]string{
		"":                          "needs a folder",
		file:                        "Set --dir",
		filepath.Join(file, "sub"):  "Set --dir",
		filepath.Join(l.dir, "a"):   "in use by a running node",
		filepath.Join(l.dir, "b/."): `belongs to the voter "b"`,
	} {
		if _, err := consensus.Open(consensus.Config{Name: "a", Voters: l.voters}, dir, l); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", dir, err, want)
		}
	}
	for _, dir := range []string{"", file, filepath.Join(l.dir, "absent")} {
		gateway, err := consensus.Open(consensus.Config{Name: "g", Voters: l.voters}, dir, l)
		must(t, err)
		must(t, gateway.Close())
		if _, err := consensus.Recover(dir); consensus.HasLog(dir) || err == nil || !strings.Contains(err.Error(), "holds no shared keys") {
			t.Errorf("recovering %q gave %v", dir, err)
		}
	}
	if !consensus.HasLog(filepath.Join(l.dir, "b")) {
		t.Error("a voter's folder has no log")
	}
}

func TestAStreamOfNonsenseIsClosed(t *testing.T) {
	l := newLoopback(t, "a")
	l.start("a", 0)
	conn, err := l.Dial(t.Context(), "a")
	must(t, err)
	defer conn.Close()
	_, err = conn.Write(bytes.Repeat([]byte{0xff}, 8))
	must(t, err)
	must(t, conn.SetDeadline(time.Now().Add(5*time.Second)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v", err)
	}
	l.commit(1, 10)
}
