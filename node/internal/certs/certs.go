// Package certs serves TLS from files that may be renewed while the node runs.
package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// recheckInterval is the least time between two reads of the files.
const recheckInterval = time.Second

// Files names the PEM files. CA, which verifies clients, may be empty.
type Files struct{ Cert, Key, CA string }

// Source holds the last good content of the files.
type Source struct {
	files  Files
	logger *zap.Logger

	mu          sync.Mutex
	checked     time.Time
	content     [3][]byte // as last read, good or not
	certificate tls.Certificate
	clientCAs   *x509.CertPool
}

// Open loads the files.
func Open(files Files, logger *zap.Logger) (*Source, error) {
	s := &Source{files: files, logger: logger, checked: time.Now()}
	_, err := s.loadLocked()
	return s, err
}

// Config returns a server configuration that follows the files.
func (s *Source) Config(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.snapshot(clients), nil }}
}

// ConfigTrustingItself is Config(tls.VerifyClientCertIfGiven), except that it
// also accepts the node's own certificate, whoever signed it and for whatever
// use. That is the one that `grapevine status` has.
func (s *Source) ConfigTrustingItself() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := s.snapshot(tls.RequestClientCert)
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) == 0 || chain[0].Equal(config.Certificates[0].Leaf) {
				return nil
			}
			options := x509.VerifyOptions{Roots: config.ClientCAs, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
			for _, link := range chain[1:] {
				options.Intermediates.AddCert(link)
			}
			_, err := chain[0].Verify(options)
			return err
		}
		return config, nil
	}}
}

func (s *Source) snapshot(clients tls.ClientAuthType) *tls.Config {
	certificate, clientCAs := s.current()
	return &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}, ClientAuth: clients, ClientCAs: clientCAs,
		// A resumed session would skip the check against a replaced CA.
		SessionTicketsDisabled: true,
	}
}

// Expiry returns when the certificate in use runs out.
func (s *Source) Expiry() time.Time {
	certificate, _ := s.current()
	return certificate.Leaf.NotAfter
}

func (s *Source) current() (tls.Certificate, *x509.CertPool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.checked) >= recheckInterval {
		s.checked = time.Now()
		if changed, err := s.loadLocked(); err != nil {
			s.logger.Error("cannot load the renewed TLS files; keeping the old ones", zap.Error(err))
		} else if changed {
			s.logger.Info("loaded renewed TLS files", zap.Time("expires", s.certificate.Leaf.NotAfter))
		}
	}
	return s.certificate, s.clientCAs
}

// loadLocked compares content rather than times, which Kubernetes' swapped
// links and `cp -p` make unreliable.
func (s *Source) loadLocked() (changed bool, err error) {
	var content [3][]byte
	settings := [3]string{"tls-cert-file", "tls-key-file", "tls-ca-cert-file"}
	for i, path := range [3]string{s.files.Cert, s.files.Key, s.files.CA} {
		if path == "" {
			continue
		}
		if content[i], err = os.ReadFile(path); err != nil {
			return false, fmt.Errorf("%s: %w", settings[i], err)
		}
		content[i] = bytes.TrimPrefix(content[i], []byte("\ufeff"))
	}
	if s.certificate.Leaf != nil && slices.EqualFunc(content[:], s.content[:], bytes.Equal) {
		return false, nil
	}
	s.content = content

	certificate, err := tls.X509KeyPair(content[0], content[1])
	if err != nil {
		return false, fmt.Errorf("tls-cert-file %s and tls-key-file %s: %w", s.files.Cert, s.files.Key, err)
	}
	// An empty pool, unlike a nil one, does not stand for the system's roots.
	clientCAs := x509.NewCertPool()
	if s.files.CA != "" && !clientCAs.AppendCertsFromPEM(content[2]) {
		return false, fmt.Errorf("tls-ca-cert-file: %s holds no PEM certificate", s.files.CA)
	}
	s.certificate, s.clientCAs = certificate, clientCAs
	return true, nil
}
