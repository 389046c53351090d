package oncall

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var infoTimes = regexp.MustCompile(`(usec|usec_per_call|p[\d.]+)=[\d.]+`)

// counts returns the lines of INFO's statistics in order, without their times.
func counts(c *redistest.Client) []string {
	info := c.Do("INFO", "commandstats", "errorstats", "latencystats")
	return slices.Sorted(slices.Values(strings.Fields(infoTimes.ReplaceAllString(info.Text, "$1"))))
}

func TestCallsAndErrorsAreCountedAsInRedis(t *testing.T) {
	t.Parallel()
	var lines [2][]string
	for i, addr := range redisAndNode(t) {
		c := redistest.Dial(t, addr)
		pipeline(c, 1000, "GET", "a")
		play(c, "nosuch", "config|resetstat", "config|set|latency-tracking-info-percentiles|0 25.5 100")
		play(c, slices.DeleteFunc(slices.Clone(traffic), func(command string) bool { return strings.HasPrefix(command, "blpop") })...)
		pipeline(c, 3333, "PUBLISH", "c", "x")
		pipeline(c, 2222, "LLEN", "b") // of the wrong type
		lines[i] = append(counts(c), c.Do("INFO", "stats").InfoField("total_error_replies"))

		histogram := c.Do("LATENCY", "HISTOGRAM", "PUBLISH", "config", "nosuch")
		buckets := texts(histogram.Field("publish").Field("histogram_usec"))
		lines[i] = append(lines[i], fmt.Sprint(len(histogram.Items), histogram.Field("publish").Field("calls"), buckets[len(buckets)-1]))
		if info := c.Do("INFO").Text; strings.Contains(info, "cmdstat_") || strings.Contains(info, "latency_perc") || !strings.Contains(info, "errorstat_") {
			t.Errorf("the usual sections are %s", info)
		}
		play(c, "config|set|latency-tracking|no")
		lines[i] = append(lines[i], c.Do("INFO", "latencystats").Text)
	}
	sameLines(t, lines[1], lines[0])
}

func TestACommandThatWaitsCountsOnceWithoutItsWait(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "slowlog-log-slower-than", "400000")
	c, other := n.Dial(), n.Dial()
	c.SendRaw([]byte(strings.Repeat("ZADD set 1 a\r\nBZPOPMIN set 0\r\n", 300))) // so that the next call is not timed
	for range 600 {
		c.Next()
	}
	c.Send("BZPOPMIN", "set", "0")
	awaitInfo(t, other, "blocked_clients", "1")
	other.Do("ZADD", "set", "1", "a")
	c.Next()
	if calls := commandStat(t, c, "bzpopmin", "calls"); calls != 301 {
		t.Errorf("%d calls of BZPOPMIN", calls)
	}

	c.Send("BLPOP", "list", "0")
	awaitInfo(t, other, "blocked_clients", "1")
	other.Do("BLPOP", "none", "0.5")
	other.Do("RPUSH", "list", "x")
	c.Next()
	other.Do("CLIENT", "PAUSE", "50", "WRITE")
	c.Do("BLPOP", "none", "0.01")
	if calls, usec := commandStat(t, c, "blpop", "calls"), commandStat(t, c, "blpop", "usec"); calls != 3 || usec >= 500_000 {
		t.Errorf("%d calls took %d µs", calls, usec)
	}
	if calls := c.Do("LATENCY", "HISTOGRAM", "blpop").Field("blpop").Field("calls").Text; calls != "3" {
		t.Errorf("the histogram has %s calls", calls)
	}
	c.Check(":0", "SLOWLOG", "LEN")
	awaitInfo(t, c, "clients_in_timeout_table", "0")
}

func TestScriptsCannotFillOrBreakErrorstats(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	codes := []string{"A:B", "A\x1b[2J", "A,B"}
	for i := range 300 {
		codes = append(codes, fmt.Sprint("CODE", i))
	}
	codes = append(codes, strings.Repeat("X", 100))
	for _, code := range codes {
		c.Send("EVAL", "return {err = ARGV[1] .. ' text'}", "0", code)
	}
	for range codes {
		c.Next()
	}
	info := c.Do("INFO", "errorstats", "stats")
	got := []string{
		fmt.Sprint(strings.Count(info.Text, "errorstat_")), info.InfoField("errorstat_OTHER"), info.InfoField("errorstat_ERR"), info.InfoField("total_error_replies"),
	}
	sameLines(t, got, []string{"129", "count=176", "count=1", "304"})
}

