package token

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// jwk is a key of RFC 7517.
type jwk struct {
	ID         string   `json:"kid"`
	Type       string   `json:"kty"`
	Curve      string   `json:"crv"`
	Algorithm  string   `json:"alg"`
	Use        string   `json:"use"`
	Operations []string `json:"key_ops"`
	N          keyBytes `json:"n"`
	E          keyBytes `json:"e"`
	X          keyBytes `json:"x"`
	Y          keyBytes `json:"y"`
	Private    string   `json:"d"`
}

// keyBytes is base64url, which some providers pad or write in the standard alphabet.
type keyBytes []byte

var toBase64URL = strings.NewReplacer("+", "-", "/", "_", "=", "")

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *keyBytes) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.DecodeString(toBase64URL.Replace(string(text)))
	return err
}

// parseJWKS skips keys of other uses and types, since a provider publishes all of its keys in one set.
func parseJWKS(content []byte) (keys []Key, err error) {
	var file struct {
		jwk        // if the file is one key
		Keys []jwk `json:"keys"`
	}
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("the file is not JWKS: %w", err)
	}
	if file.Keys == nil {
		file.Keys = []jwk{file.jwk}
	}
	for i, j := range file.Keys {
		if j.Use != "" && j.Use != "sig" || j.Operations != nil && !slices.Contains(j.Operations, "verify") && j.Private == "" {
			continue
		}
		key, err := j.key()
		if errors.Is(err, errKeyType) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
		key.id = j.ID
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("the file has no key that verifies RS256, ES256 or EdDSA")
	}
	return keys, nil
}

func (j *jwk) key() (Key, error) {
	isFor := func(algorithm string) bool { return j.Algorithm == "" || j.Algorithm == algorithm }
	switch {
	case j.Private != "":
		return Key{}, errors.New("it is private, since it has a d; give a node only the public key")
	case j.Type == "RSA" && isFor("RS256"):
		exponent := new(big.Int).SetBytes(j.E)
		if exponent.BitLen() > 31 {
			return Key{}, errors.New("its exponent is too large")
		}
		return newKey(&rsa.PublicKey{N: new(big.Int).SetBytes(j.N), E: int(exponent.Int64())})
	case j.Type == "EC" && j.Curve == "P-256" && isFor("ES256"):
		const uncompressed = 4
		public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{uncompressed}, coordinate(j.X), coordinate(j.Y)))
		if err != nil {
			return Key{}, errors.New("its x and y are not a point on P-256")
		}
		return newKey(public)
	case j.Type == "OKP" && j.Curve == "Ed25519" && (isFor("EdDSA") || isFor("Ed25519")):
		return newKey(ed25519.PublicKey(j.X))
	}
	return Key{}, errKeyType
}

// coordinate restores the leading zeros that some libraries drop.
func coordinate(b []byte) []byte { return append(make([]byte, max(0, 32-len(b))), b...) }
