package token

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

var (
	rsaKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })
	ecKey  = sync.OnceValue(func() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) })
	edKey  = ed25519.NewKeyFromSeed([]byte(testSecret))
)

func block(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func publicPEM(key crypto.Signer) []byte {
	return []byte(block("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public()))))
}

// threeJWKs returns the test's keys, with the kids rsa, ec and ed.
func threeJWKs() string {
	point := must(ecKey().PublicKey.Bytes())
	return fmt.Sprintf(`{"kid":"rsa","kty":"RSA","use":"sig","alg":"RS256","n":%q,"e":"AQAB"},
		{"kid":"ec","kty":"EC","crv":"P-256","key_ops":["verify"],"x":%q,"y":%q}, {"kid":"ed","kty":"OKP","crv":"Ed25519","x":%q}`,
		encode(rsaKey().N.Bytes()), base64.StdEncoding.EncodeToString(point[1:33]), encode(point[33:]), encode(edKey[32:]))
}

func keyVerifier(t *testing.T, file string) *Verifier {
	t.Helper()
	keys, err := ParseKeys([]byte(file))
	if err != nil {
		t.Fatalf("%v in\n%s", err, file)
	}
	return must(NewVerifier(Options{PublicKeys: keys}))
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	plain := string(publicPEM(rsaKey())) + string(publicPEM(ecKey())) + string(publicPEM(edKey))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, ecKey().Public(), ecKey()))
	for what, file := range map[string]string{
		"PEM":           plain,
		"from Windows":  "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"indented":      "  " + strings.ReplaceAll(plain, "\n", " \n  "),
		"with comments": strings.ReplaceAll(plain, "-----BEGIN", "\n# rotated in May\n-----BEGIN"),
		"joined":        strings.ReplaceAll(plain, "-----\n-----", "----------"),
		"other blocks":  block("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&rsaKey().PublicKey)) + block("CERTIFICATE", certificate) + string(publicPEM(edKey)),
		"JWKS":          `{"keys":[` + threeJWKs() + `]}`,
		"JWKS with others": "\ufeff\n" + `{"keys":[{"kty":"RSA","use":"enc"},{"kty":"RSA","alg":"PS256"},{"kty":"EC","crv":"P-384"},
			{"kty":"oct","k":"` + encode([]byte(testSecret)) + `"},{"kty":"RSA","key_ops":["wrapKey"]},` + threeJWKs() + `]}`,
	} {
		v := keyVerifier(t, file)
		expectVerdict(t, v, what+", RS256", signWith(jwt.SigningMethodRS256, rsaKey()), "")
		expectVerdict(t, v, what+", ES256", signWith(jwt.SigningMethodES256, ecKey()), "")
		expectVerdict(t, v, what+", EdDSA", signWith(jwt.SigningMethodEdDSA, edKey), "")
		expectVerdict(t, v, what+", HS256", withClaims(good), "algorithm")
	}
}

func TestTheKeyDecidesTheAlgorithm(t *testing.T) {
	file := publicPEM(rsaKey())
	alone := keyVerifier(t, string(file))
	besideSecret := must(NewVerifier(Options{Secrets: []string{testSecret}, PublicKeys: must(ParseKeys(file))}))
	for _, public := range [][]byte{file, must(x509.MarshalPKIXPublicKey(rsaKey().Public())), {}} {
		forged := signWith(jwt.SigningMethodHS256, public)
		expectVerdict(t, alone, "HS256 with the public key", forged, "algorithm")
		expectVerdict(t, besideSecret, "HS256 with the public key", forged, "signature is wrong")
	}
	expectVerdict(t, alone, "RS384", signWith(jwt.SigningMethodRS384, rsaKey()), "algorithm")
	expectVerdict(t, alone, "PS256", signWith(jwt.SigningMethodPS256, rsaKey()), "algorithm")

	besideSecret.SetPublicKeys(must(ParseKeys(publicPEM(edKey))))
	expectVerdict(t, besideSecret, "a dropped key", signWith(jwt.SigningMethodRS256, rsaKey()), "algorithm")
	expectVerdict(t, besideSecret, "a new key", signWith(jwt.SigningMethodEdDSA, edKey), "")
	expectVerdict(t, besideSecret, "the secret", withClaims(good), "")
}

func TestKidPicksTheKey(t *testing.T) {
	second := ed25519.NewKeyFromSeed([]byte(otherSecret))
	secondJWK := `{"kid":"second","kty":"OKP","crv":"Ed25519","x":"` + encode(second[32:]) + `"}`
	sign := func(kid string) string {
		return signText(jwt.SigningMethodEdDSA, second, `{"alg":"EdDSA","kid":"`+kid+`"}`, "{"+good+"}")
	}
	v := keyVerifier(t, `{"keys":[`+threeJWKs()+","+secondJWK+`]}`)
	for kid, want := range map[string]string{"second": "", "": "", "ed": "signature is wrong", "rsa": "kid names no key", "third": "kid names no key"} {
		expectVerdict(t, v, "kid "+kid, sign(kid), want)
	}
	expectVerdict(t, keyVerifier(t, secondJWK), "one JWK", sign("second"), "")
	expectVerdict(t, keyVerifier(t, string(publicPEM(second))), "PEM, which has no kid", sign("any"), "")
}

func TestBadKeyFilesNameTheCause(t *testing.T) {
	valid := string(publicPEM(edKey))
	for file, want := range map[string]string{
		" \n":                            "empty",
		testSecret:                       "neither PEM nor JWKS",
		"\xff\xfe-\x00-\x00":             "UTF-16",
		valid[:50] + "\n" + valid:        "key 1: it is cut short",
		valid + valid[:50]:               "key 2: it is cut short",
		strings.Repeat(valid, 33):        "32 is the most",
		block("X509 CRL", nil):           "not a public key",
		block("PUBLIC KEY", nil):         "key 1",
		`{"keys":[`:                      "not JWKS",
		`{"keys":[]}`:                    "no key that verifies",
		`{"error":"not found"}`:          "no key that verifies",
		`{"kty":"RSA","n":"AQAB"}`:       "RSA needs 2048",
		`{"kty":"EC","crv":"P-256"}`:     "not a point",
		`{"kty":"OKP","crv":"Ed25519"}`:  "Ed25519 needs 32",
		`{"kty":"OKP","d":"c2VjcmV0"}`:   "private",
		`{"kty":"RSA","e":"AQABAQABAQ"}`: "exponent",

		`{"kty":"RSA","e":"AQ","n":"` + encode(rsaKey().N.Bytes()) + `"}`:        "exponent",
		valid + block("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(edKey))):   "key 2: it is private",
		string(publicPEM(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)))): "not RSA, P-256 or Ed25519",
	} {
		_, err := ParseKeys([]byte(file))
		expectError(t, fmt.Sprintf("%.60q", file), err, want)
	}
}

func FuzzParseKeys(f *testing.F) {
	f.Add(append(publicPEM(ecKey()), publicPEM(edKey)...))
	f.Add([]byte(`{"keys":[` + threeJWKs() + `]}`))
	tokens := []string{
		signWith(jwt.SigningMethodRS256, rsaKey()), signWith(jwt.SigningMethodES256, ecKey()), signWith(jwt.SigningMethodEdDSA, edKey),
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		keys, err := ParseKeys(file)
		if (err == nil) == (len(keys) == 0) {
			t.Fatalf("got %d keys and %v", len(keys), err)
		}
		v := must(NewVerifier(Options{PublicKeys: keys}))
		for _, text := range tokens {
			_, _ = v.Verify(text) // a malformed key must not panic
		}
		expectVerdict(t, v, "HS256", withClaims(good), "algorithm")
	})
}
