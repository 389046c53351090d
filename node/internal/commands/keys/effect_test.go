package keys

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// randomWrite runs a command, at times a truly random one, and returns its effects.
func (s *session) randomWrite(generator *keytest.Generator, step int) (effects [][]string) {
	args := generator.Next()
	if step%25 == 0 {
		args = []string{"SPOP", "set1", strconv.Itoa(step % 3)}
	}
	s.run(args...)
	modified, own := 0, 0
	for _, change := range s.changes {
		if change.Effect != nil {
			effects = append(effects, []string{"SELECT", strconv.Itoa(change.DB)}, asStrings(change.Effect))
		}
		if change.Event != "expired" {
			own += min(len(change.Effect), 1)
			if change.Modified {
				modified = 1
			}
		}
	}
	if own != modified {
		s.t.Fatalf("%q has %d effects, want %d", args, own, modified)
	}
	return effects
}

func TestEffectsReplayToTheSameStateAtAnyLaterTime(t *testing.T) {
	s, replica, generator := newSession(t), newSession(t), keytest.NewGenerator(7)
	generator.Stale = true
	replica.Store.SetLoading(true)
	replica.Store.SetTime(1 << 62)
	for step := range 8000 {
		// At this pace many lifetimes run out.
		s.Store.SetTime(s.Store.Now() + 1e9*int64(step%2)*int64(step/4000)*10)
		effects := s.randomWrite(generator, step)
		for _, effect := range effects {
			if reply := replica.do(effect...); reply.Type == '-' || len(replica.changes) > 0 {
				t.Fatalf("step %d: replaying %q gave %s and %d changes", step, effect, reply, len(replica.changes))
			}
		}
		if step%10 != 0 {
			continue
		}
		if got, want := dump(replica.Store.Snapshot()), dump(s.Store.Snapshot()); got != want {
			t.Fatalf("step %d:\ngot\n%s\nwant\n%s", step, got, want)
		}
	}
}

func TestRedisReplaysEffectsToTheSameState(t *testing.T) {
	redis, s, generator := redistest.Dial(t, redistest.StartRedis(t)), newSession(t), keytest.NewGenerator(8)
	readers := map[keyspace.Type][]string{
		keyspace.TypeString: {"GET"}, keyspace.TypeHash: {"HGETALL"}, keyspace.TypeSet: {"SMEMBERS"},
		keyspace.TypeList: {"LRANGE", "0", "-1"}, keyspace.TypeSortedSet: {"ZRANGE", "0", "-1", "WITHSCORES"},
	}
	for step := range 4000 {
		for _, effect := range s.randomWrite(generator, step) {
			if reply := redis.Do(effect...); reply.Type == '-' {
				t.Fatalf("step %d: Redis answers %q with %s", step, effect, reply)
			}
		}
		if step%40 != 0 {
			continue
		}
		snapshot := s.Store.Snapshot()
		redis.Check("+OK", "SELECT", strconv.Itoa(s.Client.DB))
		redis.Check(fmt.Sprint(":", snapshot.Len(s.Client.DB)), "DBSIZE")
		for record := range snapshot.Records(s.Client.DB) {
			read := slices.Insert(slices.Clone(readers[record.Type()]), 1, record.Key)
			if got, want := keytest.Normalize(read, redis.Do(read...)), keytest.Normalize(read, s.do(read...)); got != want {
				t.Fatalf("step %d: %q\nin Redis %s\nhere     %s", step, read, got, want)
			}
			if record.Deadline == keyspace.NoDeadline {
				record.Deadline = -1
			}
			redis.Check(fmt.Sprint(":", record.Deadline), "PEXPIRETIME", record.Key)
		}
	}
}

func TestMemoryReturnsToZero(t *testing.T) {
	s, generator := newSession(t), keytest.NewGenerator(9)
	generator.Stale = true
	for step := range 10000 {
		s.run(generator.Next()...)
		if step%50 == 0 {
			s.Store.Snapshot()
		}
		if step%500 != 499 {
			continue
		}
		s.run("SET", "k", "v")
		if s.Store.Memory() <= 0 {
			t.Fatalf("step %d: keys take %d bytes", step, s.Store.Memory())
		}
		for s.Client.DB = range keyspace.DefaultDatabases {
			s.run(append([]string{"DEL"}, texts(s.do("SCAN", "0", "COUNT", "1000").Items[1])...)...)
		}
		if s.Client.DB = 0; s.Store.Memory() != 0 {
			t.Fatalf("step %d: an empty store takes %d bytes", step, s.Store.Memory())
		}
	}
}
