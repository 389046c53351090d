package token

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
)

const (
	testSecret  = "0123456789abcdef0123456789abcdef"
	otherSecret = "fedcba9876543210fedcba9876543210"
	// good is the claims that a token needs.
	good = `"sub":"u","exp":99999999999`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// signText signs a header and claims exactly as they are written.
func signText(method jwt.SigningMethod, key any, header, claims string) string {
	text := encode([]byte(header)) + "." + encode([]byte(claims))
	return text + "." + encode(must(method.Sign(text, key)))
}

func signWith(method jwt.SigningMethod, key any) string {
	return signText(method, key, `{"alg":"`+method.Alg()+`"}`, "{"+good+"}")
}

func withClaims(claims string) string {
	return signText(jwt.SigningMethodHS256, []byte(testSecret), `{"alg":"HS256"}`, "{"+claims+"}")
}

func secretVerifier() *Verifier { return must(NewVerifier(Options{Secrets: []string{testSecret}})) }

// expectError takes "" for no error.
func expectError(t *testing.T, what string, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("%s: got the error %v, want %q", what, err, part)
	}
}

func expectVerdict(t *testing.T, v *Verifier, what, text, part string) {
	t.Helper()
	grant, err := v.Verify(text)
	if expectError(t, what, err, part); (grant == nil) == (err == nil) {
		t.Errorf("%s: got %v and %v", what, grant, err)
	}
}

func TestASignedTokenGivesItsClaims(t *testing.T) {
	expires := time.Now().Add(time.Minute).Truncate(time.Millisecond)
	text := must(Sign(testSecret, Claims{
		Subject: "u42", Expires: expires, Subscribe: []string{"room.*"}, Publish: []string{"room.7"},
		Info: json.RawMessage("{\n \"name\": \"a b\"\n}"), Audience: "push", Issuer: "shop",
	}))
	v := must(NewVerifier(Options{Secrets: []string{otherSecret, testSecret}, Audience: "push", Issuer: "shop"}))
	g := must(v.Verify(text))
	if g.Subject != "u42" || !g.Expires.Equal(expires) || string(g.Info) != `{"name":"a b"}` ||
		!g.MaySubscribe("room.8") || !g.MayPublish("room.7") || g.MayPublish("room.8") {
		t.Errorf("got %+v", g)
	}
	_, err := Sign("short", Claims{})
	expectError(t, "a short secret", err, "32 or more")
}

func TestForgedTokensAreRefused(t *testing.T) {
	hs256, secret := jwt.SigningMethodHS256, []byte(testSecret)
	valid := withClaims(good)
	parts := strings.Split(valid, ".")
	for what, c := range map[string]struct{ text, want string }{
		"valid":              {valid, ""},
		"padded":             {valid + "=", ""},
		"with a kid":         {signText(hs256, secret, `{"alg":"HS256","kid":"any"}`, "{"+good+"}"), ""},
		"another secret":     {signWith(hs256, []byte(otherSecret)), "signature is wrong"},
		"other claims":       {parts[0] + "." + encode([]byte(`{`+good+`,"subscribe":["*"]}`)) + "." + parts[2], "signature is wrong"},
		"no signature":       {parts[0] + "." + parts[1] + ".", "signature is wrong"},
		"forged and expired": {signText(hs256, []byte(otherSecret), `{"alg":"HS256"}`, `{"sub":"u","exp":1}`), "signature is wrong"},
		"none":               {signWith(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType), "algorithm"},
		"None":               {encode([]byte(`{"alg":"None"}`)) + "." + parts[1] + ".", "algorithm"},
		"no algorithm":       {signText(hs256, secret, `{}`, "{"+good+"}"), "algorithm"},
		"HS384":              {signWith(jwt.SigningMethodHS384, secret), "algorithm"},
		"RS256":              {signWith(jwt.SigningMethodRS256, rsaKey()), "algorithm"},
		"an extension":       {signText(hs256, secret, `{"alg":"HS256","crit":["b64"]}`, "{"+good+"}"), "crit"},
		"empty":              {"", "not a JWT"},
		"two parts":          {parts[0] + "." + parts[1], "not a JWT"},
		"claims in a list":   {signText(hs256, secret, `{"alg":"HS256"}`, `[]`), "not a JWT"},
		"null claims":        {signText(hs256, secret, `{"alg":"HS256"}`, `null`), "no exp"},
		"too long":           {withClaims(good + `,"x":"` + strings.Repeat("x", MaxBytes) + `"`), "longer than 8192"},
	} {
		expectVerdict(t, secretVerifier(), what, c.text, c.want)
	}
}

