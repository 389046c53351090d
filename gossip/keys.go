package gossip

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"

	"github.com/hashicorp/memberlist"
)

const minKeyLength = 16

// Each use of a cluster key gets a secret of its own, by HKDF-SHA256 with one of these
// labels: memberlist's AES-256 key, and the seed of an Ed25519 identity for mutual TLS 1.3.
const (
	gossipLabel = "grapevine gossip v1"
	linkLabel   = "grapevine link v1"
)

// GenerateKey returns a new cluster key.
func GenerateKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	return base64.StdEncoding.EncodeToString(key)
}

// keyring is what is derived from the cluster keys.
type keyring struct {
	gossip *memberlist.Keyring
	tls    *tls.Config // for both ends of a link
}

// newKeyring returns nil if there are no keys.
func newKeyring(keys []string) (*keyring, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var secrets [][]byte
	var identities []ed25519.PrivateKey
	for i, key := range keys {
		if len(key) < minKeyLength {
			return nil, fmt.Errorf("cluster key %d is shorter than %d characters; make one with `grapevine keygen`", i+1, minKeyLength)
		}
		secret, err := hkdf.Key(sha256.New, []byte(key), nil, gossipLabel, 32)
		if err != nil {
			return nil, err
		}
		seed, err := hkdf.Key(sha256.New, []byte(key), nil, linkLabel, ed25519.SeedSize)
		if err != nil {
			return nil, err
		}
		secrets, identities = append(secrets, secret), append(identities, ed25519.NewKeyFromSeed(seed))
	}
	ring, err := memberlist.NewKeyring(secrets, secrets[0])
	if err != nil {
		return nil, err
	}
	config, err := linkTLS(identities)
	return &keyring{gossip: ring, tls: config}, err
}

// linkTLS presents the first identity and accepts any of them. TLS proves that
// the other side holds the private key of its certificate; nothing else in the
// certificate matters, so there is no chain or date to verify.
func linkTLS(identities []ed25519.PrivateKey) (*tls.Config, error) {
	own := identities[0]
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, own.Public(), own)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: own}},
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			presented, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
			if !slices.ContainsFunc(identities, func(id ed25519.PrivateKey) bool { return presented.Equal(id.Public()) }) {
				return refusedKey
			}
			return nil
		},
	}, nil
}
