package oncall

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// scrape runs redis_exporter on a server, and returns its values by series.
func scrape(t *testing.T, addr string) map[string]string {
	t.Helper()
	listen := fmt.Sprint("127.0.0.1:", redistest.FreePort(t))
	exporter := exec.Command(redistest.Tool(t, "prometheus-redis-exporter"),
		"-redis.addr", "redis://"+addr, "-web.listen-address", listen, "-redis-only-metrics", "-include-system-metrics",
		"-check-keys", "db0=a", "-check-streams", "db0=x")
	if err := exporter.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = exporter.Process.Kill()
		_ = exporter.Wait()
	}()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: redistest.Patience}
	var page []byte
	redistest.Eventually(t, "the exporter", func() bool {
		response, err := client.Get("http://" + listen + "/metrics")
		if err == nil {
			page, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		return err == nil
	})
	values := map[string]string{}
	for line := range strings.Lines(string(page)) {
		if end := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "redis_") {
			values[variableLabels.ReplaceAllString(line[:end], "$1")] = strings.TrimSpace(line[end:])
		}
	}
	return values
}

// variableLabels are those that describe the process, and the buckets, which depend on times.
var variableLabels = regexp.MustCompile(`^(redis_instance_info|redis_\w+_bucket)\{.*`)

// documentedAsMissing returns the patterns in the docs' table of series that a node lacks.
func documentedAsMissing(t *testing.T) (patterns []string) {
	page, err := os.ReadFile("../../docs/on-call.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Missing series")
	for _, quoted := range regexp.MustCompile("`([a-z_*]+)`").FindAllStringSubmatch(table, -1) {
		patterns = append(patterns, "redis_"+quoted[1])
	}
	return patterns
}

func TestTheExporterYieldsEverySeriesOfRedisThatTheDocsDoNotList(t *testing.T) {
	t.Parallel()
	var series [2]map[string]string
	for i, addr := range []string{redistest.StartRedis(t, "--appendonly", "yes"), nodetest.Start(t, "appendonly", "yes").Addr()} {
		c := redistest.Dial(t, addr)
		play(c, "config|resetstat", "config|set|latency-monitor-threshold|4", "xadd|x|1-1|f|v", "xgroup|create|x|g|0", "xreadgroup|group|g|me|streams|x|>")
		play(c, "eval|"+slowScript+"|0", "config|set|latency-monitor-threshold|100000")
		play(c, "latency|reset|fast-command|aof-write|aof-write-alone|aof-write-pending-fsync|aof-fstat|expire-cycle") // which a busy machine may add
		play(c, traffic...)
		play(c, "rpush|l|x", "blpop|l|0")
		series[i] = scrape(t, addr)
	}
	redis, node := series[0], series[1]
	for _, name := range []string{
		"redis_up", `redis_exporter_last_scrape_error{err=""}`, `redis_commands_total{cmd="set"}`, `redis_commands_failed_calls_total{cmd="lpop"}`,
		`redis_errors_total{err="WRONGTYPE"}`, `redis_db_keys{db="db2"}`, `redis_db_keys_expiring{db="db0"}`, `redis_stream_length{db="db0",stream="x"}`,
	} {
		if node[name] != redis[name] || redis[name] == "" {
			t.Errorf("%s is %q, and %q for Redis", name, node[name], redis[name])
		}
	}

	patterns, used := documentedAsMissing(t), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(redis)) {
		listed := slices.IndexFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		switch _, yielded := node[name]; {
		case yielded && listed >= 0:
			t.Errorf("the docs list %s as missing, and a node has it", name)
		case listed >= 0:
			used[patterns[listed]] = true
		case !yielded:
			t.Errorf("a node lacks %s, and the docs do not say so", name)
		}
	}
	for _, pattern := range patterns {
		if !used[pattern] {
			t.Errorf("the docs list %s, which Redis does not have", pattern)
		}
	}
	t.Logf("Redis yields %d series and a node %d", len(redis), len(node))
}
