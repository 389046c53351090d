package upgrade_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// farFuture is a deadline, in Unix seconds, that no run of the tests reaches.
const farFuture = 4_000_000_000

// fill runs random commands, and then writes every type to three databases, with and without a deadline.
func (s *server) fill(seed uint64) {
	s.run("SELECT 0")
	commands := keytest.NewGenerator(seed, keytest.Released)
	for range 500 {
		// These would hide what came before them.
		if args := commands.Next(); !slices.Contains([]string{"FLUSHALL", "FLUSHDB", "SWAPDB"}, strings.ToUpper(args[0])) {
			s.client.Do(args...)
		}
	}
	for _, db := range []int{0, 7, 15} {
		s.run(fmt.Sprint("SELECT ", db))
		for _, size := range []int{2, 600} {
			var pairs string
			for i := range size {
				pairs += fmt.Sprintf(" %d.5 é%d", i-1, i)
			}
			s.run("MULTI")
			for _, command := range []string{"SET", "RPUSH", "SADD", "ZADD", "HSET"} {
				key, value := fmt.Sprint(command, ":", seed, ":", size), pairs
				if command == "SET" {
					value = " " + strings.Repeat("text", size)
				}
				s.run(command + " " + key + value + ";" + command + " expiring:" + key + value + fmt.Sprint("; EXPIREAT expiring:", key, " ", farFuture))
			}
			s.run("EXEC")
		}
	}
}

// keys describes every key, and returns the seconds that each has left apart.
func (s *server) keys() (values map[string]string, lifetimes map[string]int) {
	values, lifetimes = map[string]string{}, map[string]int{}
	for db := range 16 {
		s.run(fmt.Sprint("SELECT ", db))
		for _, key := range s.client.Do("KEYS", "*").Items {
			kind, name := s.client.Do("TYPE", key.Text).Text, fmt.Sprintf("%d %q", db, key.Text)
			read := map[string][]string{
				"string": {"MGET", key.Text}, "list": {"LRANGE", key.Text, "0", "-1"}, "set": {"SMEMBERS", key.Text},
				"hash": {"HGETALL", key.Text}, "zset": {"ZRANGE", key.Text, "0", "-1", "WITHSCORES"},
			}[kind]
			var elements []string
			for i, item := range s.client.Do(read...).Items {
				switch {
				case i%2 == 1 && kind == "hash":
					elements[i/2] += item.String()
				case i%2 == 1 && kind == "zset": // as a number, however a version spells it
					score, err := strconv.ParseFloat(item.Text, 64)
					must(s.t, err)
					elements[i/2] += fmt.Sprint(score)
				default:
					elements = append(elements, item.String())
				}
			}
			if kind == "set" || kind == "hash" {
				slices.Sort(elements)
			}
			values[name] = fmt.Sprint(kind, elements)
			lifetimes[name], _ = strconv.Atoi(s.client.Do("TTL", key.Text).Text)
		}
	}
	return values, lifetimes
}

func (s *server) expectKeysOf(source *server) {
	s.t.Helper()
	want, wantLifetimes := source.keys()
	got, lifetimes := s.keys()
	if len(want) < 60 || len(got) != len(want) {
		s.t.Errorf("got the keys %s\nwant %s", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	for key := range want {
		if lost := wantLifetimes[key] - lifetimes[key]; got[key] != want[key] || lost < 0 || lost > 60 {
			s.t.Errorf("%s: got %.200s with TTL %d\nwant %.200s with TTL %d", key, got[key], lifetimes[key], want[key], wantLifetimes[key])
		}
	}
}

// copyWithout copies a data folder but for one entry, and returns the copy.
func copyWithout(t *testing.T, dir, entry string) string {
	clone := t.TempDir()
	must(t, os.CopyFS(clone, os.DirFS(dir)))
	must(t, os.RemoveAll(filepath.Join(clone, entry)))
	return clone
}

func TestVersionsOpenEachOthersFiles(t *testing.T) {
	inBothOrders(t, func(t *testing.T, first, second version) {
		dir := t.TempDir()
		writer := first.start(t, "--dir", dir, "--appendonly", "yes")
		writer.fill(1)
		second.start(t, "--dir", copyWithout(t, dir, "dump.rdb"), "--appendonly", "yes").expectKeysOf(writer)

		writer.run("BGREWRITEAOF")
		redistest.Eventually(t, "the rewrite", func() bool {
			info := writer.client.Do("INFO", "persistence")
			return info.InfoField("aof_rewrites") == "1" && info.InfoField("aof_rewrite_in_progress") == "0"
		})
		writer.fill(2)
		writer.run("SAVE")
		second.start(t, "--dir", copyWithout(t, dir, "appendonlydir")).expectKeysOf(writer)

		// One log, to which both versions have added.
		dir = copyWithout(t, dir, "dump.rdb")
		successor := second.start(t, "--dir", dir, "--appendonly", "yes")
		successor.expectKeysOf(writer)
		successor.fill(3)
		first.start(t, "--dir", copyWithout(t, dir, "dump.rdb"), "--appendonly", "yes").expectKeysOf(successor)
	})
}
