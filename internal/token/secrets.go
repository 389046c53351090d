package token

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

// minSecretBytes is the size of SHA-256's output, which RFC 7518 demands. Whoever holds
// one token can try secrets against it without asking a node.
const minSecretBytes = 32

// ReadSecrets returns the secrets of the settings token-secret and token-secret-file.
// Each line of the file is one secret, whatever it holds.
func ReadSecrets(direct []string, file string) (secrets []string, err error) {
	text, err := secret.Read("token-secret", strings.Join(direct, "\n"), file)
	if err != nil {
		return nil, err
	}
	name := "token-secret"
	if file != "" {
		name = "token-secret-file: " + file
	}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case file == "":
			secrets = append(secrets, splitList(line)...)
		case isComment(line):
			return nil, fmt.Errorf("%s must hold secrets alone, with no comments", name)
		default:
			secrets = append(secrets, line)
		}
	}
	if err := checkSecrets(secrets); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return secrets, nil
}

// splitList tells secrets with commas or spaces between them from one phrase, none of whose words could be a secret.
func splitList(line string) []string {
	if words := setting.List(line); slices.ContainsFunc(words, func(word string) bool { return len(word) >= minSecretBytes }) {
		return words
	}
	return []string{line}
}

// isComment spares a random secret that happens to start with a comment's sign.
func isComment(line string) bool {
	return strings.HasPrefix(line, "###") || (line[0] == '#' || strings.HasPrefix(line, "//")) && strings.ContainsAny(line, " \t")
}

func checkSecrets(secrets []string) error {
	// With a public key for a secret, anybody could sign.
	if all := strings.Join(secrets, " "); strings.Contains(all, "-----BEGIN") || strings.Contains(all, `"kty"`) {
		return errors.New("this is a key and not a secret; a public key goes in token-key-file")
	}
	for i, text := range secrets {
		which := "the secret"
		if len(secrets) > 1 {
			which = fmt.Sprintf("secret %d of %d", i+1, len(secrets))
		}
		if len(text) < minSecretBytes {
			return fmt.Errorf("%s has %d bytes and needs %d or more; `grapevine keygen` makes one", which, len(text), minSecretBytes)
		}
	}
	return nil
}
