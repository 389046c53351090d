package tests

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

type ruleFile struct {
	Groups []struct {
		Name  string
		Rules []struct {
			Alert, Expr, For    string
			Labels, Annotations map[string]string
		}
	}
}

const shopScope = `job="shop-grapevine", namespace="` + namespace + `"`

func TestChartHasTheSameAlertsForItsOwnSeries(t *testing.T) {
	t.Parallel()
	describe := func(rules string) string {
		return strings.Join(strings.Fields(fmt.Sprint(decode[ruleFile](t, rules, yaml.UnmarshalStrict))), " ")
	}
	scoped := describe(render(t, "shop", ownKeysValues).alerts)
	for _, series := range regexp.MustCompile(`\b(up|grapevine_\w+)\b(\{.*?\})?`).FindAllString(scoped, -1) {
		if !strings.Contains(series, shopScope) {
			t.Errorf("%s takes in other releases", series)
		}
	}
	got := strings.NewReplacer("up{"+shopScope+"}", "up", "{"+shopScope+"}", "", shopScope+", ", "").Replace(scoped)
	if want := strings.ReplaceAll(describe(readFile(t, "../monitoring/alerts.yml")), `{job="grapevine"}`, ""); got != want {
		t.Errorf("the chart has\n%s\nwant\n%s", got, want)
	}
}

func TestChartsAlertExpectsEveryReplica(t *testing.T) {
	t.Parallel()
	rules := writeFile(t, "rules.yml", render(t, "shop", "{replicas: 5, serviceMonitor: {enabled: true}, alerts: {enabled: true}}").alerts)
	// The fifth pod goes after 10 minutes. A release of that name in another namespace has too few all along.
	cases := writeFile(t, "cases.yml", fmt.Sprintf(`
rule_files: [%[1]q]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{%[2]s, instance="0"}', values: 1x30}
      - {series: 'up{%[2]s, instance="1"}', values: 1x30}
      - {series: 'up{%[2]s, instance="2"}', values: 1x30}
      - {series: 'up{%[2]s, instance="3"}', values: 1x30}
      - {series: 'up{%[2]s, instance="4"}', values: 1x10 stale}
      - {series: 'up{job="shop-grapevine", namespace="other", instance="0"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: GrapevineTooFewMembers}
      - eval_time: 20m
        alertname: GrapevineTooFewMembers
        exp_alerts:
          - exp_labels: {severity: critical, job: shop-grapevine, namespace: %[3]q}
            exp_annotations: {summary: "Only 4 of the cluster's nodes exist."}
`, rules, shopScope, namespace))
	mustRun(t, nil, redistest.Tool(t, "promtool"), "test", "rules", cases)
}
