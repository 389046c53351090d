package tests

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"testing"
	"time"
)

// newCertificate returns the keys of a TLS Secret whose certificate is its own authority,
// and the configuration of a client that shows and trusts the same.
func newCertificate(t *testing.T, serverName string) (map[string][]byte, *tls.Config) {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{serverName}, NotAfter: time.Now().Add(time.Hour)}
	certificate, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, encodeErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(keyErr, signErr, encodeErr); err != nil {
		t.Fatal(err)
	}
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keys := map[string][]byte{"tls.crt": chain, "ca.crt": chain, "tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}
	return keys, clientConfig(t, serverName, keys["ca.crt"], keys["tls.crt"], keys["tls.key"])
}

// clientConfig takes PEM, and no certificate for a client without one.
func clientConfig(t *testing.T, serverName string, authority, certificate, key []byte) *tls.Config {
	t.Helper()
	config := &tls.Config{ServerName: serverName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	if certificate != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			t.Fatal(err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}
