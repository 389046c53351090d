package cluster

import (
	"context"
	"crypto/rand"
	"debug/buildinfo"
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// newSecret returns a key for HS256 that is long enough for Grapevine.
func newSecret() string { return rand.Text() + rand.Text() }

// WithTokens returns a Grapevine that takes tokens, with no limit on their publishing.
func (p Program) WithTokens() Program {
	secret := newSecret()
	p.browserProtocol = wire.GrapevineWS{Secret: secret}
	p.variables = func(string) []string { return []string{"GRAPEVINE_TOKEN_SECRET=" + secret} }
	return p.With("--token-publish-rate", "0")
}

// ForBrowsers is WithTokens for a Grapevine whose load goes to /ws.
func (p Program) ForBrowsers() Program {
	p = p.WithTokens()
	p.protocol, p.loadOnHTTP = p.browserProtocol, true
	return p
}

// BrowserTarget returns the way to /ws on a Grapevine WithTokens.
func (c *Cluster) BrowserTarget() load.Target {
	target := load.Target{Protocol: c.program.browserProtocol, PIDs: c.PIDs, TLS: c.TLS}
	for node := range c.nodes {
		target.Addrs = append(target.Addrs, c.HTTPAddr(node))
	}
	return target
}

// Centrifugo runs on its Redis engine, with one Redis for all nodes. It lets
// any user subscribe and publish, and reports its usage to nobody.
func Centrifugo(redis Program) Program {
	secret := newSecret()
	return Program{
		System: "Centrifugo", Path: "centrifugo", protocol: wire.Centrifugo{Secret: secret},
		broker: &redis, version: centrifugoVersion,
		arguments: func(nodes []ports, number int) []string {
			return []string{"--http_server.address", loopback, "--http_server.port", nodes[number].client, "--engine.type", "redis"}
		},
		variables: func(broker string) []string {
			return []string{
				"CENTRIFUGO_ENGINE_REDIS_ADDRESS=" + broker,
				"CENTRIFUGO_USAGE_STATS_DISABLED=true",
				"CENTRIFUGO_CLIENT_TOKEN_HMAC_SECRET_KEY=" + secret,
				"CENTRIFUGO_CHANNEL_WITHOUT_NAMESPACE_ALLOW_SUBSCRIBE_FOR_CLIENT=true",
				"CENTRIFUGO_CHANNEL_WITHOUT_NAMESPACE_ALLOW_PUBLISH_FOR_CLIENT=true",
				// A publisher's pong waits behind its window of publishes, which can take over the default 8 s.
				// The timeout must be shorter than the interval.
				"CENTRIFUGO_CLIENT_PING_INTERVAL=2m",
				"CENTRIFUGO_CLIENT_PONG_TIMEOUT=100s",
			}
		},
		// Its nodes have no links to each other, and listen once they have reached Redis.
		linked: func(context.Context, ports, int) error { return nil },
	}
}

// centrifugoVersion reads the program's file, since one from "go install" calls itself v0.0.0.
func centrifugoVersion(path string) (string, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading Centrifugo's version: %w", err)
	}
	version := fmt.Sprintf("Centrifugo %s (%s)", info.Main.Version, info.GoVersion)
	for _, setting := range info.Settings {
		words := strings.FieldsFunc(setting.Value, func(r rune) bool { return r == ' ' || r == '=' })
		if setting.Key == "-gcflags" && (slices.Contains(words, "-N") || slices.Contains(words, "-l")) {
			version += ", built without optimisation"
		}
	}
	return version, nil
}
