package tests

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/intstr"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// The kustomizations.
const (
	base              = "../kubernetes"
	sharedKeysOverlay = "../kubernetes-shared-keys"
)

// deployment is one way to get manifests.
type deployment struct {
	name  string
	build func(*testing.T) manifests
}

// The deployments that must pass the same tests.
var (
	withOwnKeys = []deployment{
		{"kustomize", func(t *testing.T) manifests { return buildManifests(t, base) }},
		{"helm", func(t *testing.T) manifests { return render(t, "shop", ownKeysValues) }},
	}
	withSharedKeys = []deployment{
		{"kustomize-shared", func(t *testing.T) manifests { return buildManifests(t, sharedKeysOverlay) }},
		{"helm-shared", func(t *testing.T) manifests { return render(t, "shop", sharedKeysValues) }},
	}
	allDeployments = slices.Concat(withOwnKeys, withSharedKeys)
)

func forEach(t *testing.T, deployments []deployment, test func(*testing.T, manifests)) {
	t.Parallel()
	for _, d := range deployments {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d.build(t))
		})
	}
}

// manifests is what `kubectl apply -k` or `helm install` would send.
type manifests struct {
	set              *appsv1.StatefulSet
	client, headless *corev1.Service
	budget           *policyv1.PodDisruptionBudget
	network          *networkingv1.NetworkPolicy
	// alerts is the text of the rules that go with these manifests.
	alerts string

	// Only the chart makes these.
	secrets   map[string]*corev1.Secret
	monitor   *serviceMonitor
	dashboard *corev1.ConfigMap
	public    *corev1.Service
	ingress   *networkingv1.Ingress
}

func strictDecoder(t *testing.T) runtime.Decoder {
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme), networkingv1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	return serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
}

func buildManifests(t *testing.T, folder string) (m manifests) {
	t.Helper()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, resource := range built.Resources() {
		m.add(t, resource.MustYaml())
	}
	if m.set == nil || m.client == nil || m.headless == nil || m.budget == nil || m.network == nil {
		t.Fatalf("an object is missing among %v", built.AllIds())
	}
	m.alerts = readFile(t, "../monitoring/alerts.yml")
	return m
}

// add fails on a field that Kubernetes' types lack, or of the wrong type.
func (m *manifests) add(t *testing.T, document string) {
	t.Helper()
	object, err := runtime.Decode(strictDecoder(t), []byte(document))
	if err != nil {
		t.Fatalf("%v in\n%s", err, document)
	}
	switch object := object.(type) {
	case *appsv1.StatefulSet:
		m.set = object
	case *corev1.Service:
		if object.Spec.ClusterIP == corev1.ClusterIPNone {
			m.headless = object
		} else if object.Labels["app.kubernetes.io/component"] == "public" {
			m.public = object
		} else {
			m.client = object
		}
	case *policyv1.PodDisruptionBudget:
		m.budget = object
	case *networkingv1.NetworkPolicy:
		m.network = object
	case *networkingv1.Ingress:
		m.ingress = object
	case *corev1.Secret:
		m.secrets[object.Name] = object
	case *corev1.ConfigMap:
		m.dashboard = object
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// variable returns the value that the container's environment gives it, if any.
func (m manifests) variable(name string) string {
	for _, variable := range m.container().Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func (m manifests) container() corev1.Container { return m.set.Spec.Template.Spec.Containers[0] }

// port finds the container's port that a probe or a Service refers to.
func (m manifests) port(t *testing.T, target intstr.IntOrString) corev1.ContainerPort {
	t.Helper()
	ports := m.container().Ports
	i := slices.IndexFunc(ports, func(p corev1.ContainerPort) bool { return p.Name == target.StrVal || p.ContainerPort == target.IntVal })
	if i < 0 {
		t.Fatalf("the container has no port %s", target.String())
	}
	return ports[i]
}

func (m manifests) selectsPods(selector *metav1.LabelSelector) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(m.set.Spec.Template.Labels))
}

func TestDecodingIsStrict(t *testing.T) {
	_, err := runtime.Decode(strictDecoder(t), []byte("{apiVersion: v1, kind: Service, spec: {publishNotReadyAdresses: true}}"))
	if err == nil {
		t.Error("a misspelt field was accepted")
	}
}

func TestPodsMeetTheRestrictedStandard(t *testing.T) {
	forEach(t, allDeployments, func(t *testing.T, m manifests) { checkRestricted(t, m.set.Spec.Template) })
}

func checkRestricted(t *testing.T, pod corev1.PodTemplateSpec) {
	t.Helper()
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	level := podsecurity.LevelVersion{Level: podsecurity.LevelRestricted, Version: podsecurity.LatestVersion()}
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
		t.Error(result.ForbiddenDetail())
	}
}

