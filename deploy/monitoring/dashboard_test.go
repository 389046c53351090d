package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// dashboard is the part of Grafana's format that leads to queries.
type dashboard struct {
	Templating struct {
		List []struct{ Type, Name, Query, AllValue string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct{ Expr, LegendFormat string }
	}
}

// prometheus is the address of a running one.
type prometheus string

// startPrometheus scrapes each node twice: with no namespace, as prometheus.yml does, and with one, as in Kubernetes.
func startPrometheus(t *testing.T, program string, nodes []*nodetest.Node) prometheus {
	var targets []string
	for _, n := range nodes {
		targets = append(targets, strconv.Quote(n.HTTPAddr()))
	}
	config := filepath.Join(t.TempDir(), "prometheus.yml")
	if err := os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 500ms}
scrape_configs:
  - {job_name: grapevine, static_configs: [{targets: [%[1]s]}]}
  - {job_name: shop-grapevine, static_configs: [{targets: [%[1]s], labels: {namespace: shop}}]}
`, strings.Join(targets, ", ")), 0o600); err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", redistest.FreePort(t))
	proctest.Start(t, nil, program, "--config.file", config, "--web.listen-address", address, "--storage.tsdb.path", t.TempDir()).
		AwaitOutput("Server is ready")
	return prometheus(address)
}

// ask returns the data of an endpoint of the API.
func ask[Data any](t *testing.T, p prometheus, endpoint string, parameters url.Values) Data {
	t.Helper()
	response, err := http.Get("http://" + string(p) + "/api/v1/" + endpoint + "?" + parameters.Encode())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  Data
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		t.Fatalf("%v: %v %s", parameters, err, answer.Error)
	}
	return answer.Data
}

type sample struct {
	Metric map[string]string
	Value  [2]json.Number // the time and the value
}

func (p prometheus) query(t *testing.T, expr string) []sample {
	t.Helper()
	return ask[struct{ Result []sample }](t, p, "query", url.Values{"query": {expr}}).Result
}

func TestEveryQueryOfTheDashboardReturnsData(t *testing.T) {
	program := redistest.Tool(t, "prometheus")
	t.Parallel()
	var board dashboard
	if err := json.Unmarshal([]byte(read(t, "dashboard.json")), &board); err != nil {
		t.Fatal(err)
	}
	nodes := nodetest.Shared(t, 3, "maxmemory", "64mb", "history", "news")
	server := startPrometheus(t, program, nodes)
	nodes[0].Dial().Do("SUBSCRIBE", "news")
	client := nodes[1].Dial()
	client.Check("+OK", "SET", "key", "value")
	redistest.Eventually(t, "Prometheus to scrape every node twice, and to see messages flow", func() bool {
		client.Check(":1", "PUBLISH", "news", "hello")
		time.Sleep(50 * time.Millisecond)
		return len(server.query(t, "rate(grapevine_commands_total[1m])")) == 2*len(nodes) &&
			len(server.query(t, "rate(grapevine_messages_delivered_total[1m]) > 0")) == 2
	})

	t.Run("all nodes, without a namespace", func(t *testing.T) {
		shown := board.open(t, server, map[string]string{"job": "grapevine"})
		for title, want := range map[string]json.Number{"Nodes up": "3", "Links down": "0", "Gaps": "0", "Clients": "2", "Keys": "1"} {
			if shown[title] != want {
				t.Errorf("%s shows %s, want %s", title, shown[title], want)
			}
		}
	})
	t.Run("the leader, in a namespace", func(t *testing.T) {
		leader := nodes[nodetest.Leader(t, nodes...)].HTTPAddr()
		if shown := board.open(t, server, map[string]string{"job": "shop-grapevine", "namespace": "shop", "instance": leader}); shown["Nodes up"] != "1" {
			t.Errorf("%s nodes are up", shown["Nodes up"])
		}
	})
}

// open runs the queries as Grafana would with these variables chosen and the others at All.
// It fails for one without data, and returns a value of each panel's first query by title.
func (d dashboard) open(t *testing.T, server prometheus, chosen map[string]string) map[string]json.Number {
	variables := map[string]string{"__rate_interval": "1m", "__range": "1h"}
	expand := func(query string) string {
		return os.Expand(query, func(name string) string {
			if variables[name] == "" {
				t.Errorf("%s uses $%s, which is not defined", query, name)
			}
			return variables[name]
		})
	}
	for _, v := range d.Templating.List {
		if v.Type != "query" {
			continue
		}
		variables[v.Name] = v.AllValue
		if choice, ok := chosen[v.Name]; ok {
			call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(expand(v.Query))
			if offered := ask[[]string](t, server, "label/"+call[2]+"/values", url.Values{"match[]": {call[1]}}); !slices.Contains(offered, choice) {
				t.Errorf("$%s offers %q, but not %s", v.Name, offered, choice)
			}
			variables[v.Name] = choice
		}
	}
	shown := map[string]json.Number{}
	for _, panel := range d.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("%s has no query", panel.Title)
		}
		for i, target := range panel.Targets {
			samples := server.query(t, expand(target.Expr))
			if len(samples) == 0 {
				t.Errorf("%s: no data for %s", panel.Title, expand(target.Expr))
				continue
			}
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				if samples[0].Metric[label[1]] == "" {
					t.Errorf("%s: the legend's %s is not among %v", panel.Title, label[0], samples[0].Metric)
				}
			}
			if i == 0 {
				shown[panel.Title] = samples[0].Value[1]
			}
		}
	}
	return shown
}
