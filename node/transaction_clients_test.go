package node_test

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const watchWorkers, watchIncrements = 4, 50

// raceWatchLoops has rivals raise the key "counter", each retrying an attempt that lost.
func raceWatchLoops(t *testing.T, n *nodetest.Node, attempt func(context.Context) (won bool, err error)) {
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	var workers errgroup.Group
	for range watchWorkers {
		workers.Go(func() error {
			for done := 0; done < watchIncrements; {
				won, err := attempt(ctx)
				if err != nil {
					return err
				}
				if won {
					done++
				}
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
	checkWatchedCounter(n)
}

func checkWatchedCounter(n *nodetest.Node) {
	n.Dial().Check(strconv.Quote(strconv.Itoa(watchWorkers*watchIncrements)), "GET", "counter")
}

func TestGoRedisRunsWatchLoops(t *testing.T) {
	n := nodetest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: n.Addr()})
	defer client.Close()
	raceWatchLoops(t, n, func(ctx context.Context) (bool, error) {
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			count, err := tx.Get(ctx, "counter").Int()
			if err != nil && !errors.Is(err, redis.Nil) {
				return err
			}
			_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, "counter", count+1, 0).Err() })
			return err
		}, "counter")
		if errors.Is(err, redis.TxFailedErr) {
			return false, nil
		}
		return true, err
	})
}

func TestRueidisRunsWatchLoopsAndKeepsItsCacheFresh(t *testing.T) {
	inBothLogModes(t, func(t *testing.T, settings ...string) {
		n := nodetest.Start(t, settings...)
		client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{n.Addr()}})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		cached := func(want string) func() bool {
			return func() bool {
				reply := client.DoCache(t.Context(), client.B().Get().Key("counter").Cache(), time.Hour)
				got, _ := reply.ToString()
				return got == want && reply.IsCacheHit()
			}
		}
		n.Dial().Check("+OK", "SET", "counter", "0")
		redistest.Eventually(t, "a cache hit", cached("0"))

		raceWatchLoops(t, n, func(ctx context.Context) (bool, error) {
			c, release := client.Dedicate()
			defer release()
			if err := c.Do(ctx, c.B().Watch().Key("counter").Build()).Error(); err != nil {
				return false, err
			}
			count, err := c.Do(ctx, c.B().Get().Key("counter").Build()).AsInt64()
			if err != nil {
				return false, err
			}
			set := c.B().Set().Key("counter").Value(strconv.FormatInt(count+1, 10)).Build()
			if err = c.DoMulti(ctx, c.B().Multi().Build(), set, c.B().Exec().Build())[2].Error(); rueidis.IsRedisNil(err) {
				return false, nil
			}
			return true, err
		})
		redistest.Eventually(t, "the final count in the cache", cached(strconv.Itoa(watchWorkers*watchIncrements)))
		n.Dial().Check("+OK", "FLUSHALL")
		redistest.Eventually(t, "a cached miss", cached(""))
	})
}

const pythonWatchLoops = `
import sys, redis
from concurrent.futures import ThreadPoolExecutor

port, workers, increments = map(int, sys.argv[1:])
client = redis.Redis(host="127.0.0.1", port=port)

def increment(pipe):
    count = int(pipe.get("counter") or 0)
    pipe.multi()
    pipe.set("counter", count + 1)

with ThreadPoolExecutor(workers) as pool:
    list(pool.map(lambda _: client.transaction(increment, "counter"), range(workers * increments)))
`

func TestPythonRedisRunsWatchLoops(t *testing.T) {
	python := redistest.Tool(t, "/usr/bin/python3")
	if exec.Command(python, "-c", "import redis").Run() != nil {
		redistest.Missing(t, "python3-redis")
	}
	n := nodetest.Start(t)
	_, port, _ := net.SplitHostPort(n.Addr())
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	script := exec.CommandContext(ctx, python, "-c", pythonWatchLoops, port, strconv.Itoa(watchWorkers), strconv.Itoa(watchIncrements))
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkWatchedCounter(n)
}
