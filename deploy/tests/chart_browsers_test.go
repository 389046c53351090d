package tests

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const browsersValues = `
auth: {existingSecret: grapevine}
serviceMonitor: {enabled: true}
alerts: {enabled: true}
tls: {enabled: true, existingSecret: own-tls}
browsers:
  enabled: true
  tokenSecrets: ["the new secret, which has 32 bytes", "the old secret, which has 32 bytes"]
  ingress:
    enabled: true
    className: nginx
    host: push.example.com
    paths: [/ws, /grapevine.js]
    tlsSecret: push-tls
    annotations: {nginx.ingress.kubernetes.io/proxy-send-timeout: "90"}
networkPolicy:
  browsersFrom: [{namespaceSelector: {matchLabels: {team: edge}}}]
`

// sourceOf returns the Secret and the key behind the file that a variable names.
func (m manifests) sourceOf(variable string) string {
	folder, file := path.Split(m.variable(variable))
	for _, mount := range m.container().VolumeMounts {
		for _, volume := range m.set.Spec.Template.Spec.Volumes {
			if mount.MountPath+"/" == folder && volume.Name == mount.Name && volume.Secret.Items[0].Path == file {
				return volume.Secret.SecretName + "/" + volume.Secret.Items[0].Key
			}
		}
	}
	return ""
}

// checkPublicPort follows the port from the Service to the node, and returns who may reach it.
func checkPublicPort(t *testing.T, m manifests) []networkingv1.NetworkPolicyPeer {
	t.Helper()
	checkFit(t, m)
	checkNetworkPolicy(t, m)
	port := m.port(t, m.public.Spec.Ports[0].TargetPort).ContainerPort
	if len(m.public.Spec.Ports) != 1 || fmt.Sprint(port) != m.variable("GRAPEVINE_PUBLIC_PORT") ||
		!m.selectsPods(&metav1.LabelSelector{MatchLabels: m.public.Spec.Selector}) {
		t.Errorf("the Service must lead to the public port alone: %v", m.public.Spec)
	}
	rules := m.network.Spec.Ingress
	rule := rules[slices.IndexFunc(rules, func(r networkingv1.NetworkPolicyIngressRule) bool { return r.Ports[0].Port.IntVal == port })]
	if len(rule.Ports) != 1 {
		t.Errorf("the rule for browsers opens %v", rule.Ports)
	}
	return rule.From
}

func TestChartServesBrowsersThroughAnIngress(t *testing.T) {
	t.Parallel()
	m := render(t, "shop", browsersValues)
	from, ingress := checkPublicPort(t, m), m.ingress.Spec
	var routes []string
	for _, p := range ingress.Rules[0].HTTP.Paths {
		routes = append(routes, p.Path+" "+p.Backend.Service.Name+":"+p.Backend.Service.Port.Name)
	}
	backend := m.public.Name + ":" + m.public.Spec.Ports[0].Name
	for _, c := range []struct {
		got  any
		want string
	}{
		{m.sourceOf("GRAPEVINE_TOKEN_SECRET_FILE"), "shop-grapevine-tokens/token-secret"},
		{string(m.secrets["shop-grapevine-tokens"].Data["token-secret"]), "the new secret, which has 32 bytes\nthe old secret, which has 32 bytes"},
		{m.variable("GRAPEVINE_TOKEN_KEY_FILE"), ""},
		{from[0].NamespaceSelector.MatchLabels, "map[team:edge]"},
		{routes, "[/ws " + backend + " /grapevine.js " + backend + "]"},
		{[]any{*ingress.IngressClassName, ingress.Rules[0].Host, ingress.TLS}, "[nginx push.example.com [{[push.example.com] push-tls}]]"},
		{
			strings.ReplaceAll(fmt.Sprint(m.ingress.Annotations), "nginx.ingress.kubernetes.io/", ""),
			"map[backend-protocol:HTTPS enable-access-log:false proxy-buffering:off proxy-read-timeout:3600 proxy-send-timeout:90]",
		},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	rotated := render(t, "shop", strings.Replace(browsersValues, "the old", "another", 1))
	if fmt.Sprint(rotated.set.Spec.Template.Annotations) == fmt.Sprint(m.set.Spec.Template.Annotations) {
		t.Error("a change of the secrets does not replace the pods")
	}
}

func TestChartServesBrowsersThroughALoadBalancer(t *testing.T) {
	t.Parallel()
	m := render(t, "shop", `
auth: {existingSecret: grapevine}
serviceMonitor: {enabled: true}
alerts: {enabled: true}
browsers: {enabled: true, existingSecret: own-secrets, keysSecret: own-keys, service: {type: LoadBalancer, port: 80}}
`)
	if from := checkPublicPort(t, m); from != nil || m.ingress != nil || len(m.secrets) > 0 {
		t.Errorf("got the peers %v, the Ingress %v and the Secrets %v", from, m.ingress, m.secrets)
	}
	if m.public.Spec.Type != corev1.ServiceTypeLoadBalancer || m.public.Spec.Ports[0].Port != 80 || m.client.Spec.Type != corev1.ServiceTypeClusterIP {
		t.Errorf("browsers have %v, and Redis clients %v", m.public.Spec, m.client.Spec)
	}
	if got := m.sourceOf("GRAPEVINE_TOKEN_SECRET_FILE") + " " + m.sourceOf("GRAPEVINE_TOKEN_KEY_FILE"); got != "own-secrets/token-secret own-keys/token-keys" {
		t.Errorf("the node reads %s", got)
	}
}
