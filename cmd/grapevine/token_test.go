package main

import (
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/token"
)

const tokenSecret = "a phrase that is long enough, with a comma"

func TestTokenSignsWithTheNodesSettings(t *testing.T) {
	t.Parallel()
	p := launch(t, []string{"GRAPEVINE_TOKEN_SECRET=" + tokenSecret, "GRAPEVINE_TOKEN_ISSUER=shop"}, "token", "--token-audience", "push",
		"--sub", "u42", "--subscribe", "room.*", "--subscribe", "a,b", "--publish", "room.7", "--info", `{"a": 1}`, "--ttl", "10m")
	p.Wait()
	verifier, err := token.NewVerifier(token.Options{Secrets: []string{tokenSecret}, Audience: "push", Issuer: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	g, err := verifier.Verify(strings.TrimSuffix(p.Output(), "\n"))
	if err != nil {
		t.Fatal(err)
	}
	if g.Subject != "u42" || string(g.Info) != `{"a":1}` || time.Until(g.Expires).Round(5*time.Minute) != 10*time.Minute ||
		!g.MaySubscribe("room.1") || !g.MaySubscribe("a,b") || !g.MayPublish("room.7") || g.MayPublish("room.1") {
		t.Errorf("got %+v", g)
	}
}

func TestTokenRefusesWhatANodeWould(t *testing.T) {
	t.Parallel()
	env := []string{"GRAPEVINE_TOKEN_SECRET=" + tokenSecret}
	expectRefusal(t, launch(t, nil, "token"), "--token-secret")
	expectRefusal(t, launch(t, nil, "token", "--token-secret", "short"), "32 or more")
	expectRefusal(t, launch(t, env, "token", "--info", "name"), "must be JSON")
	expectRefusal(t, launch(t, env, "token", "--ttl", "0s"), "--ttl")
	expectRefusal(t, launch(t, env, "token", "--sub", ""), "no sub")
}

func TestAnUnquotedTokenSecretIsNotShown(t *testing.T) {
	t.Parallel()
	p := launch(t, nil, "--token-secret", "several", "hidden", "words")
	if expectRefusal(t, p, "--token-secret='VALUE'"); strings.Contains(p.Output(), "hidden") {
		t.Errorf("the output has a piece of the secret: %s", p.Output())
	}
}
