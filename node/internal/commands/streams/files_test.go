package streams_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// writeStreams runs every command on streams. It renames them from time to time, so that many states last.
func writeStreams(c *redistest.Client, seed uint64) {
	generator, random, added := newGenerator(seed), rand.New(rand.NewPCG(seed, 1)), 0
	for step := range *steps / 2 {
		c.Do(generator.Next()...)
		c.Do(longStreamCommand(random, &added)...)
		if step%200 == 199 {
			c.Do("RENAME", "stream1", fmt.Sprint("kept", seed, ":", step))
		}
	}
	c.Check("+OK", "XGROUP", "CREATE", "s", "many", "0")
	c.Do("XREADGROUP", "GROUP", "many", "ann", "STREAMS", "s", ">")
	c.Do("XAUTOCLAIM", "s", "many", "bob", "0", "-", "COUNT", "270")
	c.Check("+OK", "RENAME", "s", fmt.Sprint("long", seed))
	c.Check("+OK", "XGROUP", "CREATE", fmt.Sprint("empty", seed), "g", "$", "MKSTREAM")
}

// fill leaves a server with a snapshot, and with streams in both its log's base and an increment.
func fill(t *testing.T, c *redistest.Client) {
	writeStreams(c, 1)
	c.Do("BGREWRITEAOF")
	redistest.Eventually(t, "the end of the rewrite", func() bool {
		info := c.Do("INFO", "persistence").Text
		return !strings.Contains(info, "_in_progress:1") && !strings.Contains(info, "_scheduled:1")
	})
	writeStreams(c, 2)
	c.Check("+OK", "SAVE")
}

// lasting prints a reply of XINFO without what a restart may change. Times of delivery stay exact.
func lasting(reply redistest.Frame) (words []string) {
	for i := 0; i < len(reply.Items); i++ {
		if item := reply.Items[i]; slices.Contains([]string{"radix-tree-keys", "radix-tree-nodes", "seen-time", "active-time"}, item.Text) {
			i++
		} else {
			words = append(append(words, item.Text), lasting(item)...)
		}
	}
	return words
}

func checkSameStreams(t *testing.T, source, target *redistest.Client) {
	t.Helper()
	keys := source.Do("KEYS", "*").Items
	if target.Check(fmt.Sprint(":", len(keys)), "DBSIZE"); len(keys) < 10 {
		t.Errorf("only %d keys", len(keys))
	}
	for _, key := range keys {
		args := []string{"XINFO", "STREAM", key.Text, "FULL", "COUNT", "0"}
		got, want := lasting(target.Do(args...)), lasting(source.Do(args...))
		if !slices.Equal(got, want) {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			t.Errorf("%s:\ngot  %.300s\nwant %.300s", key.Text, fmt.Sprint(got[max(same-8, 0):]), fmt.Sprint(want[max(same-8, 0):]))
		}
	}
}

// eachFormat starts a node and a Redis from copies of a folder's snapshot, and then of its log.
func eachFormat(t *testing.T, dir string, check func(t *testing.T, node, redis *redistest.Client)) {
	for unused, logging := range map[string]string{"appendonlydir": "no", "dump.rdb": "yes"} {
		t.Run("without "+unused, func(t *testing.T) {
			clone := func() string {
				to := t.TempDir()
				if err := os.CopyFS(to, os.DirFS(dir)); err != nil {
					t.Fatal(err)
				}
				if err := os.RemoveAll(filepath.Join(to, unused)); err != nil {
					t.Fatal(err)
				}
				return to
			}
			check(t, nodetest.Start(t, "dir", clone(), "appendonly", logging).Dial(),
				redistest.Dial(t, redistest.StartRedis(t, "--dir", clone(), "--appendonly", logging, "--sanitize-dump-payload", "yes")))
		})
	}
}

func TestRedisAndANewNodeLoadOurStreams(t *testing.T) {
	dir := t.TempDir()
	source := nodetest.Start(t, "dir", dir, "appendonly", "yes").Dial()
	fill(t, source)
	eachFormat(t, dir, func(t *testing.T, node, redis *redistest.Client) {
		checkSameStreams(t, source, node)
		checkSameStreams(t, source, redis)
	})
}

// dropIdleConsumers hides that Redis 7.0, unlike 7.2, loses a consumer whose pending entries were
// all deleted when it replays them as commands.
func dropIdleConsumers(c *redistest.Client) {
	for _, key := range c.Do("KEYS", "*").Items {
		for _, group := range c.Do("XINFO", "GROUPS", key.Text).Items {
			name := group.Field("name").Text
			for _, consumer := range c.Do("XINFO", "CONSUMERS", key.Text, name).Items {
				if consumer.Field("pending").Text == "0" {
					c.Do("XGROUP", "DELCONSUMER", key.Text, name, consumer.Field("name").Text)
				}
			}
		}
	}
}

// Redis's log leaves out some state, so the node is compared with a Redis that has loaded the same files.
func TestWeLoadTheStreamsOfRedis(t *testing.T) {
	for name, flags := range map[string][]string{
		"defaults":         nil,
		"commands as base": {"--aof-use-rdb-preamble", "no"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			fill(t, redistest.Dial(t, redistest.StartRedis(t, append([]string{"--dir", dir, "--appendonly", "yes"}, flags...)...)))
			eachFormat(t, dir, func(t *testing.T, node, redis *redistest.Client) {
				if flags != nil {
					dropIdleConsumers(node)
					dropIdleConsumers(redis)
				}
				checkSameStreams(t, redis, node)
			})
		})
	}
}

func TestStreamsPassThroughDumpRestoreAndCopy(t *testing.T) {
	source, target := nodetest.Start(t).Dial(), nodetest.Start(t).Dial()
	redis := redistest.Dial(t, redistest.StartRedis(t, "--sanitize-dump-payload", "yes"))
	writeStreams(source, 1)
	for _, key := range source.Do("KEYS", "*").Items {
		redis.Check("+OK", "RESTORE", key.Text, "0", source.Do("DUMP", key.Text).Text)
		target.Check("+OK", "RESTORE", "original", "0", redis.Do("DUMP", key.Text).Text)
		target.Check(":1", "COPY", "original", key.Text)
		target.Do("XTRIM", "original", "MAXLEN", "1")
		target.Check(":1", "DEL", "original")
	}
	checkSameStreams(t, source, redis)
	checkSameStreams(t, source, target)
}
