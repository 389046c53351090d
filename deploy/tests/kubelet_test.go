package tests

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// kubelet runs the StatefulSet's pods as containers. Whatever the manifest
// says about a pod's process, it takes from there.
type kubelet struct {
	manifests
	t       *testing.T
	network string
	secret  map[string]string
}

// pod is a pair of containers, as in Kubernetes: a sandbox that holds the
// address, so that it is known before the node starts, and the node.
type pod struct {
	endpoint
	sandbox, node string
	ip            netip.Addr
}

func newKubelet(t *testing.T, folder string) *kubelet {
	k := &kubelet{manifests: buildManifests(t, folder), t: t, network: runName + "-" + filepath.Base(folder) + "-pods"}
	k.secret = map[string]string{"password": rand.Text(), "cluster-key": docker(t, "run", "--rm", "--network", "none", image, "keygen")}
	docker(t, "network", "create", k.network)
	t.Cleanup(func() {
		docker(t, "network", "rm", k.network)
		for volume := range strings.FieldsSeq(docker(t, "volume", "ls", "--quiet", "--filter", "name="+k.network)) {
			docker(t, "volume", "rm", volume)
		}
	})
	return k
}

// runContainer starts one that is removed when the test ends, if not before.
func (k *kubelet) runContainer(args ...string) string {
	k.t.Helper()
	id := docker(k.t, append([]string{"create", "--no-healthcheck"}, args...)...)
	k.t.Cleanup(func() {
		showLogOnFailure(k.t, id)
		_, _ = run(nil, "docker", "rm", "--force", id) // it may be gone
	})
	docker(k.t, "start", id)
	return id
}

// sandbox takes the network's next free address. The image has only one
// program, so what idles in it is a node that listens on loopback alone.
func (k *kubelet) sandbox(options ...string) string {
	k.t.Helper()
	idle := []string{image, "--bind=127.0.0.1", "--port=0", "--gossip-port=0", "--http-port=0"}
	return k.runContainer(slices.Concat([]string{"--network", k.network}, options, idle)...)
}

// start runs pods at once, and returns when all have passed their probes.
func (k *kubelet) start(ordinals ...int) []*pod {
	k.t.Helper()
	c := k.container()
	clientPort := k.client.Spec.Ports[0].TargetPort
	// Like the headless Service, the alias resolves to every pod, ready or not.
	options := []string{"--network-alias", k.headless.Name}
	for _, port := range []intstr.IntOrString{clientPort, c.ReadinessProbe.HTTPGet.Port} {
		options = append(options, "--publish", fmt.Sprint("127.0.0.1::", k.port(k.t, port).ContainerPort))
	}
	var pods []*pod
	for _, ordinal := range ordinals {
		p := &pod{sandbox: k.sandbox(options...)}
		p.endpoint = endpoint{name: fmt.Sprint(k.set.Name, "-", ordinal), addr: k.published(p, clientPort), password: k.secret["password"]}
		p.ip = netip.MustParseAddr(inspect(k.t, p.sandbox, "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"))
		pods = append(pods, p)
	}
	for _, p := range pods {
		env, args := k.process(p)
		p.node = k.runContainer(slices.Concat([]string{"--network", "container:" + p.sandbox}, k.confinement(), k.mounts(p), env, []string{image}, args)...)
	}
	for _, p := range pods {
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
			if probe == nil {
				continue
			}
			url := "http://" + k.published(p, probe.HTTPGet.Port) + probe.HTTPGet.Path
			await(k.t, p.name+" to pass "+probe.HTTPGet.Path, func() bool { return httpStatus(url) == http.StatusOK })
		}
	}
	return pods
}

func (k *kubelet) published(p *pod, port intstr.IntOrString) string {
	k.t.Helper()
	return docker(k.t, "port", p.sandbox, fmt.Sprint(k.port(k.t, port).ContainerPort, "/tcp"))
}

// process returns Docker's options for the environment, and the arguments with $(NAME) expanded.
func (k *kubelet) process(p *pod) (env, args []string) {
	fields := map[string]string{"metadata.name": p.name, "status.podIP": p.ip.String()}
	args = slices.Clone(k.container().Args)
	for _, variable := range k.container().Env {
		value := variable.Value
		if variable.ValueFrom != nil {
			value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		env = append(env, "--env", variable.Name+"="+value)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", value)
		}
	}
	return env, args
}

func (k *kubelet) confinement() []string {
	ofPod, c := k.set.Spec.Template.Spec.SecurityContext, k.container()
	options := []string{
		fmt.Sprintf("--user=%d:%d", *ofPod.RunAsUser, *ofPod.RunAsGroup),
		fmt.Sprint("--read-only=", *c.SecurityContext.ReadOnlyRootFilesystem),
		fmt.Sprint("--security-opt=no-new-privileges:", !*c.SecurityContext.AllowPrivilegeEscalation),
		fmt.Sprint("--memory=", c.Resources.Limits.Memory().Value()),
	}
	for _, capability := range c.SecurityContext.Capabilities.Drop {
		options = append(options, "--cap-drop="+string(capability))
	}
	return options
}

func (k *kubelet) volume(claim string, p *pod) string { return k.network + "-" + claim + "-" + p.name }

// mounts gives a claim a volume that outlives the pod, and a Secret a folder.
func (k *kubelet) mounts(p *pod) (options []string) {
	sources := map[string]string{}
	for _, claim := range k.set.Spec.VolumeClaimTemplates {
		sources[claim.Name] = "type=volume,source=" + k.volume(claim.Name, p)
	}
	for _, volume := range k.set.Spec.Template.Spec.Volumes {
		folder := k.t.TempDir()
		for _, item := range volume.Secret.Items {
			// Readable by all, in place of the fsGroup that Docker lacks.
			if err := os.WriteFile(filepath.Join(folder, item.Path), []byte(k.secret[item.Key]), 0o444); err != nil {
				k.t.Fatal(err)
			}
		}
		sources[volume.Name] = "type=bind,source=" + folder
	}
	for _, mount := range k.container().VolumeMounts {
		options = append(options, "--mount", fmt.Sprintf("%s,target=%s,readonly=%t", sources[mount.Name], mount.MountPath, mount.ReadOnly))
	}
	return options
}

// delete sends SIGTERM to pods at once, expects them to exit cleanly, and frees their addresses.
func (k *kubelet) delete(pods ...*pod) {
	k.t.Helper()
	stop := []string{"stop", "-t", fmt.Sprint(*k.set.Spec.Template.Spec.TerminationGracePeriodSeconds)}
	for _, p := range pods {
		stop = append(stop, p.node)
	}
	docker(k.t, stop...)
	for _, p := range pods {
		if code := inspect(k.t, p.node, "{{.State.ExitCode}}"); code != "0" {
			k.t.Fatalf("%s exited with code %s", p.name, code)
		}
		k.destroy(p)
	}
}

// destroy ends a pod as the loss of its host would.
func (k *kubelet) destroy(p *pod) {
	k.t.Helper()
	docker(k.t, "rm", "--force", p.node, p.sandbox)
}
