package token

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// maxKeys and maxRSABits bound the work of refusing a token that names no key.
	maxKeys    = 32
	maxRSABits = 8192
	minRSABits = 2048
)

var (
	errKeyType = errors.New("it is not RSA, P-256 or Ed25519")
	errPrivate = errors.New("it is private; give a node only the public key, which `openssl pkey -pubout` prints")
)

// Key verifies the signatures of one algorithm.
type Key struct {
	id       string // the kid of a JWK, or ""
	method   jwt.SigningMethod
	material jwt.VerificationKey
}

// ParseKeys reads public keys and certificates in PEM, a JWK Set, or one JWK.
func ParseKeys(content []byte) (keys []Key, err error) {
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	switch {
	case len(content) == 0:
		return nil, errors.New("the file is empty")
	case bytes.IndexByte(content, 0) >= 0:
		return nil, errors.New("the file is binary or UTF-16; save it as PEM or JWKS in UTF-8")
	case content[0] == '{':
		keys, err = parseJWKS(content)
	default:
		keys, err = parsePEM(content)
	}
	if len(keys) > maxKeys {
		return nil, fmt.Errorf("the file has %d keys, and %d is the most", len(keys), maxKeys)
	}
	return keys, err
}

func parsePEM(content []byte) (keys []Key, err error) {
	// The decoder passes over an indented block, as one copied from YAML is, and over one that is joined to the last.
	const begin = "-----BEGIN "
	var plain []byte
	for _, line := range bytes.FieldsFunc(content, func(r rune) bool { return r == '\n' || r == '\r' || r == '\ufeff' }) {
		plain = append(append(plain, bytes.TrimSpace(line)...), '\n')
	}
	for i, text := range bytes.Split(plain, []byte(begin))[1:] {
		block, _ := pem.Decode(append([]byte(begin), text...))
		if block == nil {
			return nil, fmt.Errorf("key %d: it is cut short, or is not PEM", i+1)
		}
		key, err := parseBlock(block)
		if err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("the file is neither PEM nor JWKS")
	}
	return keys, nil
}

func parseBlock(block *pem.Block) (_ Key, err error) {
	var public any
	switch block.Type {
	case "PUBLIC KEY":
		public, err = x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		public, err = x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		var certificate *x509.Certificate
		if certificate, err = x509.ParseCertificate(block.Bytes); err == nil {
			public = certificate.PublicKey
		}
	case "PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY", "EC PARAMETERS", "ENCRYPTED PRIVATE KEY", "OPENSSH PRIVATE KEY":
		err = errPrivate
	default:
		err = fmt.Errorf("%.40q is not a public key or a certificate", block.Type)
	}
	if err != nil {
		return Key{}, err
	}
	return newKey(public)
}

// newKey gives a public key the algorithm of its type.
func newKey(public any) (Key, error) {
	switch public := public.(type) {
	case *rsa.PublicKey:
		if bits := public.N.BitLen(); bits < minRSABits || bits > maxRSABits {
			return Key{}, fmt.Errorf("it has %d bits, and RSA needs %d to %d", bits, minRSABits, maxRSABits)
		}
		if public.E < 3 || public.E%2 == 0 || public.N.Bit(0) == 0 {
			return Key{}, errors.New("its modulus and exponent are not those of an RSA key")
		}
		return Key{method: jwt.SigningMethodRS256, material: public}, nil
	case *ecdsa.PublicKey:
		if public.Curve == elliptic.P256() {
			return Key{method: jwt.SigningMethodES256, material: public}, nil
		}
	case ed25519.PublicKey:
		if len(public) != ed25519.PublicKeySize {
			return Key{}, fmt.Errorf("it has %d bytes, and Ed25519 needs %d", len(public), ed25519.PublicKeySize)
		}
		return Key{method: jwt.SigningMethodEdDSA, material: public}, nil
	}
	return Key{}, errKeyType
}
