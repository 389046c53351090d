package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/sentinel"
)

const maxServiceBytes = 200

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// prepareSentinel checks the Sentinel settings, and reads their secret.
func (c *Config) prepareSentinel() (err error) {
	if c.SentinelPort != 0 && (c.SentinelService == "" || len(c.SentinelService) > maxServiceBytes ||
		strings.ContainsFunc(c.SentinelService, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })) {
		return fmt.Errorf("sentinel-service: %.60q must be one word of 1 to %d bytes", c.SentinelService, maxServiceBytes)
	}
	if host := c.SentinelAnnounceIP; host != "" {
		ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
		switch {
		case err == nil && !ip.IsUnspecified():
			c.SentinelAnnounceIP = ip.WithZone("").String()
		case err == nil:
			return fmt.Errorf("sentinel-announce-ip: no client can connect to %s; name the address at which they reach this node", host)
		case !hostName.MatchString(host):
			return fmt.Errorf("sentinel-announce-ip: %.60q is not an address or a host name; "+
				"ports go in sentinel-announce-port and sentinel-announce-client-port", host)
		}
	}
	c.SentinelRequirePass, err = secret.ReadPassword("sentinel-requirepass", c.SentinelRequirePass, c.SentinelRequirePassFile)
	if c.SentinelPort != 0 && (c.SentinelPort == c.Port || c.SentinelPort == c.TLSPort || c.SentinelPort == c.HTTPPort || c.SentinelPort == c.GossipPort) {
		err = errors.Join(err, fmt.Errorf("sentinel-port: %d is one of the node's other ports; give it its own, such as 26379", c.SentinelPort))
	}
	return err
}

// sentinelParts is a node's share in naming a master. Every node can be named, with a Sentinel port or without.
type sentinelParts struct {
	watcher *sentinel.Watcher
	server  *sentinel.Server // nil without a port
}

// open comes before the keys are loaded, so that a client which asks during a long load is told to ask elsewhere.
func (s *sentinelParts) open(ctx context.Context, n *Node, c *Config) (err error) {
	options := sentinel.WatcherOptions{
		Mesh: n.mesh, Service: c.SentinelService, TLS: c.TLSPort != 0, Logger: n.log.all,
		Self: sentinel.Announcement{Host: c.SentinelAnnounceIP, ClientPort: cmp.Or(c.SentinelAnnounceClientPort, c.TLSPort, c.Port)},
	}
	if c.TLSPort != 0 && c.SentinelAnnounceClientPort == 0 {
		options.Self.PlainPort = c.Port
	}
	if ip := n.addresses.Main(); options.Self.Host == "" && ip != n.meshIP && !ip.IsUnspecified() {
		options.Self.Host = ip.String() // the mesh has a network of its own
	}
	if c.SentinelPort != 0 {
		options.Self.SentinelPort = cmp.Or(c.SentinelAnnouncePort, c.SentinelPort)
	}
	if len(c.SharedKeys) > 0 {
		options.Leader = func() string { return n.shared.Leader() } // which is opened later
	}
	if s.watcher, err = sentinel.NewWatcher(options); err != nil || c.SentinelPort == 0 {
		return err
	}
	listener, err := n.addresses.TCP(ctx, c.SentinelPort, net.ListenConfig{})
	if err != nil {
		return fmt.Errorf("sentinel-port: %w", err)
	}
	s.server = sentinel.Serve(listener, s.watcher, sentinel.ServerOptions{
		TLS: n.clientTLS, Password: c.SentinelRequirePass, Slots: n.settings.slots,
		Boot: strconv.FormatUint(n.mesh.Boot(), 16), Version: engine.RedisVersion, DownAfter: c.LinkTimeout, Logger: n.log.sampled,
	})
	return nil
}

// start is the last step before the node serves clients.
func (s *sentinelParts) start(ctx context.Context, n *Node, c *Config) {
	// A restarted node that the others join knows none of them until they find it, and would name itself. With
	// history it has waited for them already, with shared keys it waits for a leader, and no peer can be looking
	// for a port that was picked just now.
	if s.server != nil && n.history == nil && n.shared == nil && c.GossipPort != 0 {
		n.mesh.AwaitJoiners(ctx)
	}
	s.watcher.Start()
}

func (s *sentinelParts) close() {
	if s.watcher != nil {
		s.watcher.Close()
	}
	if s.server != nil {
		s.server.Close()
	}
}
