package keys

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

func TestScansMeetEverythingThatStays(t *testing.T) {
	for _, kind := range []struct{ add, remove, scan string }{
		{"SET %s 1", "DEL %s", "SCAN %s COUNT 7"},
		{"HSET k %s 1", "HDEL k %s", "HSCAN k %s COUNT 7"},
		{"SADD k %s", "SREM k %s", "SSCAN k %s COUNT 7"},
		{"ZADD k 1 %s", "ZREM k %s", "ZSCAN k %s COUNT 7"},
	} {
		for _, growth := range []int{3, 10, 17} { // out of 20 writes
			s, random := newSession(t), rand.New(rand.NewPCG(uint64(growth), 0))
			run := func(format, word string) { s.run(strings.Fields(fmt.Sprintf(format, word))...) }
			unseen, others := map[string]bool{}, []string(nil)
			for i := range 1000 {
				name := fmt.Sprint("m", i)
				if run(kind.add, name); i%10 == 0 {
					unseen[name] = true
				} else {
					others = append(others, name)
				}
			}
			for cursor, calls := "0", 0; calls == 0 || cursor != "0"; calls++ {
				if calls > 1000/7+1 {
					t.Fatalf("%s does not end", kind.scan)
				}
				page := s.do(strings.Fields(fmt.Sprintf(kind.scan, cursor))...).Items
				cursor = page[0].Text
				for _, name := range texts(page[1]) {
					delete(unseen, name)
				}
				for range 20 {
					if random.IntN(20) < growth {
						others = append(others, fmt.Sprint("n", random.Uint64()))
						run(kind.add, others[len(others)-1])
					} else if len(others) > 0 {
						i := random.IntN(len(others))
						run(kind.remove, others[i])
						others = slices.Delete(others, i, i+1)
					}
				}
			}
			if len(unseen) > 0 {
				t.Errorf("%s with growth %d missed %v", kind.scan, growth, unseen)
			}
		}
	}
}

func TestRandomPicksAreDistinctAndFair(t *testing.T) {
	members := strings.Fields("a b c d e f")
	for _, name := range []string{"SRANDMEMBER", "SPOP"} {
		s, picked := newSession(t), map[string]int{}
		for range 1000 {
			s.run(append([]string{"SADD", "s"}, members...)...)
			picks := texts(s.do(name, "s", "3"))
			if slices.Sort(picks); len(slices.Compact(picks)) != 3 {
				t.Fatalf("%s picked %q", name, picks)
			}
			for _, pick := range picks {
				picked[pick]++
				s.check(map[string]string{"SPOP": ":0", "SRANDMEMBER": ":1"}[name], "SISMEMBER s "+pick)
			}
		}
		for _, member := range members {
			// 500 are expected, and the bounds lie more than 7 deviations away.
			if picked[member] < 380 || picked[member] > 620 {
				t.Errorf("%s picked %v", name, picked)
			}
		}
	}
}

func TestHugeSampleIsRefusedOrStopsWhenTheReplyOverflows(t *testing.T) {
	s := newSession(t)
	s.run("SADD", "s", "a")
	s.run("HSET", "h", "a", "1")
	s.run("ZADD", "z", "1", "a")
	for _, line := range []string{"SRANDMEMBER s -9223372036854775807", "HRANDFIELD h -4611686018427387903 WITHVALUES", "ZRANDMEMBER z -10000001"} {
		s.check("-ERR value is out of range, a negative count may ask for 10000000 elements at most", line)
	}
	s.run("SRANDMEMBER", "s", "-10000000")
	if size := s.Reply.Buffer.Len(); size < maxReply || size > maxReply+16 {
		t.Errorf("wrote %d bytes", size)
	}
}

func TestRanksWithScores(t *testing.T) {
	s := newSession(t)
	s.run("ZADD", "z", "1.1", "a", "2", "b")
	s.check(`*[:0 "1.1"]`, "ZRANK z a WITHSCORE")
	s.check(`*[:1 "1.1"]`, "ZREVRANK z a withscore")
	s.check("-ERR syntax error", "ZRANK z a WITHSCORES")
	if reply := s.do("ZRANK", "z", "c", "WITHSCORE"); reply.Type != '*' || !reply.Null {
		t.Errorf("a missing member gives %s", reply)
	}
}

