package oncall

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestABackupFromAnyNodeLoadsInRedisAndInANode(t *testing.T) {
	t.Parallel()
	forEachKindOfNode(t, func(t *testing.T, nodes []*nodetest.Node) {
		c := nodes[0].Dial()
		play(c, "set|big|"+strings.Repeat("0123456789", 300_000), "rpush|l|a|b", "hset|h|f|v", "sadd|s|a", "zadd|z|1.5|a", "xadd|x|1-1|f|v", "expire|l|1000")
		reads := []string{"dbsize", "get|last", "get|big", "lrange|l|0|-1", "pexpiretime|l", "hgetall|h", "smembers|s", "zscore|z|a", "xrange|x|-|+"}
		for i, n := range nodes {
			c.Check("+OK", "SET", "last", fmt.Sprint(i))
			dir := t.TempDir()
			runCLI(t, n.Addr(), "--rdb", filepath.Join(dir, "dump.rdb"))
			for _, addr := range []string{redistest.StartRedis(t, "--dir", dir), nodetest.Start(t, "dir", dir).Addr()} {
				restored := redistest.Dial(t, addr)
				for _, read := range reads {
					args := strings.Split(read, "|")
					restored.Check(c.Do(args...).String(), args...)
				}
			}
			awaitInfo(t, n.Dial(), "sync_full", "1")
		}
	}, "client-output-buffer-limit", "normal 4mb 0 0")
}

// fill stores more than the sockets between a node and a client that does not read can hold.
func fill(c *redistest.Client) {
	for i := range 24 {
		c.Check("+OK", "SET", fmt.Sprint("key", i), strings.Repeat("o", 1<<20))
	}
}

// startBackup returns a connection from which the first byte of a backup has been read.
func startBackup(t *testing.T, n *nodetest.Node) *redistest.Client {
	t.Helper()
	c := n.Dial()
	_ = c.Socket.(*net.TCPConn).SetReadBuffer(128 << 10)
	c.Check("+OK", "REPLCONF", "capa", "eof", "rdb-only", "1")
	c.Send("SYNC")
	first := make([]byte, 1)
	if _, err := io.ReadFull(c.Socket, first); err != nil || first[0] != '$' {
		t.Fatalf("SYNC gave %q: %v", first, err)
	}
	return c
}

func TestABackupIsOfOneInstantAndNeedsNoFolder(t *testing.T) {
	t.Parallel()
	gone := t.TempDir()
	n := nodetest.Start(t, "dir", gone, "client-output-buffer-limit", "normal 100kb 0 0")
	if err := os.Remove(gone); err != nil {
		t.Fatal(err)
	}
	c := n.Dial()
	fill(c)
	reader := startBackup(t, n)
	for i := range 24 {
		c.Do("SETRANGE", fmt.Sprint("key", i), "0", "new")
	}
	c.Check("+OK", "SET", "later", "x")

	_ = reader.Socket.SetReadDeadline(time.Now().Add(2 * redistest.Patience))
	stream, err := io.ReadAll(reader.Socket)
	head, rest, _ := bytes.Cut(stream, []byte("\r\n"))
	file, whole := bytes.CutSuffix(rest, bytes.TrimPrefix(head, []byte("EOF:")))
	if err != nil || !whole || len(head) != 44 {
		t.Fatalf("got %d bytes after %.60q: %v", len(rest), head, err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "dump.rdb"), file, 0o600); err != nil {
		t.Fatal(err)
	}
	restored := nodetest.Start(t, "dir", dir).Dial()
	restored.Check(":24", "DBSIZE")
	for i := range 24 {
		restored.Check(`"ooo"`, "GETRANGE", fmt.Sprint("key", i), "0", "2")
	}
}

func TestBackupsAreBoundedInNumberAndInTime(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	forEachKindOfNode(t, func(t *testing.T, nodes []*nodetest.Node) {
		n := nodes[len(nodes)-1]
		c := n.Dial()
		fill(c)
		var readers []*redistest.Client
		for range 4 {
			readers = append(readers, startBackup(t, n))
		}
		if output, err := cli(t, n.Addr(), "--rdb", filepath.Join(t.TempDir(), "x")).CombinedOutput(); err == nil || !bytes.Contains(output, []byte("4 backups")) {
			t.Errorf("a fifth backup gave %v: %s", err, output)
		}
		if held := number(t, c.Do("INFO").InfoField("client_recent_max_output_buffer")); held > 1<<20 {
			t.Errorf("%d bytes wait for a reader", held)
		}

		readers[0].Close()
		c.Do("HELLO", "3")
		c.Do("SUBSCRIBE", "c") // which spares it the timeout; a backup keeps the one that it began with
		var stalled *redistest.Client
		redistest.Eventually(t, "room for a backup", func() bool {
			stalled = n.Dial()
			_ = stalled.Socket.(*net.TCPConn).SetReadBuffer(128 << 10)
			play(stalled, "replconf|capa|eof|rdb-only|1")
			stalled.SendRaw([]byte("CONFIG SET timeout 1\r\nSYNC\r\n"))
			answers := make([]byte, len("+OK\r\n$"))
			_, _ = io.ReadFull(stalled.Socket, answers)
			c.Check("+OK", "CONFIG", "SET", "timeout", "0")
			return string(answers) == "+OK\r\n$"
		})
		redistest.Eventually(t, "the end of the stalled backup", func() bool {
			return slices.ContainsFunc(n.Logs.All(), func(e observer.LoggedEntry) bool {
				return strings.Contains(fmt.Sprint(e.ContextMap()["error"]), "stopped reading")
			})
		})
		if got := stalled.ExpectClosed(); got >= 24<<20 {
			t.Errorf("it still got %d bytes", got)
		}

		began := time.Now() // three are still being sent
		if err := n.Close(); err != nil || time.Since(began) > redistest.Patience {
			t.Errorf("the stop took %v: %v", time.Since(began), err)
		}
	})
}

func TestAReplicaIsRefused(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	for _, step := range [][2]string{
		{"REPLCONF listening-port 6380", "+OK"}, {"PSYNC ? -1", "-ERR Grapevine takes no replicas"}, {"SYNC", "-ERR Grapevine takes no replicas"},
		{"REPLCONF a", "-ERR syntax error"}, {"REPLCONF a b", "-ERR Unrecognized REPLCONF option: a"}, {"REPLCONF rdb-only 2", "-ERR value is out of range"},
		{"REPLCONF rdb-only 1", "+OK"}, {"SYNC", "-ERR a backup is sent as it is made"}, {"REPLCONF capa eof capa psync2", "+OK"},
		{"HELLO 3", "%"}, {"CLIENT TRACKING ON", "+OK"}, {"SYNC", "-ERR a backup needs a connection"},
	} {
		if reply := c.Do(strings.Fields(step[0])...); !strings.HasPrefix(string(reply.Type)+reply.Text, step[1]) {
			t.Errorf("%s gave %s", step[0], reply)
		}
	}
}
