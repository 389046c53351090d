package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// certificateFile holds a certificate and its key, in PEM.
func certificateFile(dir string) string { return filepath.Join(dir, "tls.pem") }

// newCertificate writes a self-signed certificate for loopback, which also
// serves as the authority between nodes. It returns the settings of a client that trusts it.
func newCertificate(dir string) (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "grapevine-bench"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	client := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: loopback}
	client.RootCAs.AppendCertsFromPEM(both)
	return client, os.WriteFile(certificateFile(dir), both, 0o600)
}
