package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// identity is a certificate and its files.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

// issue makes a certificate for one use, or an authority if there is no signer.
func issue(t testing.TB, signer *identity, uses ...x509.ExtKeyUsage) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: uses, IsCA: signer == nil, BasicConstraintsValid: true,
	}
	if signer == nil {
		signer = &identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	id := &identity{certFile: filepath.Join(t.TempDir(), "tls.crt"), keyFile: filepath.Join(t.TempDir(), "tls.key")}
	must(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	must(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	must(t, err)
	return id
}

// secureNode listens only for TLS.
type secureNode struct {
	*nodetest.Node
	t       *testing.T
	ca, own *identity
	flags   []string // those that find it
}

func startSecure(t *testing.T, clients string, settings ...string) secureNode {
	n := secureNode{t: t, ca: issue(t, nil)}
	n.own = issue(t, n.ca, x509.ExtKeyUsageServerAuth)
	settings = append(settings, "tls-port", freePort(t), "tls-cert-file", n.own.certFile, "tls-key-file", n.own.keyFile,
		"tls-ca-cert-file", n.ca.certFile, "tls-auth-clients", clients)
	n.Node = nodetest.Start(t, settings...)
	for pair := range slices.Chunk(append(settings, "http-port", portOf(n.HTTPAddr())), 2) {
		n.flags = append(n.flags, "--"+pair[0], pair[1])
	}
	return n
}

// as returns the TLS settings of a client, which has no certificate if it is nil.
func (n secureNode) as(client *identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AddCert(n.ca.Leaf)
	if client != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificate, nil }
	}
	return config
}

func (n secureNode) visit(client *identity) site {
	s := visit(n.t, n.HTTPAddr())
	s.url, s.client.Transport = "https://"+n.HTTPAddr(), &http.Transport{TLSClientConfig: n.as(client), DisableKeepAlives: true}
	return s
}

func (n secureNode) dial() *redistest.Client {
	c := n.Dial()
	c.Conn = redistest.Wrap(tls.Client(c.Socket, n.as(nil)))
	return c
}

func (n secureNode) run(subcommand string, code int, parts ...string) {
	n.t.Helper()
	expectRun(n.t, append([]string{proctest.Binary(n.t), subcommand}, n.flags...), code, parts...)
}

func (n secureNode) awaitLog(part string) {
	redistest.Eventually(n.t, "the log line "+part, func() bool { return n.Logs.FilterMessageSnippet(part).Len() > 0 })
}

func TestEachModeOfClientCertificates(t *testing.T) {
	t.Parallel()
	// The status of /metrics, or 0 for a failed handshake. The Redis port serves those with 200.
	for mode, want := range map[string]struct{ anonymous, unknown int }{"yes": {403, 0}, "Optional": {200, 0}, "no": {200, 200}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			cli := redistest.Tool(t, "redis-cli")
			n := startSecure(t, mode, "requirepass", password)
			for client, status := range map[*identity]int{
				issue(t, n.ca, x509.ExtKeyUsageClientAuth): 200,
				nil: want.anonymous,
				issue(t, issue(t, nil), x509.ExtKeyUsageClientAuth): want.unknown,
				issue(t, n.ca, x509.ExtKeyUsageServerAuth):          want.unknown,
			} {
				if got := n.visit(client).with("Authorization", "Bearer "+password).status("/metrics"); got != status {
					t.Errorf("HTTPS: status %d, want %d", got, status)
				}
				command := []string{cli, "--tls", "--cacert", n.ca.certFile, "-p", portOf(n.Addr()), "-a", password}
				if client != nil {
					command = append(command, "--cert", client.certFile, "--key", client.keyFile)
				}
				ping := proctest.Start(t, nil, append(command, "ping")...)
				if ping.Wait(); strings.Contains(ping.Output(), "PONG") != (status == 200) {
					t.Errorf("redis-cli printed %q where HTTPS gives %d", ping.Output(), status)
				}
			}
			n.visit(nil).expect("GET /readyz", "", http.StatusOK, "ok")
			visit(t, n.HTTPAddr()).expect("GET /readyz", "", http.StatusBadRequest, "HTTPS")
			n.run("health", 0)
			n.run("status", 0, "self", n.Addr())
		})
	}
}

func TestPortZeroBesideTLSIsOff(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no")
	n.dial().Check(`*["port" "0"]`, "CONFIG", "GET", "port")
	plain := n.Dial()
	plain.Send("PING")
	plain.ExpectClosed()
	n.awaitLog("TLS handshake failed")
}

