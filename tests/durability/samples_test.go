package durability_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// The samples are what testdata/make.redis left on the releases of Redis that they are named for.
func sample(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(content)
}

func checkSampleData(c *redistest.Client) {
	c.Check(":10", "DBSIZE")
	c.Check(`*["hello" "12345" "soon"]`, "MGET", "plain", "number", "later")
	c.Check(":64", "STRLEN", "packed")
	c.Check(":1", "PERSIST", "later")
	c.Check(":3", "SREM", "words", "red", "green", "blue")
	c.Check(`*["1" "2" "300000"]`, "SMEMBERS", "numbers")
	c.Check(`*["name" "Ada" "visits" "7"]`, "HGETALL", "user")
	c.Check(`*["a" "b" "3" "-4"]`, "LRANGE", "jobs", "0", "-1")
	c.Check(`*["x"]`, "ZRANGE", "rank", "1.1", "1.1", "BYSCORE")
	c.Check(`*["y" "x" "z"]`, "ZRANGE", "rank", "0", "-1")
	c.Check(`*[*["2-1" *["kind" "b" "extra" "1"]] *["3-1" *["kind" "c"]]]`, "XRANGE", "events", "-", "+")
	c.Check(`*[:1 "2-1" "2-1" *[*["w1" "1"]]]`, "XPENDING", "events", "workers")
	c.Check(`*[*["events" *[*["3-1" *["kind" "c"]]]]]`, "XREADGROUP", "GROUP", "workers", "w2", "STREAMS", "events", ">")
	c.Check("+OK", "SELECT", "3")
	c.Check(`"1"`, "GET", "elsewhere")
}

// asSnapshotAndAsBase calls load with a folder in which the file at path has some content.
func asSnapshotAndAsBase(t *testing.T, content string, load func(t *testing.T, dir, path string, flags ...string)) {
	t.Run("snapshot", func(t *testing.T) {
		dir := folderWith(t, map[string]string{"dump.rdb": content})
		load(t, dir, filepath.Join(dir, "dump.rdb"))
	})
	t.Run("base", func(t *testing.T) {
		const base = "appendonlydir/appendonly.aof.1.base.rdb"
		dir := folderWith(t, map[string]string{
			base: content,
			"appendonlydir/appendonly.aof.1.incr.aof": "",
			"appendonlydir/appendonly.aof.manifest":   "file appendonly.aof.1.base.rdb seq 1 type b\nfile appendonly.aof.1.incr.aof seq 1 type i\n",
		})
		load(t, dir, filepath.Join(dir, base), always...)
	})
}

func TestTheDumpsOfNewerServersLoadAndGoBackToRedis(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"redis-7.0.rdb", "redis-7.2.rdb", "redis-7.4.rdb"} {
		files[name] = sample(t, name)
	}
	// Without field deadlines, Valkey 9 writes the records of Redis 7.2. Zeros turn the checksum off.
	records := files["redis-7.2.rdb"][9:]
	files["Valkey 9's header"] = "VALKEY080" + records[:len(records)-8] + string(make([]byte, 8))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		t.Run(name, func(t *testing.T) {
			asSnapshotAndAsBase(t, files[name], func(t *testing.T, dir, _ string, flags ...string) {
				c := start(t, dir, flags...).dial()
				run(t, c, "SAVE")
				saved := copyOf(t, dir)
				checkSampleData(c)
				checkSampleData(redistest.Dial(t, redistest.StartRedis(t, "--dir", saved)))
			})
		})
	}
}

func TestADumpWithFieldDeadlinesStopsTheStartUnlessSkipped(t *testing.T) {
	asSnapshotAndAsBase(t, sample(t, "redis-7.4-field-ttl.rdb"), func(t *testing.T, dir, path string, flags ...string) {
		checkRefusedStart(t, dir, path, `key "user": deadlines on hash fields .*--skip-unsupported yes`, flags...)
		start(t, dir, slices.Concat(flags, skipping)...).dial().Check(`*["Ada" "7"]`, "HMGET", "user", "name", "visits")
	})
}
