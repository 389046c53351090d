package token

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const phrase = "a long phrase, with a comma and spaces"

func TestSecretsAsPeopleTypeThem(t *testing.T) {
	both := []string{testSecret, otherSecret}
	for _, c := range []struct{ given, want []string }{
		{nil, nil},
		{both, both},
		{[]string{testSecret + "," + otherSecret + ","}, both},
		{[]string{" " + testSecret + ", " + otherSecret + "\r\n"}, both},
		{[]string{testSecret + " " + otherSecret}, both},
		{[]string{phrase, testSecret}, []string{phrase, testSecret}},
	} {
		if got, err := ReadSecrets(c.given, ""); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, %v", c.given, got, err)
		}
	}
	_, err := ReadSecrets([]string{testSecret + ",old"}, "")
	expectError(t, "a short one", err, "token-secret: secret 2 of 2 has 3 bytes")
	_, err = ReadSecrets(both, "file")
	expectError(t, "both forms", err, "not both")
}

func TestSecretFilesAsPeopleSaveThem(t *testing.T) {
	read := func(content string) ([]string, error) {
		path := filepath.Join(t.TempDir(), "secrets")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadSecrets(nil, path)
	}
	for content, want := range map[string][]string{
		testSecret: {testSecret},
		"\ufeff" + testSecret + " \r\n\r\n\t" + otherSecret + "\r\n": {testSecret, otherSecret},
		phrase + "\n#" + testSecret + "\n" + testSecret + ",x":       {phrase, "#" + testSecret, testSecret + ",x"},
	} {
		if got, err := read(content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	// Anybody could guess a comment or fetch a public key, so neither may become a secret.
	for content, want := range map[string]string{
		"\n":               "is empty",
		testSecret[1:]:     "has 31 bytes and needs 32",
		"\xff\xfea\x00":    "UTF-16",
		testSecret + "\nx": "secret 2 of 2",

		"# the secrets with which the shop signs\n" + testSecret: "no comments",
		strings.Repeat("#", 40) + "\n" + testSecret:              "no comments",
		string(publicPEM(edKey)):                                 "token-key-file",
		"{\n" + `"keys":[` + threeJWKs() + `]}`:                  "token-key-file",
	} {
		_, err := read(content)
		if expectError(t, fmt.Sprintf("%.50q", content), err, want); strings.Contains(fmt.Sprint(err), testSecret[1:]) {
			t.Errorf("the error shows the secret: %v", err)
		}
	}
}
