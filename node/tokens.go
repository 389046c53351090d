package node

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/filewatch"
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
		file := filewatch.Read(c.TokenKeyFile)
		if options.PublicKeys, err = parseTokenKeys(c.TokenKeyFile, file); err != nil {
			return err
		}
		c.tokens.file = file.Content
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

// followTokenKeys applies each change of token-key-file until the node stops.
func (n *Node) followTokenKeys(path string, content []byte) {
	ticker := time.NewTicker(filewatch.Interval)
	defer ticker.Stop()
	for watch := filewatch.New(path, content); ; {
		select {
		case <-n.running.Done():
			return
		case <-ticker.C:
		}
		now, changed := watch.Poll()
		if !changed {
			continue
		}
		if keys, err := parseTokenKeys(path, now); err != nil {
			n.log.all.Error("cannot load the changed token keys; keeping the old ones", zap.Error(err))
		} else {
			n.tokens.SetPublicKeys(keys)
			n.log.all.Info("token keys loaded", zap.String("file", path), zap.Int("keys", len(keys)))
		}
	}
}

func parseTokenKeys(path string, file filewatch.Reading) ([]token.Key, error) {
	if file.Err != nil {
		return nil, fmt.Errorf("token-key-file: %w", file.Err)
	}
	keys, err := token.ParseKeys(file.Content)
	if err != nil {
		return nil, fmt.Errorf("token-key-file: %s: %w", path, err)
	}
	return keys, nil
}