func TestManifestsFitTogether(t *testing.T) {
	forEach(t, allDeployments, checkFit)
}

func checkFit(t *testing.T, m manifests) {
	set, pod := m.set.Spec, m.set.Spec.Template.Spec
	live, ready := m.container().LivenessProbe, m.container().ReadinessProbe
	for claim, holds := range map[string]bool{
		"pods start in parallel":                  set.PodManagementPolicy == appsv1.ParallelPodManagement,
		"updates pause without minReadySeconds":   ready.InitialDelaySeconds >= 10,
		"a loading node is not restarted":         live.HTTPGet.Path == "/healthz",
		"one missed probe restarts nothing":       live.FailureThreshold > 1,
		"30 s of failed probes restart a node":    live.PeriodSeconds*live.FailureThreshold <= 30,
		"the alert expects every replica":         strings.Contains(m.alerts, fmt.Sprintf(") < %d\n", *set.Replicas)),
		"service links are off":                   pod.EnableServiceLinks != nil && !*pod.EnableServiceLinks,
		"the headless Service governs the set":    set.ServiceName == m.headless.Name,
		"pods join the headless Service":          slices.Contains(m.container().Args, "--join="+m.headless.Name),
		"starting pods can be joined":             m.headless.Spec.PublishNotReadyAddresses,
		"clients get only ready pods":             !m.client.Spec.PublishNotReadyAddresses,
		"the set selects its pods":                m.selectsPods(set.Selector),
		"the spread counts the pods":              m.selectsPods(pod.TopologySpreadConstraints[0].LabelSelector),
		"the budget covers the pods":              m.selectsPods(m.budget.Spec.Selector),
		"the network policy covers the pods":      m.selectsPods(&m.network.Spec.PodSelector),
		"the grace covers the pause and 8 s more": *pod.TerminationGracePeriodSeconds > m.container().Lifecycle.PreStop.Sleep.Seconds+8,
	} {
		if !holds {
			t.Errorf("it is not so that %s", claim)
		}
	}
	for _, service := range []*corev1.Service{m.client, m.headless} {
		if !m.selectsPods(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}) {
			t.Errorf("Service %s does not select the pods", service.Name)
		}
		for _, p := range service.Spec.Ports {
			if target := m.port(t, p.TargetPort); target.ContainerPort != p.Port || target.Protocol != p.Protocol {
				t.Errorf("port %s of Service %s leads to %v", p.Name, service.Name, target)
			}
		}
	}
}

func TestNetworkPolicyOpensEachPortAndKeepsTheMeshPrivate(t *testing.T) {
	forEach(t, allDeployments, checkNetworkPolicy)
}

func checkNetworkPolicy(t *testing.T, m manifests) {
	covers := func(ports []networkingv1.NetworkPolicyPort, p corev1.ContainerPort) bool {
		return len(ports) == 0 || slices.ContainsFunc(ports, func(open networkingv1.NetworkPolicyPort) bool {
			return open.Port.IntVal == p.ContainerPort && *open.Protocol == p.Protocol
		})
	}
	onlyNodes := func(peers []networkingv1.NetworkPolicyPeer) bool {
		return len(peers) == 1 && peers[0].NamespaceSelector == nil && m.selectsPods(peers[0].PodSelector)
	}
	mayReach := func(p corev1.ContainerPort) bool {
		return slices.ContainsFunc(m.network.Spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
			return covers(rule.Ports, p) && (len(rule.To) == 0 || p.Name != "dns" && onlyNodes(rule.To))
		})
	}
	meshPort := m.port(t, intstr.FromString("mesh-tcp")).ContainerPort
	for _, p := range m.container().Ports {
		open := false
		for _, rule := range m.network.Spec.Ingress {
			if covers(rule.Ports, p) {
				open = true
				if p.ContainerPort == meshPort && !onlyNodes(rule.From) {
					t.Errorf("port %s is open to more than the nodes", p.Name)
				}
			}
		}
		if !open || p.ContainerPort == meshPort && !mayReach(p) {
			t.Errorf("port %s is blocked", p.Name)
		}
	}
	if !mayReach(corev1.ContainerPort{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP}) {
		t.Error("the nodes cannot resolve the name to join")
	}
}
