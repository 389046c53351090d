package node_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func closeNodes(t *testing.T, nodes ...*nodetest.Node) {
	var closing sync.WaitGroup
	for _, n := range nodes {
		closing.Go(func() {
			if err := n.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	closing.Wait()
}

func TestSharedKeysThroughAHandOver(t *testing.T) {
	t.Parallel()
	cluster := startShared(t)
	c, popper, reader, watcher, cacher := cluster.gateway.Dial(), cluster.gateway.Dial(), cluster.follower.Dial(), cluster.other.Dial(), cluster.other.Dial()
	digest := c.Do("SCRIPT", "LOAD", "return 7").Text
	c.Check("+OK", "CONFIG", "SET", "notify-keyspace-events", "El")
	for i := range 30 {
		c.Check("+OK", "SET", fmt.Sprint("key", i), "v")
	}
	cursor := c.Do("SCAN", "0", "MATCH", "key*").Items[0].Text
	c.Check(`"1-1"`, "XADD", "s", "1-1", "f", "old")
	popper.Send("BLPOP", "jobs", "0")
	reader.Send("XREAD", "BLOCK", "0", "STREAMS", "s", "$")
	awaitBlocked(t, cluster.gateway, 1)
	awaitBlocked(t, cluster.follower, 1)
	watcher.Check("+OK", "WATCH", "unchanged")
	cacher.Do("HELLO", "3")
	cacher.Check("+OK", "CLIENT", "TRACKING", "ON")
	cacher.Check(`"v"`, "GET", "key0")

	// The leader's own client gets a reply to each write that took effect.
	own := cluster.leader.Dial()
	own.SendRaw(bytes.Repeat(redistest.Encode("INCR", "own"), 2000))
	own.Expect(":1")
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		closeNodes(t, cluster.leader)
	}()
	for n, running := 1, true; running; n++ {
		c.Check(fmt.Sprint(":", n), "INCR", "n")
		select {
		case <-stopped:
			running = false
		default:
		}
	}
	answered := 1
	for _, err := own.Read(); err == nil; _, err = own.Read() {
		answered++
	}
	c.Check(strconv.Quote(strconv.Itoa(answered)), "GET", "own")

	c.Check(":7", "EVALSHA", digest, "0")
	c.Check(`*["notify-keyspace-events" "lE"]`, "CONFIG", "GET", "notify-keyspace-events")
	c.Check(":1", "RPUSH", "jobs", "one")
	popper.Expect(`*["jobs" "one"]`)
	c.Check(`"2-1"`, "XADD", "s", "2-1", "f", "new")
	reader.Expect(`*[*["s" *[*["2-1" *["f" "new"]]]]]`)
	pipeline(watcher, "MULTI", "SET unchanged 1", "EXEC")
	if watcher.Expect("+OK", "+QUEUED"); !watcher.Next().Null {
		t.Error("a transaction ran that the new leader had not watched")
	}
	if flush := cacher.Next(); len(flush.Items) != 2 || !flush.Items[1].Null {
		t.Errorf("the tracking client got %s", flush)
	}
	if rest := c.Do("SCAN", cursor, "MATCH", "key*", "COUNT", "100"); len(rest.Items[1].Items) != 30 {
		t.Errorf("a scan with the last leader's cursor did not start again: %s", rest)
	}
}

func TestSharedKeysWithoutAMajority(t *testing.T) {
	t.Parallel()
	cluster := startShared(t, "shared-keys-timeout", "300ms")
	closeNodes(t, cluster.leader, cluster.other)
	c, subscriber := cluster.gateway.Dial(), cluster.follower.Dial()
	// The last voter may have been handed the lead, and takes writes of unknown outcome until it gives that up.
	for _, asked := range []*redistest.Client{subscriber, c} {
		redistest.Eventually(t, "the loss of the leader", func() bool { return asked.Do("MESH", "KEYS").Field("leader").Text == "" })
	}
	subscriber.Do("SUBSCRIBE", "c")
	pipeline(c, "MULTI", "PUBLISH c m", "EXEC", "SET k v", "MULTI", "SET k v", "PUBLISH c never", "EXEC", "PUBLISH c behind")
	c.Expect("+OK", "+QUEUED", "*[:1]", down, "+OK", "+QUEUED", "+QUEUED", down, notPublished)
	c.Check(":1", "PUBLISH", "c", "after")
	subscriber.Expect(`*["message" "c" "m"]`, `*["message" "c" "after"]`)
}

func TestANewVoterGetsKeysScriptsAndSettingsFromASnapshot(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "shared-keys", "a")
	a, b := nodes[0].Dial(), nodes[1].Dial()
	digest := b.Do("SCRIPT", "LOAD", "return redis.call('get', 'k')").Text
	b.Check("+OK", "CONFIG", "SET", "maxmemory-samples", "9")
	b.Check("+OK", "SET", "k", "v", "EX", "1000")
	if reply := b.Do("SAVE"); !reply.IsError("ERR this node does not hold") {
		t.Errorf("SAVE on a gateway gave %s", reply)
	}
	first := a.Do("MESH", "KEYS").Field("snapshot").String()
	redistest.Eventually(t, "a snapshot", func() bool {
		a.Check("+OK", "SET", "filler", strings.Repeat("x", 4<<20))
		return a.Do("MESH", "KEYS").Field("snapshot").String() != first
	})
	b.Check("+OK", "MESH", "VOTERS", "b")
	redistest.Eventually(t, "b as the only voter", func() bool {
		status := b.Do("MESH", "KEYS")
		return status.Field("leader").Text == "b" && status.Field("voters").String() == `*["b"]`
	})
	a.Check(`"v"`, "EVALSHA", digest, "0")
	a.Check(`*["maxmemory-samples" "9"]`, "CONFIG", "GET", "maxmemory-samples")
	a.Check(":1", "PERSIST", "k")
}

// filesIn returns the content of the files in a folder, apart from those of the shared keys.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	for _, pattern := range []string{"dump.rdb*", "appendonlydir/*"} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = string(content)
		}
	}
	return files
}

func TestSeedingSharedKeysAndGoingBack(t *testing.T) {
	t.Parallel()
	for _, persistence := range [][]string{{"appendonly", "yes"}, {"save", "3600 1"}} {
		t.Run(persistence[0], func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			settings := append([]string{"dir", dir, "name", "a"}, persistence...)
			before := nodetest.Start(t, settings...)
			before.Dial().Check(":1", "INCR", "n")
			closeNodes(t, before)
			seed := filesIn(t, dir)

			for _, want := range []string{":2", ":3"} { // the seed counts only once
				shared := nodetest.Start(t, append(slices.Clone(settings), "shared-keys", "a")...)
				c := shared.Dial()
				if c.Check(want, "INCR", "n"); persistence[0] == "appendonly" {
					c.Check("+OK", "SAVE")
				}
				closeNodes(t, shared)
			}
			now := filesIn(t, dir)
			for path, content := range seed {
				if kept, _ := filepath.Glob(path + ".before-sharing-*"); len(kept) == 1 {
					path = kept[0]
				}
				if now[path] != content {
					t.Errorf("%s has changed", path)
				}
			}
			nodetest.Start(t, "dir", dir).Dial().Check(`"3"`, "GET", "n")
		})
	}
}

func TestASaveOnAFollowerHasEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	cluster := startShared(t)
	c := cluster.follower.Dial()
	pipeline(c, "SET k v", "SAVE")
	c.Expect("+OK", "+OK")
	nodetest.Start(t, "dir", c.Do("CONFIG", "GET", "dir").Items[1].Text).Dial().Check(`"v"`, "GET", "k")
}