func TestClaimsAreChecked(t *testing.T) {
	now := time.Now().Unix()
	for claims, want := range map[string]string{
		fmt.Sprintf(`"sub":"u","exp":%d`, now):      "has expired",
		fmt.Sprintf(`"sub":"u","exp":%d.5`, now+60): "",
		fmt.Sprintf(`"sub":"u","exp":%d000`, now):   "seconds since 1970",
		fmt.Sprintf(good+`,"nbf":%d`, now+1):        "",
		fmt.Sprintf(good+`,"nbf":%d`, now+600):      "not valid yet",
		fmt.Sprintf(good+`,"iat":%d`, now+600):      "",

		`"sub":"u"`:                  "no exp",
		`"sub":"u","exp":null`:       "no exp",
		`"sub":"u","exp":0`:          "has expired",
		`"sub":"u","exp":1e300`:      "seconds since 1970",
		`"sub":"u","exp":"tomorrow"`: "seconds since 1970",
		good + `,"nbf":true`:         "nbf is not a number",

		`"exp":99999999999`:                      "no sub",
		`"exp":99999999999,"SUB":"u"`:            "no sub",
		`"exp":99999999999,"sub":""`:             "no sub",
		`"exp":99999999999,"sub":1.5`:            "whole number",
		`"exp":99999999999,"sub":{"id":1}`:       "whole number",
		`"exp":99999999999,"sub":"` + "\xff\"":   "neither text",
		good + `,"subscribe":{"room":true}`:      "subscribe is not a list",
		good + `,"publish":[7]`:                  "publish is not a list",
		good + `,"publish":null,"aud":"another"`: "",
		good + `,"info":"` + "\xff\"":            "not UTF-8",

		`"exp":99999999999,"sub":"` + strings.Repeat("u", 256) + `"`: "",
		`"exp":99999999999,"sub":"` + strings.Repeat("u", 257) + `"`: "longer than 256",
		good + `,"info":"` + strings.Repeat("i", 2046) + `"`:         "",
		good + `,"info":"` + strings.Repeat("i", 2047) + `"`:         "longer than 2048",
	} {
		expectVerdict(t, secretVerifier(), fmt.Sprintf("%.80q", claims), withClaims(claims), want)
	}
	if _, err := secretVerifier().Verify(withClaims(`"sub":"u","exp":1`)); !errors.Is(err, ErrExpired) {
		t.Errorf("got %v, want ErrExpired", err)
	}
}

func TestClaimsAsBackendsWriteThem(t *testing.T) {
	g := must(secretVerifier().Verify(withClaims(`"exp":99999999999,"sub":9007199254740993,"subscribe":"room.1","Publish":["*"],"info":null`)))
	if g.Subject != "9007199254740993" || !g.MaySubscribe("room.1") || g.MayPublish("room.1") || g.Info != nil {
		t.Errorf("got %+v", g)
	}
}

func TestAudienceAndIssuer(t *testing.T) {
	v := must(NewVerifier(Options{Secrets: []string{testSecret}, Audience: "push", Issuer: "shop"}))
	for claims, want := range map[string]string{
		`"aud":"push","iss":"shop"`:         "",
		`"aud":["api","push"],"iss":"shop"`: "",
		`"aud":["api"],"iss":"shop"`:        "audience",
		`"aud":7,"iss":"shop"`:              "audience",
		`"iss":"shop"`:                      "audience",
		`"aud":"push","iss":"Shop"`:         "issuer",
		`"aud":"push"`:                      "issuer",
	} {
		expectVerdict(t, v, claims, withClaims(good+","+claims), want)
	}
}

func TestLooksLikeOne(t *testing.T) {
	for text, want := range map[string]bool{
		withClaims(good): true, withClaims(`"x":"` + strings.Repeat("x", MaxBytes) + `"`): true, encode([]byte(`{ "alg": "none" }`)) + "..": true,
		"": false, "password": false, "my.long.password": false, "e30.e30.e30": false, withClaims(good) + ".more": false,
	} {
		if LooksLikeOne(text) != want {
			t.Errorf("%.60q: want %t", text, want)
		}
	}
}

// FuzzVerify signs what it makes up, to get past the signature, and also tries it as a whole token.
func FuzzVerify(f *testing.F) {
	f.Add(`{"alg":"HS256"}`, `{`+good+`,"subscribe":["a*","[_]_\\*"],"publish":"b","info":{"a": [1]},"nbf":1.5}`)
	f.Add(`{"alg":"ES256","kid":7}`, `{"sub":-12,"exp":1e10}`)
	f.Add("e30.e30.", "null")
	v := must(NewVerifier(Options{Secrets: []string{testSecret}, PublicKeys: must(ParseKeys(publicPEM(ecKey())))}))
	f.Fuzz(func(t *testing.T, header, claims string) {
		if g, _ := v.Verify(header); g != nil {
			t.Fatalf("took %q", header)
		}
		text := signText(jwt.SigningMethodHS256, []byte(testSecret), header, claims)
		g, err := v.Verify(text)
		if err != nil {
			if len(err.Error()) > 80 {
				t.Fatalf("the error may quote the token: %v", err)
			}
			return
		}
		if !LooksLikeOne(text) && !strings.Contains(strings.ToLower(strings.Replace(header, "alg", "", 1)), "alg") {
			t.Errorf("%q does not look like a token", header)
		}
		if g.Subject == "" || len(g.Subject) > MaxSubjectBytes || !utf8.ValidString(g.Subject) || g.Expires.Year() > 10000 ||
			g.Info != nil && (!json.Valid(g.Info) || !utf8.Valid(g.Info) || strings.ContainsAny(string(g.Info), "\r\n")) {
			t.Errorf("got %+v", g)
		}
	})
}
