package keys

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var steps = flag.Int("steps", 4000, "random commands in each run against Redis")

// oracle is a real Redis that reports the notifications of each command.
type oracle struct{ client, listener *redistest.Client }

func newOracle(t *testing.T, version resp.Version) oracle {
	addr := redistest.StartRedis(t, "--enable-debug-command", "local", "--notify-keyspace-events", "EAmn")
	o := oracle{redistest.Dial(t, addr), redistest.Dial(t, addr)}
	o.client.Do("HELLO", fmt.Sprint(uint8(version)))
	o.client.Check("+OK", "DEBUG", "SET-ACTIVE-EXPIRE", "0")
	o.listener.Do("PSUBSCRIBE", "*")
	return o
}

// do also reports whether the command broke a WATCH on one key.
func (o oracle) do(args []string, watched string) (reply redistest.Frame, events []string, dirty bool) {
	e := redistest.Encode
	o.client.SendRaw(slices.Concat(e("WATCH", watched), e(args...), e("MULTI"), e("EXEC"), e("PUBLISH", "end", "")))
	var replies [5]redistest.Frame
	for i := range replies {
		replies[i] = o.client.Next()
	}
	for {
		message := o.listener.Next().Items
		if message[2].Text == "end" {
			return replies[1], events, replies[3].Null
		}
		events = append(events, message[2].Text+" "+message[3].Text)
	}
}

func (s *session) events() (events []string) {
	for _, change := range s.changes {
		if change.Event != "" {
			events = append(events, fmt.Sprintf("__keyevent@%d__:%s %s", change.DB, change.Event, change.Key))
		}
	}
	return events
}

func (s *session) modified(key string) bool {
	return slices.ContainsFunc(s.changes, func(c keyspace.Change) bool { return c.Modified && c.DB == s.Client.DB && string(c.Key) == key })
}

func TestRepliesNotificationsAndWatchesMatchRedis(t *testing.T) {
	for seed := range uint64(4) {
		version, stale := []resp.Version{resp.RESP2, resp.RESP3}[seed%2], seed >= 2
		t.Run(fmt.Sprintf("RESP%d,stale=%v", version, stale), func(t *testing.T) {
			redis, s, generator := newOracle(t, version), newSession(t), keytest.NewGenerator(seed)
			s.Reply.SetVersion(version)
			generator.Stale = stale
			for step := range *steps {
				args, watched := generator.Next(), generator.Key()
				if len(args) > 1 && step%4 != 0 {
					watched = args[1]
				}
				want, wantEvents, dirty := redis.do(args, watched)
				s.Store.SetTime(time.Now().UnixMilli())
				got, events := s.do(args...), s.events()
				if got, want := keytest.Normalize(args, got), keytest.Normalize(args, want); got != want {
					t.Fatalf("step %d: %q\ngot  %s\nwant %s", step, args, got, want)
				}
				if strings.EqualFold(args[0], "SCAN") {
					slices.Sort(events)
					slices.Sort(wantEvents)
				}
				if !slices.Equal(events, wantEvents) {
					t.Fatalf("step %d: %q\nnotified %q\nwant     %q", step, args, events, wantEvents)
				}
				// The rules for stale keys, flushes and swaps are the engine's.
				if !stale && named(args[0]).Keys.Any() && s.modified(watched) != dirty {
					t.Fatalf("step %d: %q dirties %q in Redis: %v", step, args, watched, dirty)
				}
			}
			info := redis.client.Do("INFO", "stats")
			want := fmt.Sprintf("%s %s", info.InfoField("keyspace_misses"), info.InfoField("expired_keys"))
			if got := fmt.Sprint(s.Store.Stats.Misses, s.Store.Stats.Expired); got != want {
				t.Errorf("misses and expiries: got %s, want %s", got, want)
			}
		})
	}
}

func TestGeneratorReachesEveryCommand(t *testing.T) {
	seen, generator := map[string]bool{}, keytest.NewGenerator(0)
	for range 40000 {
		args := asBytes(generator.Next())
		if spec, _ := table.Resolve(args); spec != nil {
			seen[spec.Name], seen[table.Find(args[0]).Name] = true, true
		}
	}
	for _, spec := range specs {
		if !seen[spec.Name] {
			t.Errorf("%s has no template in internal/keytest", spec.Name)
		}
	}
}

