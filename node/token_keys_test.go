package node_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// newTokenKey returns a public key in PEM, and a token that it verifies.
func newTokenKey(t *testing.T) (public []byte, signed string) {
	key, private, err := ed25519.GenerateKey(nil)
	if err == nil {
		public, err = x509.MarshalPKIXPublicKey(key)
	}
	if err == nil {
		claims := jwt.MapClaims{"sub": "u", "exp": time.Now().Add(time.Hour).Unix(), "publish": []string{"news"}}
		signed, err = jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(private)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), signed
}

func TestTokenKeysFollowTheirFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "keys.pem")
	write := func(content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	oldKey, oldToken := newTokenKey(t)
	newKey, newToken := newTokenKey(t)
	write(oldKey)
	n := nodetest.Start(t, "token-key-file", path)
	expect := func(signed string, status int) {
		t.Helper()
		response, err := http.Post("http://"+n.HTTPAddr()+"/publish?channel=news&token="+signed, "text/plain", nil)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != status {
			t.Errorf("got %s, want %d", response.Status, status)
		}
	}
	awaitLog := func(message string) {
		redistest.Eventually(t, message, func() bool { return n.Logs.FilterMessageSnippet(message).Len() == 1 })
	}
	expect(newToken, http.StatusUnauthorized)

	write(newKey[:len(newKey)/2])
	awaitLog("cannot load the changed token keys")
	expect(oldToken, http.StatusOK)

	write(newKey)
	awaitLog("token keys loaded")
	expect(newToken, http.StatusOK)
	expect(oldToken, http.StatusUnauthorized)
}

func TestTokenSettingsAreChecked(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s", 32)
	for want, settings := range map[string][]string{
		"token-secret: the secret has 5 bytes": {"token-secret", "short"},
		"token-secret-file: open":              {"token-secret-file", filepath.Join(t.TempDir(), "missing")},
		"token-key-file: open":                 {"token-key-file", filepath.Join(t.TempDir(), "missing")},
		"neither PEM nor JWKS":                 {"token-key-file", "../go.mod"},
		"public-port takes only tokens":        {"public-port", "8380"},
		"public-port: 8380 is the http-port":   {"public-port", "8380", "http-port", "8380", "token-secret", secret},
		"have no effect":                       {"token-audience", "push"},
	} {
		if err := nodetest.Config(t, settings...).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", settings, err, want)
		}
	}
	if reply := nodetest.Start(t, "token-secret", secret).Dial().Do("CONFIG", "GET", "token-*").String(); strings.Contains(reply, secret) || !strings.Contains(reply, "token-issuer") {
		t.Errorf("CONFIG GET gives %s", reply)
	}
}
