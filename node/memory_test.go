package node_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

// setKeys stores so many small keys with one command.
func setKeys(c *redistest.Client, prefix string, count int) {
	args := []string{"MSET"}
	for i := range count {
		args = append(args, prefix+strconv.Itoa(i), "0123456789")
	}
	c.Check("+OK", args...)
}

func TestEvictionsAreAnnouncedCountedAndLogged(t *testing.T) {
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			durable := []string{"dir", t.TempDir(), "appendonly", "yes"}
			n := nodetest.Start(t, append(durable, "maxmemory", "100kb", "maxmemory-policy", policy, "notify-keyspace-events", "Ee")...)
			c, listener := n.Dial(), n.Dial()
			listener.Do("SUBSCRIBE", "__keyevent@0__:evicted")
			const written = 300
			for i := range written {
				c.Check("+OK", "SET", strconv.Itoa(i), strings.Repeat("v", 1000), "EX", "1000")
			}
			evicted := infoNumber(t, c, "evicted_keys")
			if used := infoNumber(t, c, "used_memory_dataset"); used > 100<<10 || used < 98<<10 {
				t.Errorf("keys take %d bytes", used)
			}
			gone := []string{"EXISTS"}
			for range evicted {
				gone = append(gone, listener.Next().Items[2].Text)
			}
			if err := n.Close(); err != nil {
				t.Fatal(err)
			}
			c = nodetest.Start(t, durable...).Dial()
			c.Check(":0", gone...)
			c.Check(":"+strconv.Itoa(written-evicted), "DBSIZE")
		})
	}
}

func TestVolatilePolicyRefusesWritesOnceNoKeyHasADeadline(t *testing.T) {
	n := nodetest.Start(t, "maxmemory", "10kb", "maxmemory-policy", "volatile-lru")
	c, watcher := n.Dial(), n.Dial()
	c.Check("+OK", "SET", "cached", "1", "EX", "1000")
	watcher.Check("+OK", "WATCH", "cached")
	// Nothing is evicted within a transaction.
	sendTransaction(c, "APPEND large "+strings.Repeat("v", 20001), "GET cached")
	c.Expect(`*[:20001 "1"]`)
	c.Check("-OOM command not allowed when used memory > 'maxmemory'.", "SET", "more", "1")
	c.Check(`*["large"]`, "KEYS", "*")
	c.Check(":1", "DEL", "large")
	sendTransaction(watcher, "PING")
	watcher.Expect("*-1")
}

func TestWriteWaitsForALongEvictionWhileOthersRun(t *testing.T) {
	n := nodetest.Start(t, "maxmemory", "1mb", "maxmemory-policy", "allkeys-lru")
	c := n.Dial()
	setKeys(c, "k", 200_000)
	// One hold of the lock is too short for so many keys, so a read sees the work in progress.
	if left, _ := strconv.Atoi(c.Do("DBSIZE").Text); left < 30_000 {
		t.Errorf("a read waited until %d keys were left", left)
	}
	c.Check("+OK", "SET", "last", "1")
	if used := infoNumber(t, c, "used_memory_dataset"); used > 1<<20 {
		t.Errorf("a write ran while keys took %d bytes", used)
	}
}

func TestLoweredMaxMemoryIsReachedInTheBackground(t *testing.T) {
	c := nodetest.Start(t, "maxmemory-policy", "allkeys-random").Dial()
	setKeys(c, "k", 100_000)
	c.Check("+OK", "CONFIG", "SET", "maxmemory", "100kb")
	c.Check("+OK", "SET", "more", "1")
	redistest.Eventually(t, "the new limit", func() bool { return infoNumber(t, c, "used_memory_dataset") <= 100<<10 })
	setKeys(c, "later", 10_000)
	c.Check("+OK", "SET", "last", "1")
	if used := infoNumber(t, c, "used_memory_dataset"); used > 100<<10 {
		t.Errorf("keys went back to %d bytes", used)
	}
}

