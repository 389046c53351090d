package tests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

func TestChartPassesLint(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"", ownKeysValues, sharedKeysValues, browsersValues} {
		if _, err := helm(t, values, "lint", "--strict", chart); err != nil {
			t.Error(err)
		}
	}
}

func TestChartMatchesTheKustomizations(t *testing.T) {
	t.Parallel()
	// What is left out is the chart's label for the release, defaults that it spells out, and
	// GOMEMLIMIT, which the node derives from whatever memory limit the values give.
	describe := func(m manifests) string {
		c := &m.set.Spec.Template.Spec.Containers[0]
		c.ImagePullPolicy, m.client.Spec.Type = "", ""
		c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "GOMEMLIMIT" })
		text, err := yaml.Marshal([]any{m.set.Name, m.set.Spec, m.client.Name, m.client.Spec, m.headless.Name, m.headless.Spec, m.budget.Spec, m.network.Spec})
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`(?m)^ *(app.kubernetes.io/instance: grapevine|scheme: HTTP)\n`).ReplaceAllString(string(text), "")
	}
	for folder, values := range map[string]string{base: "", sharedKeysOverlay: "sharedKeys: {enabled: true}"} {
		got, want := describe(render(t, "grapevine", values+"\nauth: {existingSecret: grapevine}")), describe(buildManifests(t, folder))
		if got != want {
			t.Errorf("the chart gives\n%s\nand %s\n%s", got, folder, want)
		}
	}
}

func TestChartWorksUnderAnyReleaseName(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 52)
	taken := map[string]bool{}
	for _, release := range []string{"true", "42", "a.b", "a-b", long + "1", long + "2"} {
		m := render(t, release, sharedKeysValues)
		checkFit(t, m)
		checkMajority(t, m)
		// The last is a label that Kubernetes puts on each pod.
		for _, name := range []string{m.client.Name, m.headless.Name, m.set.Name + "-0123456789"} {
			if problems := validation.IsDNS1035Label(name); len(problems) > 0 || taken[name] {
				t.Errorf("release %s: %s is taken, or %q", release, name, problems)
			}
			taken[name] = true
		}
		if m.set.Spec.Selector.MatchLabels["app.kubernetes.io/instance"] != release {
			t.Errorf("release %s selects %v", release, m.set.Spec.Selector)
		}
		for _, volume := range []string{"secrets", "users"} {
			if m.secrets[m.secretOf(volume)] == nil {
				t.Errorf("release %s does not make the Secret %s", release, m.secretOf(volume))
			}
		}
	}
}

func TestChartPassesValuesOn(t *testing.T) {
	t.Parallel()
	m := render(t, "shop", `
fullnameOverride: bus
image: {repository: "registry.example:5000/grapevine", tag: "1.10"}
settings: {keys: no, maxmemory: 2000000000, appendonly: null, history: 'a:* $(POD_IP) "b"'}
persistence: {enabled: false}
networkPolicy: {enabled: false}
podLabels: {team: shop, app.kubernetes.io/name: other}
tolerations: [{key: dedicated, operator: Exists}]
priorityClassName: high
`)
	pod := m.set.Spec.Template
	for what, c := range map[string]struct {
		got  any
		want string
	}{
		"the name":      {m.set.Name, "bus"},
		"the image":     {m.container().Image, "registry.example:5000/grapevine:1.10"},
		"the arguments": {m.container().Args[2:], `[--join=bus-mesh --history=a:* $$(POD_IP) "b" --keys=no --maxmemory=2000000000]`},
		"the labels":    {pod.Labels, "map[app.kubernetes.io/instance:shop app.kubernetes.io/name:grapevine team:shop]"},
		"scheduling":    {pod.Spec.Tolerations[0].Key + " " + pod.Spec.PriorityClassName, "dedicated high"},
		"no claim":      {len(m.set.Spec.VolumeClaimTemplates) == 0 && pod.Spec.Volumes[1].EmptyDir != nil, "true"},
		"no policy":     {m.network == nil, "true"},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("%s: got %s, want %s", what, got, c.want)
		}
	}
	if got := render(t, "shop", sharedKeysValues).dashboard.Data["grapevine.json"]; got != readFile(t, "../monitoring/dashboard.json") {
		t.Errorf("the ConfigMap holds another dashboard:\n%s", got)
	}
}

