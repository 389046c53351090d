package tests

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	chart = "deploy/helm"
	// YAML reads it as a number wherever a template forgets the quotes.
	namespace = "2024"
)

// Between them, these two use both sides of each choice: the chart's Secrets and the operator's, and so on.
const (
	ownKeysValues = `
auth: {existingSecret: grapevine}
users: {existingSecret: own-users}
tls: {enabled: true, existingSecret: own-tls}
serviceMonitor: {enabled: true}
alerts: {enabled: true}
`
	sharedKeysValues = `
sharedKeys: {enabled: true}
users:
  rules:
    orders: |
      on >first
      ~orders:* +@all
    metrics: on >scrape +info
tls: {enabled: true, existingSecret: own-tls, clientCertificates: required}
sentinel: {enabled: true, passwordSecret: own-sentinel}
settings: {appendfsync: no, max-subscriptions: 2000000}
serviceMonitor:
  enabled: true
  basicAuthSecret: prometheus
  tlsConfig:
    cert: {secret: {name: own-tls, key: tls.crt}}
    keySecret: {name: own-tls, key: tls.key}
alerts: {enabled: true}
dashboard: {enabled: true}
`
)

// serviceMonitor has the fields of the Prometheus Operator's type that the chart uses.
type serviceMonitor struct {
	Selector  metav1.LabelSelector
	Endpoints []struct {
		Port, Path, Scheme, Interval string
		Authorization                *struct{ Credentials corev1.SecretKeySelector }
		BasicAuth                    *struct{ Username, Password corev1.SecretKeySelector }
		TLSConfig                    struct {
			ServerName string
			CA, Cert   struct{ Secret corev1.SecretKeySelector }
			KeySecret  corev1.SecretKeySelector
		}
		Relabelings []struct {
			Action, TargetLabel, Replacement string
			SourceLabels                     []string
		}
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// helm runs a command with these values, and without the user's clusters.
func helm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	command := append([]string{redistest.Tool(t, "helm"), "--namespace", namespace, "--values", writeFile(t, "values.yaml", values)}, args...)
	return run([]string{"KUBECONFIG=" + writeFile(t, "kubeconfig", "")}, command...)
}

// rendered keeps helm's output by release and values, since several tests read the same.
var rendered sync.Map

func render(t *testing.T, release, values string) manifests {
	t.Helper()
	key := [2]string{release, values}
	output, ok := rendered.Load(key)
	if !ok {
		text, err := helm(t, values, "template", release, chart)
		if err != nil {
			t.Fatal(err)
		}
		output, _ = rendered.LoadOrStore(key, text)
	}
	return decodeChart(t, output.(string))
}

func decodeChart(t *testing.T, output string) manifests {
	t.Helper()
	m := manifests{secrets: map[string]*corev1.Secret{}}
	for _, document := range strings.Split("\n"+output, "\n---\n")[1:] {
		head := decode[metav1.PartialObjectMetadata](t, document, yaml.Unmarshal)
		if head.Namespace != namespace {
			t.Errorf("%s %s is in the namespace %q", head.Kind, head.Name, head.Namespace)
		}
		switch head.Kind {
		case "ServiceMonitor":
			m.monitor = decode[struct {
				metav1.PartialObjectMetadata
				Spec *serviceMonitor
			}](t, document, yaml.UnmarshalStrict).Spec
		case "PrometheusRule":
			_, m.alerts, _ = strings.Cut(document+"\n", "\nspec:\n")
		default:
			m.add(t, document)
		}
	}
	return m
}

func decode[T any](t *testing.T, text string, unmarshal func([]byte, any, ...yaml.JSONOpt) error) (value T) {
	t.Helper()
	if err := unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return value
}