func TestLimits(t *testing.T) {
	s := newSession(t)
	s.Store.Limits.StringBytes = 4
	s.check(":4", "APPEND k 1234")
	s.check("-ERR string exceeds maximum allowed size (proto-max-bulk-len)", "APPEND k 5")
	s.check(`"1234"`, "GET k")
	s.Store.SetLoading(true)
	s.check(":5", "APPEND k 5")

	longest := strings.Repeat("*", 512)
	s.check(`*["k"]`, "KEYS "+longest)
	s.check("-ERR pattern is longer than the limit of 512 bytes", "KEYS *"+longest)
	s.check("-ERR pattern is longer than the limit of 512 bytes", "SCAN 0 MATCH *"+longest)
}

func TestKeyLivesThroughItsLastMillisecond(t *testing.T) {
	s := newSession(t)
	s.check("+OK", "SET k v PX 1500")
	s.check(":2", "TTL k")
	s.Store.SetTime(s.Store.Now() + 1)
	s.check(":1", "TTL k")
	s.Store.SetTime(s.Store.Now() + 1499)
	s.check(":0", "PTTL k")
	s.Store.SetTime(s.Store.Now() + 1)
	s.check(":-2", "PTTL k")
}

// repeater returns a function that runs a command on each of some keys in turn, as the engine would.
func repeater(line string, keys int) func() {
	call := newContext(func(*keyspace.Change) {})
	call.Args = asBytes(strings.Fields(line))
	var names [][]byte
	for i := range keys {
		names = append(names, []byte("key:"+strconv.Itoa(i)))
		call.DB().SetString(names[i], []byte("100000"), keyspace.NoDeadline)
	}
	run, next := named(string(call.Args[0])).Run, 0
	return func() {
		next = (next + 7919) % keys
		call.Args[1] = names[next]
		call.Reply.Buffer.Reset()
		run(call)
	}
}

var hotCommands = []string{"GET k", "SET k value", "INCR k"}

func TestHotCommandsDoNotAllocate(t *testing.T) {
	for _, line := range hotCommands {
		if allocations := testing.AllocsPerRun(100, repeater(line, 100)); allocations != 0 {
			t.Errorf("%s: %v allocations", line, allocations)
		}
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, line := range append(hotCommands, "SET k value EX 100") {
		for _, keys := range []int{1000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", line, keys), func(b *testing.B) {
				run := repeater(line, keys)
				b.ReportAllocs()
				for b.Loop() {
					run()
				}
			})
		}
	}
}

func BenchmarkZadd(b *testing.B) {
	for _, size := range []int{10, 100, 100_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			call, run := newContext(func(*keyspace.Change) {}), named("zadd").Run
			call.Args = asBytes([]string{"ZADD", "z", "", ""})
			b.ReportAllocs()
			for b.Loop() {
				call.Args[2] = strconv.AppendInt(call.Args[2][:0], rand.Int64N(1e6), 10)
				call.Args[3] = strconv.AppendInt(append(call.Args[3][:0], "member:"...), int64(rand.IntN(size)), 10)
				call.Reply.Buffer.Reset()
				run(call)
			}
		})
	}
}

func FuzzArguments(f *testing.F) {
	for i := range specs {
		f.Add(uint8(i), "k 0x1.8 -1e-4940")
	}
	f.Fuzz(func(t *testing.T, choice uint8, line string) {
		name := strings.ReplaceAll(specs[int(choice)%len(specs)].Name, "|", " ")
		if name == "srandmember" || name == "hrandfield" || name == "zrandmember" {
			t.Skip("its reply may be cut short")
		}
		for _, setup := range []string{"SET k 1", "HSET k 1 1", "RPUSH k 1 2", "SADD k 1 2", "ZADD k 1 1"} {
			s := newSession(t)
			s.run(strings.Fields(setup)...)
			before := dump(s.Store.Snapshot())
			if reply := s.do(strings.Split(name+" "+line, " ")...); reply.Type == '-' && dump(s.Store.Snapshot()) != before {
				t.Errorf("changed the keys and answered %s", reply)
			}
		}
	})
}
