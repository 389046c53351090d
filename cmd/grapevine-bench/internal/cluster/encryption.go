package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// WithPassword returns a Grapevine that asks for a password. It suits a single
// node only, since the cluster cannot ask it about its links.
func (p Program) WithPassword(password string) Program {
	p.linked = func(context.Context, ports, int) error { return nil }
	return p.With("--requirepass", password)
}

// WithClusterKey returns a Grapevine whose mesh is encrypted, with a new key in dir.
func (p Program) WithClusterKey(ctx context.Context, dir string) (Program, error) {
	key, err := exec.CommandContext(ctx, p.Path, "keygen").Output()
	if err != nil {
		return p, fmt.Errorf("%s keygen: %w", p.Path, err)
	}
	file := filepath.Join(dir, "cluster.key")
	return p.With("--cluster-key-file", file), os.WriteFile(file, key, 0o600)
}

// WithClientTLS returns a Grapevine whose clients use TLS, with a new
// self-signed certificate in dir.
func (p Program) WithClientTLS(dir string) (Program, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return p, err
	}
	template := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{net.ParseIP(loopback)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return p, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return p, err
	}
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	p.clientTLS = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: loopback}
	p.clientTLS.RootCAs.AppendCertsFromPEM(both)
	file := filepath.Join(dir, "tls.pem")
	return p.With("--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"), os.WriteFile(file, both, 0o600)
}
