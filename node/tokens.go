package node

import (
	"errors"
	"fmt"
	"os"

	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// firstTokenKeys is the keys with which a node starts.
type firstTokenKeys struct {
	verifier *token.Verifier // nil if no key is set
	file     []byte          // the content of token-key-file
}

// prepareTokens checks the settings for browsers, and reads their keys.
func (c *Config) prepareTokens() (err error) {
	c.tokens = new(firstTokenKeys)
	options := token.Options{Audience: c.TokenAudience, Issuer: c.TokenIssuer}
	if options.Secrets, err = token.ReadSecrets(c.TokenSecret, c.TokenSecretFile); err != nil {
		return err
	}
	if c.TokenKeyFile != "" {
		if c.tokens.file, err = os.ReadFile(c.TokenKeyFile); err != nil {
			return fmt.Errorf("token-key-file: %w", err)
		}
		if options.PublicKeys, err = token.ParseKeys(c.tokens.file); err != nil {
			return fmt.Errorf("token-key-file: %s: %w", c.TokenKeyFile, err)
		}
	}
	switch {
	case len(options.Secrets)+len(options.PublicKeys) > 0:
		c.tokens.verifier, err = token.NewVerifier(options)
		return err
	case c.PublicPort != 0:
		return errors.New("public-port takes only tokens, so it needs token-secret or token-key-file")
	case c.TokenAudience != "" || c.TokenIssuer != "":
		return errors.New("token-audience and token-issuer have no effect without token-secret or token-key-file")
	}
	return nil
}
