package durability_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const benchmarkKeys = 1_000_000

func benchmarkKey(i int) string { return "key:" + strconv.Itoa(i) }

// BenchmarkLongestPause reports the longest that a client, which overwrites
// random keys one at a time, waits for a reply during a job. PING stands for no
// job, and shows what the machine itself adds in a second.
func BenchmarkLongestPause(b *testing.B) {
	const value, batch = "0123456789abcdef0123456789abcdef", 1000
	for _, job := range []struct{ command, appendOnly string }{{"PING", "no"}, {"BGSAVE", "no"}, {"BGREWRITEAOF", "yes"}} {
		b.Run(job.command, func(b *testing.B) {
			c := start(b, b.TempDir(), "--appendonly", job.appendOnly, "--auto-aof-rewrite-percentage", "0").dial()
			for i := 0; i < benchmarkKeys; i += batch {
				args := []string{"MSET"}
				for j := range batch {
					args = append(args, benchmarkKey(i+j), value)
				}
				c.Check("+OK", args...)
			}
			var longest time.Duration
			timed := func(args ...string) redistest.Frame {
				began := time.Now()
				reply := c.Do(args...)
				if longest = max(longest, time.Since(began)); reply.Type == '-' {
					b.Fatalf("%s: %s", args[0], reply)
				}
				return reply
			}
			for b.Loop() {
				began := time.Now()
				timed(job.command)
				for running := true; running; {
					for range 100 {
						timed("SET", benchmarkKey(rand.IntN(benchmarkKeys)), value)
					}
					running = showsJob(timed("INFO", "persistence")) || job.command == "PING" && time.Since(began) < time.Second
				}
			}
			b.ReportMetric(longest.Seconds()*1000, "longest-pause-ms")
		})
	}
}
