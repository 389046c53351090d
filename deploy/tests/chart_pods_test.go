package tests

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkOptions tries on running pods what the chart's values have turned on, so that it needs no cluster of its own.
func (k *kubelet) checkOptions(pods []*pod) {
	if k.monitor != nil {
		k.checkScrape(pods[0])
	}
	if k.variable("GRAPEVINE_TLS_PORT") != "" {
		k.checkTLS(pods[0])
	}
	if k.secretOf("users") != "" {
		k.checkUsers(pods)
	}
	if k.variable("GRAPEVINE_SENTINEL_PORT") != "" {
		k.checkSentinel(pods[0])
	}
}

// checkScrape asks for the metrics as the ServiceMonitor tells Prometheus to.
func (k *kubelet) checkScrape(p *pod) {
	t, scrape := k.t, k.monitor.Endpoints[0]
	selector, err := metav1.LabelSelectorAsSelector(&k.monitor.Selector)
	if err != nil || !selector.Matches(labels.Set(k.headless.Labels)) || selector.Matches(labels.Set(k.client.Labels)) {
		t.Fatalf("the monitor must select the headless Service alone: %v %v", selector, err)
	}
	if job := scrape.Relabelings[0]; job.TargetLabel != "job" || !strings.Contains(k.alerts, `job="`+job.Replacement+`"`) {
		t.Errorf("the alerts do not read the series that %v gives", job)
	}
	secret := func(s corev1.SecretKeySelector) []byte { return k.secretData[s.Name][s.Key] }
	ports := k.headless.Spec.Ports
	port := ports[slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Name == scrape.Port })]
	request, err := http.NewRequest(http.MethodGet, scrape.Scheme+"://"+k.published(p, port.TargetPort)+scrape.Path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if user := scrape.BasicAuth; user != nil {
		request.SetBasicAuth(string(secret(user.Username)), string(secret(user.Password)))
	} else {
		request.Header.Set("Authorization", "Bearer "+string(secret(scrape.Authorization.Credentials)))
	}
	c := scrape.TLSConfig
	secure := clientConfig(t, c.ServerName, secret(c.CA.Secret), secret(c.Cert.Secret), secret(c.KeySecret))
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: secure}, Timeout: redistest.Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || !bytes.Contains(body, []byte("\ngrapevine_mesh_links ")) {
		t.Errorf("the scrape got %s: %v\n%.300s", response.Status, err, body)
	}
}

func (k *kubelet) checkTLS(p *pod) {
	answers := func(e endpoint) bool {
		c := e.connect(k.t)
		defer c.Close()
		_ = c.Write(redistest.Encode("AUTH", e.password)) // the read meets any failure
		reply, err := c.Read()
		return err == nil && reply.String() == "+OK"
	}
	plain, anonymous := p.endpoint, p.endpoint
	plain.secure, anonymous.secure = nil, p.secure.Clone()
	anonymous.secure.Certificates = nil
	if answers(plain) {
		k.t.Error("a client without TLS was served")
	}
	if setting := k.variable("GRAPEVINE_TLS_AUTH_CLIENTS"); answers(anonymous) == (setting == "yes") {
		k.t.Errorf("a client without a certificate is not treated as tls-auth-clients %s says", setting)
	}
}

// checkUsers expects the user orders with the password first, and changes that while the pods run.
func (k *kubelet) checkUsers(pods []*pod) {
	c := pods[0].connect(k.t)
	c.Check("+OK", "AUTH", "orders", "first")
	c.Check("+OK", "SET", "orders:1", "new")
	if reply := c.Do("SET", "prices:1", "0"); !reply.IsError("NOPERM") {
		k.t.Errorf("outside the user's keys: got %s", reply)
	}
	users := k.secretData[k.secretOf("users")]
	users["users.acl"] = bytes.ReplaceAll(users["users.acl"], []byte(">first"), []byte(">second"))
	k.syncSecrets()
	for _, p := range pods {
		c := p.connect(k.t)
		await(k.t, p.name+" to take the new password", func() bool { return c.Do("AUTH", "orders", "second").String() == "+OK" })
		if reply := c.Do("AUTH", "orders", "first"); !reply.IsError("WRONGPASS") {
			k.t.Errorf("with the old password: got %s", reply)
		}
	}
}

// checkSentinel expects shared keys, and TLS, under which a Sentinel gives a name that a certificate can cover.
func (k *kubelet) checkSentinel(p *pod) {
	sentinel := p.endpoint
	sentinel.addr, sentinel.password = k.published(p, intstr.FromString("sentinel")), "watch"
	asker, node := sentinel.dial(k.t), p.dial(k.t)
	await(k.t, "the Sentinel to name the leader's pod", func() bool {
		leader, named := node.Do("MESH", "KEYS").Field("leader").Text, asker.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
		return named.String() == `*["`+leader+"."+k.headless.Name+"."+namespace+`.svc" "6379"]`
	})
}
