package node_test

import (
	"net"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// unfounded is a node whose batches stay in flight until the only voter is started.
type unfounded struct {
	*nodetest.Node
	t     *testing.T
	admin *redistest.Client
}

func startUnfounded(t *testing.T, settings ...string) unfounded {
	n := nodetest.Start(t, append([]string{"name", "g", "shared-keys", "a", "shared-keys-timeout", "1m"}, settings...)...)
	return unfounded{n, t, n.Dial()}
}

// inFlight returns a client that has sent these commands, once the node has taken in the last.
func (n unfounded) inFlight(commands ...string) (c *redistest.Client, id string, socket *net.TCPConn) {
	conn, err := net.Dial("tcp", n.Addr())
	if err != nil {
		n.t.Fatal(err)
	}
	c = redistest.Adopt(n.t, redistest.Wrap(conn))
	id = strings.TrimPrefix(c.Do("CLIENT", "ID").String(), ":")
	pipeline(c, commands...)
	last := " cmd=" + strings.ToLower(strings.Fields(commands[len(commands)-1])[0]) + " "
	redistest.Eventually(n.t, "the batch", func() bool { return strings.Contains(n.admin.Do("CLIENT", "LIST", "ID", id).Text, last) })
	return c, id, conn.(*net.TCPConn)
}

func (n unfounded) found() {
	nodetest.Start(n.t, "name", "a", "shared-keys", "a", "join", n.MeshAddr())
}

func (n unfounded) awaitOnlyAdmin() {
	redistest.Eventually(n.t, "the other clients to go", func() bool { return n.admin.Do("INFO", "clients").InfoField("connected_clients") == "1" })
}

func closeWrite(t *testing.T, socket *net.TCPConn) {
	if err := socket.CloseWrite(); err != nil {
		t.Fatal(err)
	}
}

func TestWhatAClientDoesWhileItsBatchIsInFlight(t *testing.T) {
	t.Parallel()
	n := startUnfounded(t)
	quiet, _, _ := n.inFlight("INCR quiet")
	eager, _, _ := n.inFlight("INCR eager")
	pipeline(eager, "PING", "INCR eager")
	split, _, _ := n.inFlight("INCR split")
	split.SendRaw([]byte("INCR sp"))
	ended, _, socket := n.inFlight("INCR ended")
	closeWrite(t, socket)
	reset, _, socket := n.inFlight("INCR reset")
	if err := socket.SetLinger(0); err != nil {
		t.Fatal(err)
	}
	reset.Close()
	killed, id, _ := n.inFlight("INCR killed")
	n.admin.Check(":0", "CLIENT", "UNBLOCK", id)
	n.admin.Check(":1", "CLIENT", "KILL", "ID", id)
	killed.ExpectClosed()
	killed, id, socket = n.inFlight("INCR killed")
	closeWrite(t, socket)
	n.admin.Check(":1", "CLIENT", "KILL", "ID", id)
	killed.ExpectClosed()

	n.found()
	quiet.Expect(":1")
	quiet.Check(":2", "INCR", "quiet")
	eager.Expect(":1", "+PONG", ":2")
	split.Expect(":1")
	split.SendRaw([]byte("lit\r\n"))
	split.Expect(":2")
	ended.Expect(":1")
	ended.ExpectClosed()
	n.admin.Check(":0", "EXISTS", "killed")
	for _, c := range []*redistest.Client{quiet, eager, split} {
		c.Close()
	}
	n.awaitOnlyAdmin()
}

func TestAClientWhoseBatchIsRefusedGoesOnOrEnds(t *testing.T) {
	t.Parallel()
	n := startUnfounded(t, "shared-keys-timeout", "300ms")
	for _, command := range []string{"GET k", "INCR k"} {
		quiet, _, _ := n.inFlight(command)
		ended, _, socket := n.inFlight(command)
		closeWrite(t, socket)
		quiet.Expect(down)
		quiet.Check("+PONG", "PING")
		quiet.Close()
		ended.Expect(down)
		ended.ExpectClosed()
	}
	n.awaitOnlyAdmin()
}

func TestANodeStopsWithBatchesInFlight(t *testing.T) {
	t.Parallel()
	n := startUnfounded(t)
	quiet, _, _ := n.inFlight("INCR k")
	ended, _, socket := n.inFlight("INCR k")
	closeWrite(t, socket)
	closeNodes(t, n.Node)
	for _, c := range []*redistest.Client{quiet, ended} {
		c.Expect(down)
		c.ExpectClosed()
	}
}

func TestWhatTheLeaderKeepsOfABatchOutlastsTheNextOnes(t *testing.T) {
	t.Parallel()
	for _, n := range nodetest.Cluster(t, 2, "shared-keys", "a") {
		watcher, cacher, popper, other := n.Dial(), n.Dial(), n.Dial(), n.Dial()
		overwrite := func() {
			for size := 1; size < 8<<10; size *= 2 {
				other.Check("+OK", "SET", "filler", strings.Repeat("x", size))
			}
		}
		overwrite() // so that the memory for batches has stopped growing
		watcher.Check("+OK", "WATCH", "watched")
		cacher.Do("HELLO", "3")
		cacher.Check("+OK", "CLIENT", "TRACKING", "ON")
		cacher.Do("GET", "cached")
		popper.Send("BLMOVE", "jobs", "taken", "LEFT", "LEFT", "0")
		awaitBlocked(t, n, 1)
		digest := other.Do("SCRIPT", "LOAD", "return 'loaded'").Text
		overwrite()

		other.Check("+OK", "MSET", "watched", "1", "cached", "1")
		pipeline(watcher, "MULTI", "PING", "EXEC")
		if watcher.Expect("+OK", "+QUEUED"); !watcher.Next().Null {
			t.Error("the transaction ran")
		}
		if push := cacher.Next().String(); !strings.Contains(push, `"cached"`) {
			t.Errorf("the tracking client got %s", push)
		}
		other.Check(":1", "RPUSH", "jobs", "one")
		popper.Expect(`"one"`)
		other.Check(`"one"`, "LPOP", "taken")
		other.Check(`"loaded"`, "EVALSHA", digest, "0")
	}
}