func TestSpecsMatchRedis(t *testing.T) {
	redis := redistest.Dial(t, redistest.StartRedis(t))
	for _, command := range specs {
		info := redis.Do("COMMAND", "INFO", command.Name).Items[0].Items
		// Spec has no flags for loading or replication, which SELECT has in Redis.
		flags := slices.DeleteFunc(texts(info[2]), func(flag string) bool { return flag == "loading" || flag == "stale" })
		// Since 7.2 scripts may call the blocking pops, and the ranks take WITHSCORE.
		if slices.Contains(flags, "blocking") {
			flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "noscript" })
		}
		slices.Sort(flags)
		if command.Name == "zrank" || command.Name == "zrevrank" {
			info[1].Text = "-3"
		}
		group := redis.Do("COMMAND", "DOCS", command.Name).Items[1].Field("group").Text
		want := fmt.Sprintf("%s %v {%s %s %s} %s", info[1].Text, flags, info[3].Text, info[4].Text, info[5].Text, group)
		if got := fmt.Sprintf("%d %v {%d %d %d} %s", command.Arity, slices.Sorted(slices.Values(command.FlagNames())), command.Keys.First, command.Keys.Last, command.Keys.Step, command.Group); got != want {
			t.Errorf("%s: got %s, want %s", command.Name, got, want)
		}
	}
}

func texts(list redistest.Frame) (texts []string) {
	for _, item := range list.Items {
		texts = append(texts, item.Text)
	}
	return texts
}

func TestLargeCollectionsAndFloatsMatchRedis(t *testing.T) {
	redis, s := redistest.Dial(t, redistest.StartRedis(t)), newSession(t)
	random := rand.New(rand.NewPCG(1, 1))
	n := func(limit int) string { return strconv.Itoa(random.IntN(limit)) }
	for range *steps / 4 {
		for _, args := range [][]string{
			{"ZADD", "z", n(200), n(2000), n(200), n(2000)},
			{"ZREM", "z", n(2000)},
			{"ZRANK", "z", n(2000)},
			{"ZRANGE", "z", n(200), n(200), "BYSCORE", "REV", "LIMIT", n(50), "3"},
			{"LPUSH", "l", n(300)},
			{"RPUSH", "l", n(300)},
			{"LREM", "l", "-1", n(900)},
			{"LINSERT", "l", "AFTER", n(300), strings.Repeat("x", random.IntN(600))},
			{"LPOS", "l", n(300), "RANK", "-2", "COUNT", "2"},
			{"LMOVE", "l", "l", "LEFT", "RIGHT"},
			{"ZREVRANK", "z", n(2000)},
			{"ZRANGESTORE", "part", "z", n(100), n(300), "REV"},
			{"ZINTERCARD", "3", "z", "part", "integers"},
			{"ZREMRANGEBYRANK", "part", n(100), n(200)},
			{"ZMPOP", "1", "part", "MAX", "COUNT", "2"},
			{"HINCRBYFLOAT", "h", n(400), "0.5"},
			{"HDEL", "h", n(400)},
			{"LRANGE", "l", n(500), "-" + n(2000)},
			{"SADD", "integers", n(100), "-1" + n(9)},
			{"SREM", "integers", n(100)},
			{"SMEMBERS", "integers"},
			{"INCRBYFLOAT", "f" + n(50), fmt.Sprintf("%s.%se-%s", n(100000), n(100000), n(12))},
		} {
			if args[0] == "LRANGE" && random.IntN(10) > 0 || args[0] == "SMEMBERS" && random.IntN(10) > 0 {
				continue
			}
			redis.Check(s.do(args...).String(), args...)
		}
	}
}

func TestNotificationClassesMatchRedis(t *testing.T) {
	const setting = "notify-keyspace-events"
	redis := redistest.Dial(t, redistest.StartRedis(t))
	for _, letters := range []string{"", "KEA", "Em", "nK$", "mEKndtexzhsl$", "KAn", "g$lshzxetd", "gg", "a", "K E", "é"} {
		reply := redis.Do("CONFIG", "SET", setting, letters)
		class, err := keyspace.ParseClass(letters)
		if err != nil {
			if !strings.HasSuffix(reply.Text, err.Error()) {
				t.Errorf("%q: got %v, want %s", letters, err, reply)
			}
		} else if want := redis.Do("CONFIG", "GET", setting).Field(setting).Text; class.String() != want || reply.Type == '-' {
			t.Errorf("%q: got %q, want %q after %s", letters, class, want, reply)
		}
	}
}
