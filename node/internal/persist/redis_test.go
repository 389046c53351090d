package persist

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// everyEncoding returns writes that make Redis use each of its encodings.
func everyEncoding() (commands [][]string) {
	random := rand.NewChaCha8([32]byte{})
	randomText := func(size int) string {
		text := make([]byte, size)
		_, _ = random.Read(text)
		return string(text)
	}
	small := []string{"", "0", "007", "-0", "1.5", "\x00\r\n\xff", strings.Repeat("ab", 30), randomText(63), randomText(64)}
	var integers []string
	for _, bits := range []int{7, 12, 15, 23, 31, 62} {
		for _, n := range []int64{1<<bits - 1, 1 << bits, -1 << bits, -1<<bits - 1} {
			integers = append(integers, strconv.FormatInt(n, 10))
		}
	}
	small = append(small, integers...)
	large := append([]string{strings.Repeat("long ", 40000)}, small...)
	// These straddle the sizes at which a listpack entry's lengths widen.
	for _, size := range []int{125, 126, 4095, 4096, 16377, 16378, 16379} {
		large = append(large, randomText(size))
	}
	for i := range 600 {
		large = append(large, fmt.Sprint("item", i))
	}
	for i, value := range large[:45] {
		commands = append(commands, []string{"SET", fmt.Sprint(i), value})
	}
	for name, items := range map[string][]string{
		"small": small, "large": large, "int16": integers[:8], "int32": integers[:16], "int64": integers,
	} {
		hash, sorted := []string{"HSET", "hash " + name}, []string{"ZADD", "zset " + name}
		for i, item := range items {
			hash = append(hash, item, items[len(items)-1-i])
			sorted = append(sorted, []string{"inf", "-inf", "0.1", "-3", "1e300", "70000"}[i%6], item)
		}
		commands = append(commands, hash, sorted,
			append([]string{"RPUSH", "list " + name}, items...), append([]string{"SADD", "set " + name}, items...))
	}
	return append(commands, []string{"PEXPIREAT", "list small", "99999999999999"})
}

func bytesOf(command []string) (args [][]byte) {
	for _, arg := range command {
		args = append(args, []byte(arg))
	}
	return args
}

func dialRedis(t *testing.T, dir string, flags ...string) *redistest.Client {
	flags = append(flags, "--dir", dir, "--enable-debug-command", "yes")
	return redistest.Dial(t, redistest.StartRedis(t, flags...))
}

// fill runs everyEncoding in one database of Redis, as a transaction.
func fill(t *testing.T, redis *redistest.Client, db int, model mapData) {
	redis.Check("+OK", "SELECT", strconv.Itoa(db))
	redis.Check("+OK", "MULTI")
	for _, command := range everyEncoding() {
		redis.Check("+QUEUED", command...)
		check(t, model.Apply(db, bytesOf(command)))
	}
	redis.Do("EXEC")
}

func TestWeLoadWhatRedisWrites(t *testing.T) {
	for _, flags := range []string{
		"--maxmemory-policy allkeys-lru",
		"--maxmemory-policy allkeys-lfu --rdbcompression no --rdbchecksum no",
		"--appendonly yes --list-compress-depth 1 --aof-timestamp-enabled yes",
		"--appendonly yes --aof-use-rdb-preamble no",
	} {
		t.Run(flags, func(t *testing.T) {
			dir, model, settings := t.TempDir(), mapData{}, defaultSettings()
			redis := dialRedis(t, dir, strings.Fields(flags)...)
			redis.Check("+OK", "DEBUG", "QUICKLIST-PACKED-THRESHOLD", "100000")
			fill(t, redis, 0, model)
			if settings.AppendOnly = strings.Contains(flags, "appendonly"); settings.AppendOnly {
				redis.Do("BGREWRITEAOF")
				redistest.Eventually(t, "the rewrite", func() bool {
					return redis.Do("INFO", "persistence").InfoField("aof_rewrite_in_progress") == "0"
				})
				fill(t, redis, 15, model)
			} else {
				redis.Check("+OK", "SAVE")
			}
			redis.Send("SHUTDOWN", "NOSAVE")
			redis.ExpectClosed()
			if got := start(t, dir, settings, nil).keys; !maps.Equal(got.canonical(), model.canonical()) {
				t.Fatalf("the %d keys loaded differ from the %d written", len(got), len(model))
			}
		})
	}
}

func TestRedisLoadsWhatWeWrite(t *testing.T) {
	e := start(t, t.TempDir(), logSettings(FsyncAlways), nil)
	reference := dialRedis(t, t.TempDir())
	for _, db := range []int{0, 15} {
		if db != 0 {
			e.ask(e.RewriteLocked, Now)
			e.awaitIdle()
		}
		fill(t, reference, db, mapData{})
		e.command(func() {
			for _, command := range everyEncoding() {
				check(t, e.keys.Apply(db, bytesOf(command)))
				e.AppendLocked(db, bytesOf(command))
			}
		})
	}
	check(t, e.save())
	check(t, e.stop())
	for _, appendOnly := range []string{"no", "yes"} {
		redis := dialRedis(t, e.dir, "--appendonly", appendOnly, "--sanitize-dump-payload", "yes")
		redis.Check(reference.Do("DEBUG", "DIGEST").String(), "DEBUG", "DIGEST")
		redis.Check(":99999999999999", "PEXPIRETIME", "list small")
	}
}