func TestMemoryUsageAddsUpToTheDataset(t *testing.T) {
	c, redis := nodetest.Start(t).Dial(), redistest.Dial(t, redistest.StartRedis(t))
	c.Check("+OK", "SET", "short", "1", "EX", "1000")
	c.Check("+OK", "SET", "long", strings.Repeat("v", 5000))
	c.Check(":2", "RPUSH", "list", "a", strings.Repeat("v", 5000))
	sum := 0
	for _, key := range []string{"short", "long", "list"} {
		bytes, _ := strconv.Atoi(c.Do("MEMORY", "USAGE", key, "SAMPLES", "0").Text)
		sum += bytes
	}
	if used := infoNumber(t, c, "used_memory_dataset"); sum != used || sum < 10_000 || sum > 20_000 {
		t.Errorf("the keys add up to %d of %d bytes", sum, used)
	}
	for _, rest := range []string{"", "none", "none samples 5", "none samples", "none samples -1", "none samples x", "none x 1"} {
		args := strings.Fields("MEMORY USAGE " + rest)
		c.Check(redis.Do(args...).String(), args...)
	}
}

func TestInfoHasTheFieldsThatDashboardsRead(t *testing.T) {
	c := nodetest.Start(t, "maxmemory", "1536mb", "maxmemory-policy", "Volatile-LFU").Dial()
	c.Check("+OK", "SET", "k", "1")
	c.Check(`*["1" $-1 $-1]`, "MGET", "k", "x", "y")
	const size, decimal = `\d+\.\d\d[KMG]`, `\d+\.\d+`
	info := c.Do("INFO", "all")
	for field, want := range map[string]string{
		"keyspace_hits": "1", "keyspace_misses": "2", "evicted_keys": "0", "maxmemory_policy": "volatile-lfu", "maxmemory_human": `1\.50G`,
		"used_memory_human": size, "used_memory_peak_human": size, "used_memory_rss_human": size, "used_memory_peak": `[1-9]\d+`,
		"mem_fragmentation_ratio": decimal, "used_cpu_sys": decimal, "used_cpu_user": decimal,
	} {
		if got := info.InfoField(field); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("%s is %q, want %s", field, got, want)
		}
	}
	redistest.Eventually(t, "a rate of commands", func() bool { return infoNumber(t, c, "instantaneous_ops_per_sec") > 0 })
}

func TestDatabasesSettingBoundsCommandsAndLoading(t *testing.T) {
	dir := t.TempDir()
	n := nodetest.Start(t, "dir", dir, "databases", "100")
	c := n.Dial()
	c.Check("-ERR DB index is out of range", "SELECT", "100")
	c.Check("+OK", "SET", "k", "1")
	c.Check("+OK", "SELECT", "99")
	c.Check("+OK", "WATCH", "k")
	c.Check("+OK", "SWAPDB", "0", "99")
	sendTransaction(c, "PING")
	c.Expect("*-1")
	c.Check("+OK", "SAVE")
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := node.Start(t.Context(), nodetest.Config(t, "dir", dir)); err == nil || !strings.Contains(err.Error(), "raise --databases") {
		t.Errorf("a start with too few databases: %v", err)
	}
	if got := nodetest.Start(t, "dir", dir, "databases", "100").Dial().Do("INFO").InfoField("db99"); !strings.HasPrefix(got, "keys=1,") {
		t.Errorf("db99 is %q", got)
	}
}

func TestLogLevelNothingSilencesTheLog(t *testing.T) {
	n := nodetest.Start(t, "loglevel", "nothing")
	c := n.Dial()
	c.Check("+OK", "CONFIG", "SET", "loglevel", "NOTHING")
	c.Check("-ERR CONFIG SET failed (possibly related to argument 'loglevel') - argument(s) must be one of the following: debug, verbose, notice, warning, nothing",
		"CONFIG", "SET", "loglevel", "loud")
	c.Check(`*["loglevel" "nothing"]`, "CONFIG", "GET", "loglevel")
	if err := n.Close(); err != nil || n.Logs.Len() > 0 {
		t.Errorf("logged %v; error %v", n.Logs.All(), err)
	}
}
