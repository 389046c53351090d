package tests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestSharedKeysKeepAMajority(t *testing.T) { forEach(t, withSharedKeys, checkMajority) }

func checkMajority(t *testing.T, m manifests) {
	set, c := m.set.Spec, m.container()
	voters := strings.Split(m.variable("GRAPEVINE_SHARED_KEYS"), ",")
	var pods []string
	for ordinal := range *set.Replicas {
		pods = append(pods, fmt.Sprint(m.set.Name, "-", ordinal))
	}
	away, update, spread := m.budget.Spec.MaxUnavailable, set.UpdateStrategy, set.Template.Spec.TopologySpreadConstraints[0]
	for claim, holds := range map[string]bool{
		"the pods are the voters":          slices.Equal(voters, pods) && slices.Contains(c.Args, "--name=$(POD_NAME)"),
		"a drain leaves a majority":        away.Type == intstr.Int && 2*away.IntValue() < len(voters),
		"an update takes one at a time":    update == appsv1.StatefulSetUpdateStrategy{},
		"a voter catches up before ready":  c.StartupProbe.HTTPGet.Path == "/startupz" && c.StartupProbe.InitialDelaySeconds >= 10,
		"a long copy is not cut short":     c.StartupProbe.PeriodSeconds*c.StartupProbe.FailureThreshold >= 3600,
		"readiness needs no majority":      c.ReadinessProbe.HTTPGet.Path == "/readyz",
		"voters are spread over the hosts": spread.WhenUnsatisfiable == corev1.DoNotSchedule && spread.MaxSkew == 1,
	} {
		if !holds {
			t.Errorf("it is not so that %s", claim)
		}
	}
}

func recoveryPod(t *testing.T) *corev1.Pod {
	t.Helper()
	object, err := runtime.Decode(strictDecoder(t), []byte(readFile(t, sharedKeysOverlay+"/recover.yaml")))
	if err != nil {
		t.Fatal(err)
	}
	return object.(*corev1.Pod)
}

func TestRecoveryPodMountsTheFirstVotersVolume(t *testing.T) {
	m, pod := buildManifests(t, sharedKeysOverlay), recoveryPod(t)
	checkRestricted(t, corev1.PodTemplateSpec{Spec: pod.Spec})
	if got, want := pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, m.set.Spec.VolumeClaimTemplates[0].Name+"-"+m.set.Name+"-0"; got != want {
		t.Errorf("the claim is %s, want %s", got, want)
	}
	if got := pod.Spec.Containers[0]; got.Image != m.container().Image || got.VolumeMounts[0].MountPath != m.container().VolumeMounts[0].MountPath {
		t.Errorf("the image %s has %v", got.Image, got.VolumeMounts)
	}
}

func TestSharedKeysOutlastAnUpdateAndARecovery(t *testing.T) {
	forEach(t, withSharedKeys, updateAndRecover)
}

func updateAndRecover(t *testing.T, m manifests) {
	k, count := newKubelet(t, m), 0
	pods := k.start(0, 1, 2)
	countOn := func(pods ...*pod) {
		t.Helper()
		for _, p := range pods {
			count++
			p.dial(t).Check(":"+strconv.Itoa(count), "INCR", "count")
		}
	}
	countOn(pods...)
	k.checkOptions(pods)

	// The next pod goes as soon as the probes of the last have passed, even if that lost its volume.
	for ordinal := 2; ordinal >= 0; ordinal-- {
		k.delete(pods[ordinal])
		if ordinal == 2 {
			docker(t, "volume", "rm", k.volume("data", pods[2]))
		}
		countOn(pods[(ordinal+1)%3], pods[(ordinal+2)%3])
		k.sandbox() // some other pod takes the address that came free
		pods[ordinal] = k.start(ordinal)[0]
	}
	countOn(pods...)

	k.delete(pods...)
	docker(t, "volume", "rm", k.volume("data", pods[1]), k.volume("data", pods[2]))
	c := recoveryPod(t).Spec.Containers[0]
	docker(t, slices.Concat([]string{"run", "--rm", "--network", "none", "--volume", k.volume("data", pods[0]) + ":" + c.VolumeMounts[0].MountPath},
		k.confinement(), []string{image}, c.Args)...)
	countOn(k.start(0, 1, 2)...)
}