func TestLargeMessagesCrossBetweenTLSAndPlain(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no", "port", freePort(t))
	plain := n.Dial()
	secure := redistest.Dial(t, "127.0.0.1:"+plain.Do("CONFIG", "GET", "tls-port").Items[1].Text)
	secure.Conn = redistest.Wrap(tls.Client(secure.Socket, n.as(nil)))
	payload := strings.Repeat(rand.Text(), 200_000)
	for _, pair := range [][2]*redistest.Client{{plain, secure}, {secure, plain}} {
		publisher, subscriber := pair[0], pair[1]
		subscriber.Do("SUBSCRIBE", "c")
		sizes := []int{0, 16 << 10, len(payload), 1}
		for _, size := range sizes {
			publisher.Check(":1", "PUBLISH", "c", payload[:size])
		}
		for _, size := range sizes {
			if subscriber.Next().Items[2].Text != payload[:size] {
				t.Fatalf("a message of %d bytes changed", size)
			}
		}
		subscriber.Do("UNSUBSCRIBE")
	}
}

func TestTimeoutAndMaxClientsOverTLS(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no", "maxclients", "3")
	s := n.visit(nil)
	events, admin := s.subscribe("channel=c"), n.dial()
	admin.Check("+PONG", "PING")
	silent := n.Dial() // it never shakes hands
	n.dial().Expect("-ERR max number of clients reached")
	admin.Check("+OK", "CONFIG", "SET", "timeout", "1")
	silent.ExpectClosed()
	admin.ExpectClosed()
	s.awaitMetric("clients", "1")
	s.expect("POST /publish?channel=c", "still here", http.StatusOK, "1")
	events.expect(`{"channel":"c","payload":"still here"}`)
}

func TestRenewedCertificatesLoadAndBrokenOnesDoNot(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no")
	serves := func(id *identity) bool {
		return !slices.ContainsFunc([]string{n.Addr(), n.HTTPAddr()}, func(addr string) bool {
			conn, err := tls.Dial("tcp", addr, n.as(nil))
			must(t, err)
			defer conn.Close()
			return !conn.ConnectionState().PeerCertificates[0].Equal(id.Leaf)
		})
	}
	old := n.dial()
	old.Check("+PONG", "PING")

	renewed := issue(t, n.ca, x509.ExtKeyUsageServerAuth)
	text, err := os.ReadFile(renewed.certFile)
	must(t, err)
	must(t, os.WriteFile(n.own.certFile, append([]byte("\ufeff"), text...), 0o600))
	redistest.Eventually(t, "an error about the unmatched key", func() bool {
		if !serves(n.own) {
			t.Fatal("the old certificate was dropped")
		}
		return n.Logs.FilterMessageSnippet("keeping the old ones").Len() > 0
	})
	n.run("health", 0)

	must(t, os.Rename(renewed.keyFile, n.own.keyFile))
	redistest.Eventually(t, "the new certificate", func() bool { return serves(renewed) })
	n.run("status", 0, "self")
	old.Check("+PONG", "PING")
	if n.visit(nil).metric("tls_certificate_expiry_timestamp_seconds") == "" {
		t.Error("the expiry is not among the metrics")
	}

	other := issue(t, n.ca, x509.ExtKeyUsageServerAuth)
	n.flags = append(n.flags, "--tls-cert-file", other.certFile, "--tls-key-file", other.keyFile)
	n.run("status", 1, "not the one in tls-cert-file")
}

func TestBadTLSSettingsNameTheirCause(t *testing.T) {
	t.Parallel()
	id := issue(t, nil)
	port, files := []string{"--tls-port", freePort(t)}, []string{"--tls-cert-file", id.certFile, "--tls-key-file", id.keyFile}
	for cause, flags := range map[string][]string{
		"without tls-port":         files,
		"needs tls-cert-file":      port,
		"--tls-auth-clients no":    slices.Concat(port, files),
		"holds no PEM certificate": slices.Concat(port, files, []string{"--tls-ca-cert-file", id.keyFile}),
		"tls-ca-cert-file: open":   slices.Concat(port, files, []string{"--tls-ca-cert-file", "missing"}),
	} {
		expectRun(t, append([]string{proctest.Binary(t), "--port", "0", "--gossip-port", "0", "--http-port", "0"}, flags...), 1, cause)
	}
}
