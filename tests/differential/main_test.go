// Package differential_test gives the same random commands to the grapevine program and to
// redis-server. For a long run: go test ./tests/differential -seeds 20 -steps 50000
package differential_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed; even ones use RESP2, and odd ones RESP3")
	seeds     = flag.Uint64("seeds", 2, "runs against Redis")
	steps     = flag.Int("steps", 6000, "commands, transactions and scripts in each run")
)

// stepsPerRound is how often the data is compared, and the node restarted.
const stepsPerRound = 1500

// clockSlack is by how many milliseconds the two servers may differ on a relative deadline.
var clockSlack = redistest.Patience.Milliseconds()

func TestMain(m *testing.M) { proctest.Main(m) }

func TestRepliesEventsAndRestartsMatchRedis(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir, source := t.TempDir(), newStepSource(seed)
			redis := redistest.StartRedis(t, "--hz", "500")
			for round := 0; round*stepsPerRound < *steps && !t.Failed(); round++ {
				t.Run(fmt.Sprint("round ", round), func(t *testing.T) { runRound(t, dir, redis, source, round) })
			}
		})
	}
}

// runRound starts a node from the log of the round before, and ends by killing it.
func runRound(t *testing.T, dir, redisAddr string, source *stepSource, round int) {
	node := proctest.StartNode(t, dir, "--appendonly", "yes", "--appendfsync", "no")
	ours, theirs := observe(t, node.Address, source.protocol), observe(t, redisAddr, source.protocol)
	for number := range stepsPerRound {
		// So some logs are commands alone, and others have a base.
		if round%2 == 1 && number == stepsPerRound/2 {
			rewriteLog(t, node.Address)
		}
		compareStep(t, number, source.next(), ours, theirs)
	}
	contents := func(addr string) keytest.Contents { return keytest.ReadContents(redistest.Dial(t, addr)) }
	live := contents(node.Address)
	live.Check(t, contents(redisAddr), clockSlack)
	ours.Client.Check("+OK", "SAVE")
	node.Crash()

	for unused, flags := range map[string][]string{"appendonlydir": nil, "dump.rdb": {"--appendonly", "yes"}} {
		t.Run("node without "+unused, func(t *testing.T) {
			contents(proctest.StartNode(t, copyWithout(t, dir, unused), flags...).Address).Check(t, live, 0)
		})
		t.Run("Redis without "+unused, func(t *testing.T) {
			contents(redistest.StartRedis(t, append(flags, "--dir", copyWithout(t, dir, unused))...)).Check(t, live, 0)
		})
	}
}

func rewriteLog(t *testing.T, addr string) {
	c := redistest.Dial(t, addr)
	c.Check("+Background append only file rewriting started", "BGREWRITEAOF")
	redistest.Eventually(t, "the rewrite", func() bool {
		info := c.Do("INFO", "persistence")
		return info.InfoField("aof_rewrites") == "1" && info.InfoField("aof_rewrite_in_progress") == "0"
	})
}

func copyWithout(t *testing.T, dir, name string) string {
	clone := t.TempDir()
	if err := os.CopyFS(clone, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(clone, name)); err != nil {
		t.Fatal(err)
	}
	return clone
}
