package tests

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// kubelet runs the StatefulSet's pods as containers. Whatever the manifest
// says about a pod's process, it takes from there.
type kubelet struct {
	manifests
	t       *testing.T
	network string
	// secretData holds the keys of each Secret, and folders the place from which the pods mount it.
	secretData map[string]map[string][]byte
	folders    map[string]string
	// clientTLS has a certificate, and trusts that of the pods.
	clientTLS *tls.Config
}

// pod is a pair of containers, as in Kubernetes: a sandbox that holds the
// address, so that it is known before the node starts, and the node.
type pod struct {
	endpoint
	sandbox, node string
	ip            netip.Addr
}

func newKubelet(t *testing.T, m manifests) *kubelet {
	needImage(t)
	k := &kubelet{manifests: m, t: t, network: runName + "-" + filepath.Base(t.Name()) + "-pods", folders: map[string]string{}}
	// The Secrets that an operator makes beforehand, and then those of the manifests.
	k.secretData = map[string]map[string][]byte{
		"grapevine":    {"password": []byte(rand.Text()), "cluster-key": []byte(docker(t, "run", "--rm", "--network", "none", image, "keygen"))},
		"own-users":    {"users.acl": []byte("user orders on >first ~orders:* +@all\nuser metrics on >scrape +info\n")},
		"own-sentinel": {"password": []byte("watch")},
		"prometheus":   {"username": []byte("metrics"), "password": []byte("scrape")},
	}
	k.secretData["own-tls"], k.clientTLS = newCertificate(t, m.client.Name+"."+namespace+".svc")
	for name, secret := range m.secrets {
		k.secretData[name] = secret.Data
	}
	for _, volume := range m.set.Spec.Template.Spec.Volumes {
		k.folders[volume.Name] = t.TempDir()
	}
	k.syncSecrets()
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
	for _, port := range append([]corev1.ServicePort{{TargetPort: c.ReadinessProbe.HTTPGet.Port}}, k.client.Spec.Ports...) {
		options = append(options, "--publish", fmt.Sprint("127.0.0.1::", k.port(k.t, port.TargetPort).ContainerPort))
	}
	var pods []*pod
	password := string(k.secretData[k.secretOf("secrets")]["password"])
	for _, ordinal := range ordinals {
		p := &pod{sandbox: k.sandbox(options...)}
		p.endpoint = endpoint{name: fmt.Sprint(k.set.Name, "-", ordinal), addr: k.published(p, clientPort), password: password}
		if k.variable("GRAPEVINE_TLS_PORT") != "" {
			p.secure = k.clientTLS
		}
		p.ip = netip.MustParseAddr(inspect(k.t, p.sandbox, "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"))
		pods = append(pods, p)
	}
	for _, p := range pods {
		env, args := k.process(p)
		p.node = k.runContainer(slices.Concat([]string{"--network", "container:" + p.sandbox}, k.confinement(), k.mounts(p), env, []string{image}, args)...)
	}
	started := time.Now()
	for _, p := range pods {
		if c.StartupProbe != nil {
			// Its delay is for finding the leader, until when it passes too easily. The test goes on as soon as that is done.
			k.awaitProbe(p, c.ReadinessProbe)
			node, delay := p.dial(k.t), time.Duration(c.StartupProbe.InitialDelaySeconds)*time.Second
			await(k.t, p.name+" to find the leader", func() bool {
				return node.Do("INFO", "sharedkeys").InfoField("shared_keys_majority") == "1" || time.Since(started) > delay
			})
			k.awaitProbe(p, c.StartupProbe)
		}
		k.awaitProbe(p, c.LivenessProbe)
		k.awaitProbe(p, c.ReadinessProbe)
	}
	return pods
}

func (k *kubelet) awaitProbe(p *pod, probe *corev1.Probe) {
	k.t.Helper()
	get := probe.HTTPGet
	url := cmp.Or(strings.ToLower(string(get.Scheme)), "http") + "://" + k.published(p, get.Port) + get.Path
	await(k.t, p.name+" to pass "+get.Path, func() bool { return passes(url) })
}

// passes probes as a kubelet does, which shows no certificate and checks none.
func passes(url string) bool {
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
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

// secretOf returns the name of a volume's Secret, or nothing if there is no such volume.
func (m manifests) secretOf(volume string) string {
	for _, v := range m.set.Spec.Template.Spec.Volumes {
		if v.Name == volume {
			return v.Secret.SecretName
		}
	}
	return ""
}

// syncSecrets updates the mounted files as a kubelet does: they are links through ..data, which it replaces in one step.
func (k *kubelet) syncSecrets() {
	k.t.Helper()
	for _, volume := range k.set.Spec.Template.Spec.Volumes {
		in := func(name string) string { return filepath.Join(k.folders[volume.Name], name) }
		version := ".." + rand.Text()
		err := os.Mkdir(in(version), 0o755)
		for _, item := range volume.Secret.Items {
			content, ok := k.secretData[volume.Secret.SecretName][item.Key]
			if !ok {
				k.t.Fatalf("there is no Secret %s with the key %s", volume.Secret.SecretName, item.Key)
			}
			// Readable by all, in place of the fsGroup that Docker lacks.
			err = errors.Join(err, os.WriteFile(in(version+"/"+item.Path), content, 0o444))
			_ = os.Symlink("..data/"+item.Path, in(item.Path)) // it exists after the first time
		}
		if err := errors.Join(err, os.Symlink(version, in("..new")), os.Rename(in("..new"), in("..data"))); err != nil {
			k.t.Fatal(err)
		}
	}
}

// mounts gives a claim a volume that outlives the pod, and a Secret a folder.
func (k *kubelet) mounts(p *pod) (options []string) {
	sources := map[string]string{}
	for _, claim := range k.set.Spec.VolumeClaimTemplates {
		sources[claim.Name] = "type=volume,source=" + k.volume(claim.Name, p)
	}
	for volume, folder := range k.folders {
		sources[volume] = "type=bind,source=" + folder
	}
	for _, mount := range k.container().VolumeMounts {
		if mount.SubPath != "" {
			k.t.Fatalf("%s has a subPath, so it would never be updated", mount.MountPath)
		}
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
