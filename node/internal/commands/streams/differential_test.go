package streams_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/streams"
)

var (
	steps = flag.Int("steps", 4000, "random commands in each run against Redis")
	seeds = flag.Uint64("seeds", 2, "runs against Redis")
)

type outcome struct {
	reply  string
	events []string
	dirty  bool // the command broke a WATCH
}

func outcomeOf(server keytest.Observed, args []string) outcome {
	reply, events, dirty := server.Watching("stream1", args)
	return outcome{keytest.Normalize(args, reply), events, dirty}
}

func newGenerator(seed uint64) *keytest.Generator {
	return keytest.NewGenerator(seed, keytest.Streams, keytest.ConsumerGroups)
}

func TestRepliesNotificationsAndWatchesMatchRedis(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			node, redis := keytest.Observe(t, nodetest.Start(t).Addr(), 2+seed%2, "EAmn"), keytest.Observe(t, redistest.StartRedis(t), 2+seed%2, "EAmn")
			generator := newGenerator(seed)
			for step := range *steps {
				args := []string{"MSET", "string1", "a", "string2", "b", "hash1", "c", "list1", "d"}
				if step%500 != 0 {
					args = generator.Next()
				}
				got, want := outcomeOf(node, args), outcomeOf(redis, args)
				if got.reply != want.reply || got.dirty != want.dirty || !slices.Equal(got.events, want.events) {
					t.Fatalf("step %d: %q\ngot  %+v\nwant %+v", step, args, got, want)
				}
			}
		})
	}
}

// longStreamCommand works on a stream of many blocks, with entries of every size and encoding.
func longStreamCommand(random *rand.Rand, added *int) []string {
	n := func(limit int) string { return strconv.Itoa(random.IntN(limit)) }
	id := func() string { return fmt.Sprint(max(*added-random.IntN(700), 0)*1000, "-0") }
	switch pick := random.IntN(200); {
	case pick == 0:
		return []string{"XTRIM", "s", "MAXLEN", "~", n(900), "LIMIT", n(300)}
	case pick == 1:
		return []string{"XTRIM", "s", "MINID", "~", id()}
	case pick == 2:
		return []string{"XTRIM", "s", "MAXLEN", "3" + n(100)}
	case pick < 12:
		return []string{"XDEL", "s", id(), id()}
	case pick < 18:
		return []string{"XRANGE", "s", id(), id(), "COUNT", n(150)}
	case pick < 24:
		return []string{"XREVRANGE", "s", id(), id(), "COUNT", n(150)}
	case pick < 34:
		return []string{"XINFO", "STREAM", "s"}
	}
	*added++
	value := strconv.FormatInt(int64(random.Uint64())>>random.IntN(64), 10)
	if phase := *added / 400 % 3; phase == 1 || phase == 2 && random.IntN(10) == 0 {
		value = strings.Repeat("v", random.IntN(1<<random.IntN(phase*8)))
	}
	return []string{"XADD", "s", "MAXLEN", "~", "600", fmt.Sprint(*added*1000, "-0"), []string{"f", "f", "7", "g"}[random.IntN(4)], value}
}

func TestLongStreamsHaveRedisBlocks(t *testing.T) {
	node, redis := nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))
	random, added := rand.New(rand.NewPCG(1, 1)), 0
	for step := range *steps {
		args := longStreamCommand(random, &added)
		describe := func(reply redistest.Frame) string {
			if args[0] == "XINFO" {
				return reply.Field("radix-tree-keys").Text + " blocks " + keytest.Normalize(args, reply)
			}
			return reply.String()
		}
		if got, want := describe(node.Do(args...)), describe(redis.Do(args...)); got != want {
			t.Fatalf("step %d: %.80q\ngot  %.400s\nwant %.400s", step, args, got, want)
		}
	}
}

func TestSpecsMatchRedis(t *testing.T) {
	node, redis := nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))
	for _, spec := range streams.Commands() {
		describe := func(c *redistest.Client) string {
			return fmt.Sprint(c.Do("COMMAND", "INFO", spec.Name).Items[0].Items[:6])
		}
		if got, want := describe(node), describe(redis); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, line := range []string{"XREAD COUNT 1 STREAMS a b 0 0", "XREADGROUP GROUP streams streams NOACK STREAMS a >", "XREAD STREAMS a b 0", "XINFO GROUPS a"} {
		args := strings.Fields("COMMAND GETKEYS " + line)
		node.Check(redis.Do(args...).String(), args...)
	}
}
