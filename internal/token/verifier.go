package token

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// MaxBytes is the length of the longest token.
const MaxBytes = 8 << 10

// ErrExpired is the error of a token that was signed correctly, and whose time has passed.
var ErrExpired = errors.New("the token has expired")

var (
	errTooLong   = fmt.Errorf("the token is longer than %d bytes", MaxBytes)
	errMalformed = errors.New("the token is not a JWT")
	errAlgorithm = errors.New("the token's algorithm is not that of any key")
	errKeyID     = errors.New("the token's kid names no key")
	errCritical  = errors.New("the token needs an extension (crit) that is not supported")
	errSignature = errors.New("the token's signature is wrong")
)

// The claims are checked afterwards, for errors that name the claim at fault and quote nothing.
var parser = jwt.NewParser(jwt.WithoutClaimsValidation(), jwt.WithPaddingAllowed())

// Options says which tokens are good.
type Options struct {
	// Secrets verify HS256.
	Secrets []string
	// PublicKeys come from ParseKeys.
	PublicKeys []Key
	// Audience and Issuer are checked unless they are empty.
	Audience, Issuer string
}

// Verifier checks tokens. It is safe for concurrent use, and never waits.
type Verifier struct {
	audience, issuer string
	secrets          []Key
	keys             atomic.Pointer[[]Key] // the secrets and the public keys
	refused          atomic.Uint64
}

// NewVerifier fails if a secret is unfit.
func NewVerifier(options Options) (*Verifier, error) {
	if err := checkSecrets(options.Secrets); err != nil {
		return nil, err
	}
	v := &Verifier{audience: options.Audience, issuer: options.Issuer}
	for _, secret := range options.Secrets {
		v.secrets = append(v.secrets, Key{method: jwt.SigningMethodHS256, material: []byte(secret)})
	}
	v.SetPublicKeys(options.PublicKeys)
	return v, nil
}

// SetPublicKeys replaces the public keys. Grants that were made with the old ones stay good.
func (v *Verifier) SetPublicKeys(keys []Key) {
	v.keys.Store(new(slices.Concat(v.secrets, keys)))
}

// Verify returns what a token allows. An error names the cause and quotes nothing of the token,
// so it may be logged and shown to the holder.
func (v *Verifier) Verify(text string) (*Grant, error) {
	grant, err := v.verify(text)
	if err != nil {
		v.refused.Add(1)
	}
	return grant, err
}

// TakeRefused returns how often Verify has failed since the last call.
func (v *Verifier) TakeRefused() uint64 { return v.refused.Swap(0) }

func (v *Verifier) verify(text string) (*Grant, error) {
	if len(text) > MaxBytes {
		return nil, errTooLong
	}
	var claims rawClaims
	var noKey error
	_, err := parser.ParseWithClaims(text, &claims, func(t *jwt.Token) (keys any, _ error) {
		keys, noKey = v.keysFor(t)
		return keys, noKey
	})
	switch {
	case err == nil:
		return claims.grant(time.Now(), v.audience, v.issuer)
	case noKey != nil:
		return nil, noKey
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return nil, errSignature
	case errors.Is(err, jwt.ErrTokenUnverifiable):
		return nil, errAlgorithm
	default:
		return nil, errMalformed
	}
}

// keysFor lets a token's header only narrow the keys. Each has one algorithm, so that a public key
// is never taken for an HMAC secret, and "none" has no key.
func (v *Verifier) keysFor(t *jwt.Token) (set jwt.VerificationKeySet, err error) {
	if _, critical := t.Header["crit"]; critical {
		return set, errCritical
	}
	id, _ := t.Header["kid"].(string)
	err = errAlgorithm
	for _, key := range *v.keys.Load() {
		if key.method != t.Method {
			continue
		}
		if err = errKeyID; id == "" || key.id == "" || key.id == id {
			set.Keys = append(set.Keys, key.material)
		}
	}
	if len(set.Keys) == 0 {
		return set, err
	}
	return set, nil
}

// LooksLikeOne tells a JWT, good or bad, from a password: it has three parts, and the first names an algorithm.
func LooksLikeOne(text string) bool {
	encoded, _, _ := strings.Cut(text, ".")
	if strings.Count(text, ".") != 2 || len(encoded) > MaxBytes {
		return false
	}
	var header struct {
		Algorithm string `json:"alg"`
	}
	decoded, err := parser.DecodeSegment(encoded)
	return err == nil && json.Unmarshal(decoded, &header) == nil && header.Algorithm != ""
}
