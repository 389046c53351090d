package durability_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func checkSameData(t *testing.T, source, target *redistest.Client) {
	t.Helper()
	want := keytest.ReadContents(source)
	if len(want) < 20 {
		t.Errorf("there are only %d keys to compare", len(want))
	}
	keytest.ReadContents(target).Check(t, want, 0)
}

// writeRandomly runs every command on keys, alone and in transactions.
func writeRandomly(c *redistest.Client, seed uint64) {
	keys, random := keytest.NewGenerator(seed), rand.New(rand.NewPCG(seed, 1))
	c.Check("+OK", "SELECT", "0")
	for range 1000 {
		var commands [][]string
		for range 1 + random.IntN(4) {
			// A FLUSHALL would hide all that came before it.
			if args := keys.Next(); !strings.EqualFold(args[0], "FLUSHALL") {
				commands = append(commands, args)
			}
		}
		if len(commands) > 1 {
			commands = slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
		}
		var pipeline []byte
		for _, args := range commands {
			pipeline = append(pipeline, redistest.Encode(args...)...)
		}
		c.SendRaw(pipeline)
		for range commands {
			c.Next()
		}
	}
}

// writeEncodings stores each type at the sizes for which Redis has different encodings.
func writeEncodings(t *testing.T, c *redistest.Client, db int) {
	run(t, c, "SELECT "+strconv.Itoa(db))
	series := func(size int, format string) (words string) {
		for i := range size {
			words += fmt.Sprintf(" "+format, i*i*i*i*(1-i%2*2)+i)
		}
		return words
	}
	for _, size := range []int{3, 100, 3000} {
		for name, format := range map[string]string{"numbers": "%d", "words": "word%d"} {
			key, members := fmt.Sprint(name, size), series(size, format)
			run(t, c, "RPUSH list:"+key+members+"; SADD set:"+key+members+"; SPOP set:"+key+" 2")
			run(t, c, "HSET hash:"+key+series(size, format+" %[1]d")+"; ZADD zset:"+key+series(size, "%[1]d.25 "+strings.Replace(format, "%", "%[1]", 1)))
		}
	}
	long := strings.Repeat("compressible", 1000)
	run(t, c, "MSET byte -7 short 30000 int -2000000000 long 9000000000 text "+long+"; RPUSH big "+long+" a; EXPIRE text 5000")
	run(t, c, "ZADD ends -inf low inf high 0.1 tenth; SET gone 1 PX 1; SET kept 1 PX 100000; PERSIST kept")
}

// fill leaves a server with data in its log's base, and more in an increment.
func fill(t *testing.T, c *redistest.Client) {
	writeEncodings(t, c, 8)
	writeRandomly(c, 1)
	run(t, c, "BGREWRITEAOF")
	awaitJobs(t, c)
	writeEncodings(t, c, 15)
	writeRandomly(c, 2)
	run(t, c, "SAVE")
}

// eachFormat calls load with a copy of a folder's snapshot, and then of its log.
func eachFormat(t *testing.T, dir string, load func(t *testing.T, dir string, flags ...string)) {
	for unused, flags := range map[string][]string{"appendonlydir": nil, "dump.rdb": always} {
		t.Run("without "+unused, func(t *testing.T) {
			clone := copyOf(t, dir)
			must(t, os.RemoveAll(filepath.Join(clone, unused)))
			load(t, clone, flags...)
		})
	}
}

func TestRedisAndANewNodeStartFromOurFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := start(t, dir, "--appendonly", "yes").dial()
	fill(t, source)
	eachFormat(t, dir, func(t *testing.T, dir string, flags ...string) {
		checkSameData(t, source, start(t, copyOf(t, dir), flags...).dial())
		checkSameData(t, source, redistest.Dial(t, redistest.StartRedis(t, append([]string{"--dir", dir}, flags...)...)))
	})
}

func TestWeStartFromTheFilesOfRedis(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	for name, flags := range map[string][]string{
		"defaults":                   nil,
		"commands as base":           {"--aof-use-rdb-preamble", "no", "--aof-timestamp-enabled", "yes"},
		"compressed lists, LRU data": {"--list-compress-depth", "1", "--list-max-listpack-size", "8", "--maxmemory-policy", "allkeys-lru"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			source := redistest.Dial(t, redistest.StartRedis(t, append([]string{"--dir", dir, "--appendonly", "yes"}, flags...)...))
			fill(t, source)
			run(t, source, "SELECT 8")
			for key, encoding := range map[string]string{
				"set:numbers100": "intset", "set:words100": "hashtable", "hash:words100": "listpack", "hash:words3000": "hashtable",
				"zset:words100": "listpack", "zset:words3000": "skiplist", "list:words3000": "quicklist", "short": "int",
			} {
				source.Check(strconv.Quote(encoding), "OBJECT", "ENCODING", key)
			}
			eachFormat(t, dir, func(t *testing.T, dir string, flags ...string) {
				checkSameData(t, source, start(t, dir, flags...).dial())
			})
		})
	}
}