const slowScript = "local start = redis.call('time') " +
	"repeat local now = redis.call('time') until (now[1] - start[1]) * 1e6 + now[2] - start[2] > 5000"

func TestLatencyKeepsSpikesOnlyPastItsThreshold(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	c.Do("EVAL", slowScript, "0")
	c.Check("*[]", "LATENCY", "LATEST")
	c.Check("*[]", "LATENCY", "HISTORY", "command")
	c.Check("-ERR No samples available for event 'command'", "LATENCY", "GRAPH", "command")
	if report := c.Do("LATENCY", "DOCTOR").Text; !strings.Contains(report, "latency-monitor-threshold") {
		t.Errorf("the report is %q", report)
	}

	c.Check("+OK", "CONFIG", "SET", "latency-monitor-threshold", "4")
	c.Do("EVAL", slowScript, "0")
	c.Check("+OK", "CONFIG", "SET", "latency-monitor-threshold", "100000")
	latest, history := texts(c.Do("LATENCY", "LATEST").Items[0]), c.Do("LATENCY", "HISTORY", "command").Items
	if latest[0] != "command" || number(t, latest[3]) < 5 || !slices.Equal(texts(history[len(history)-1]), latest[1:3]) {
		t.Errorf("the latest is %q, and the history %s", latest, history)
	}
	if graph := c.Do("LATENCY", "GRAPH", "command").Text; !strings.Contains(graph, " "+latest[3]+" ms "+strings.Repeat("#", 50)) {
		t.Errorf("the graph is %q", graph)
	}
	if report := c.Do("LATENCY", "DOCTOR").Text; !strings.Contains(report, "worst "+latest[3]+" ms") {
		t.Errorf("the report is %q", report)
	}
	c.Check(":1", "LATENCY", "RESET", "command", "nosuch")
	c.Do("LATENCY", "RESET")
	c.Check("*[]", "LATENCY", "LATEST")
}

func TestLatencyReportsTheLogAndTheLock(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	c := nodetest.Start(t, "latency-monitor-threshold", "1", "appendonly", "yes", "appendfsync", "always").Dial()
	c.Check("+OK", "SET", "k", strings.Repeat("x", 30<<20))
	for _, event := range []string{"aof-write", "lock-hold"} {
		if len(c.Do("LATENCY", "HISTORY", event).Items) == 0 {
			t.Errorf("no %s among %s", event, c.Do("LATENCY", "LATEST"))
		}
	}
}

func TestFiguresOfTrafficAndMemory(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "maxmemory", "1mb").Dial()
	play(c, "hello|3", "client|tracking|on", "set|a|1|ex|1000", "set|b|1|ex|3000", "config|resetstat", "set|large|"+strings.Repeat("x", 1e6), "get|large", "get|a")
	info := c.Do("INFO")
	for field, within := range map[string][2]int{
		"total_net_output_bytes": {1e6, 1e6 + 100}, "total_writes_processed": {4, 4}, "total_reads_processed": {4, 4}, "tracking_total_items": {2, 2},
		"client_recent_max_input_buffer": {1e6, 1e6 + 100}, "client_recent_max_output_buffer": {1e6, 1e6 + 100},
	} {
		if got := number(t, info.InfoField(field)); got < within[0] || got > within[1] {
			t.Errorf("%s is %d, want %d to %d", field, got, within[0], within[1])
		}
	}
	if ttl := number(t, strings.TrimPrefix(info.InfoField("db0"), "keys=3,expires=2,avg_ttl=")); ttl > 2e6 || ttl < 1.9e6 {
		t.Errorf("avg_ttl is %d", ttl)
	}
	stats := c.Do("MEMORY", "STATS")
	sameLines(t, []string{stats.Field("keys.count").Text, stats.Field("dataset.bytes").Text}, []string{"3", info.InfoField("used_memory_dataset")})
	if report := c.Do("MEMORY", "DOCTOR").Text; !strings.Contains(report, "near maxmemory") {
		t.Errorf("the report is %q", report)
	}
	c.Check("+OK", "MEMORY", "PURGE")
}
