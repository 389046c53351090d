package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/token"
)

type tokenCommand struct {
	Sub       string        `default:"guest" placeholder:"USER" help:"Whose token it is. Default: guest."`
	Subscribe []string      `sep:"none" placeholder:"GLOB" help:"Channels that it may subscribe to. Repeat it for more."`
	Publish   []string      `sep:"none" placeholder:"GLOB" help:"Channels that it may publish to. Repeat it for more."`
	Info      string        `placeholder:"JSON" help:"What presence shows about the user."`
	TTL       time.Duration `name:"ttl" default:"1h" placeholder:"TIME" help:"How long it is good. Default: 1h."`
}

func (c tokenCommand) Run(s setup) error {
	secrets, err := token.ReadSecrets(s.TokenSecret, s.TokenSecretFile)
	switch {
	case err != nil:
		return s.locate(err)
	case len(secrets) == 0:
		return errors.New("give the node's --token-secret or --token-secret-file to sign with; the public keys of --token-key-file cannot sign")
	case c.TTL < time.Second:
		return errors.New("--ttl must be 1s or more")
	case c.Info != "" && !json.Valid([]byte(c.Info)):
		return errors.New(`--info must be JSON, such as '{"name":"guest"}'`)
	}
	text, err := token.Sign(secrets[0], token.Claims{
		Subject: c.Sub, Expires: time.Now().Add(c.TTL).Round(time.Second), Subscribe: c.Subscribe, Publish: c.Publish,
		Info: json.RawMessage(c.Info), Audience: s.TokenAudience, Issuer: s.TokenIssuer,
	})
	if err != nil {
		return err
	}
	// What a node would refuse is better refused here.
	verifier, err := token.NewVerifier(token.Options{Secrets: secrets})
	if err != nil {
		return err
	}
	if _, err := verifier.Verify(text); err != nil {
		return err
	}
	_, err = fmt.Println(text)
	return err
}