func TestSchemaRefusesWrongValues(t *testing.T) {
	t.Parallel()
	// Helm lists all mistakes, so those that do not affect each other share a run.
	for values, mistakes := range map[string][]string{
		`{replica: 3, tls: {enable: true}, settings: {maxmemroy: 1gb, requirepass: a}, resources: {limits: {memroy: 1Gi}}}`: {
			"'replica' not allowed", "'enable' not allowed", "'/settings': additional", "'maxmemroy'", "'requirepass'", "'memroy' not allowed",
		},
		`{settings: {maxmemory: 2Gi, appendfsync: sometimes, maxclients: -3, replay-age: 5, pprof: maybe}}`: {
			"'/settings/maxmemory'", "'/settings/appendfsync'", "'/settings/maxclients'", "'/settings/replay-age'", "'/settings/pprof'",
		},
		`{replicas: three, sharedKeys: {enabled: "yes"}, image: {tag: 1.10}, users: {rules: {a: [on]}}, podLabels: {a: 1}, service: null}`: {
			"'/replicas'", "'/sharedKeys/enabled'", "'/image/tag'", "'/users/rules/a'", "'/podLabels/a'", "missing property 'service'",
		},
		`{replicas: 0, sharedKeys: {voters: 2}, auth: {clusterKey: short, password: "a "}, sentinel: {port: 6379}, persistence: {size: 2GB},
		  networkPolicy: {clientsFrom: []}, users: {rules: {a b: "on"}}, fullnameOverride: A.b}`: {
			"'/replicas'", "'/sharedKeys/voters'", "'/auth/clusterKey'", "'/auth/password'", "'/sentinel/port'", "'/persistence/size'",
			"'/networkPolicy/clientsFrom'", "'a b'", "'/fullnameOverride'",
		},
		`{replicas: 2, sharedKeys: {enabled: true}, persistence: {enabled: false}, settings: {keys: no}, tls: {enabled: true}, alerts: {enabled: true},
		  auth: {existingSecret: a, password: b}, users: {existingSecret: a, rules: {b: "on"}}}`: {
			"'/replicas': minimum: got 2, want 3", "'/persistence/enabled'", "'/settings/keys'", "'/tls/existingSecret'", "'/serviceMonitor/enabled'",
			"'/auth/password'", "'/users/rules'",
		},
		`{browsers: {tokenSecrets: [short], existingSecret: a, ingress: {enabled: true, paths: [/metrics]}}, settings: {token-secret: a}}`: {
			"'/browsers/tokenSecrets/0'", "'/browsers/tokenSecrets': maxItems", "'/browsers/enabled'", "'/browsers/ingress/host'",
			"'/browsers/ingress/paths/0'", "'token-secret'",
		},
		`{browsers: {enabled: true}, sentinel: {port: 8380}, networkPolicy: {browsersFrom: [{}]}}`: {
			"'/browsers/tokenSecrets': minItems", "'/sentinel/port'", "'/networkPolicy/browsersFrom'",
		},
		`{settings: {token-issuer: shop}}`: {"'/browsers/enabled'"},
		`{replicas: 4, sharedKeys: {enabled: true, voters: 5}, serviceMonitor: {enabled: true}, users: {rules: {default: "off"}}, tls: {clientCertificates: required}}`: {
			"'/replicas': minimum: got 4, want 5", "'/serviceMonitor/basicAuthSecret'", "'/serviceMonitor/tlsConfig'", "'/tls/enabled'",
		},
	} {
		_, err := helm(t, strings.ReplaceAll(values, "\t", ""), "template", chart)
		if err == nil {
			t.Fatalf("helm took %s", values)
		}
		for _, mistake := range mistakes {
			if !strings.Contains(err.Error(), mistake) {
				t.Errorf("helm does not name %s: %v", mistake, err)
			}
		}
	}
}
