// Package monitoring tests the alert rules and the dashboard against Prometheus, real nodes and the manual.
package monitoring

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const manual = "../../docs/operating.md"

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// find returns the first group of each match, and fails if there is none.
func find(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestPromtoolAcceptsTheRules(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"check config prometheus.yml", "check rules --lint-fatal alerts.yml", "test rules alerts_test.yml"} {
		if out, err := exec.Command(redistest.Tool(t, "promtool"), strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestEveryAlertIsTestedAndExplained(t *testing.T) {
	cases, explanations := read(t, "alerts_test.yml"), read(t, manual)
	for _, alert := range find(t, `alert: (\w+)`, read(t, "alerts.yml")) {
		if !strings.Contains(cases, "- alertname: "+alert+"\n") {
			t.Errorf("no case makes %s fire", alert)
		}
		if !strings.Contains(explanations, "| `"+alert+"` |") {
			t.Errorf("%s does not explain %s", manual, alert)
		}
	}
}

func TestRulesAndManualMatchTheMetricsOfANode(t *testing.T) {
	metrics := scrape(t)
	for _, path := range []string{"alerts.yml", manual} {
		for _, series := range find(t, `\b(grapevine_\w+(\{.*?\})?)`, read(t, path)) {
			if !regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + `[ {]`).MatchString(metrics) {
				t.Errorf("%s uses %s, which the node does not serve", path, series)
			}
		}
	}
	table := read(t, manual)
	for _, name := range find(t, `# TYPE (grapevine_\w+)`, metrics) {
		if !strings.Contains(table, "`"+name+"`") {
			t.Errorf("%s does not list %s", manual, name)
		}
	}
}

// scrape returns the metrics of a node with a peer, a certificate and the lead of shared keys, without which some are absent.
func scrape(t *testing.T) string {
	// Used only for its loopback certificate, and a client that trusts it.
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	file := writePEM(t, certified.TLS.Certificates[0])
	n := nodetest.Start(t, "name", "b", "join", nodetest.Start(t, "name", "a", "shared-keys", "b").MeshAddr(), "shared-keys", "b",
		"tls-port", strconv.Itoa(redistest.FreePort(t)), "tls-cert-file", file, "tls-key-file", file, "tls-auth-clients", "no")

	var metrics []byte
	redistest.Eventually(t, "a link and a voter in the metrics", func() bool {
		response, err := certified.Client().Get("https://" + n.HTTPAddr() + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		metrics, err = io.ReadAll(response.Body)
		return err == nil && strings.Contains(string(metrics), "\ngrapevine_mesh_links 1\n") && strings.Contains(string(metrics), "\ngrapevine_voter_up{")
	})
	return string(metrics)
}

// writePEM puts a certificate and its key in one file.
func writePEM(t *testing.T, certificate tls.Certificate) string {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "node.pem")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
