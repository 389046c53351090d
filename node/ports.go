package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/bindlist"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/certs"
	"github.com/grapevine-pubsub/grapevine/node/internal/listen"
)

// ClientAuth is the setting tls-auth-clients: yes, optional or no.
type ClientAuth string

// UnmarshalText reads a value in any letter case.
func (a *ClientAuth) UnmarshalText(text []byte) error {
	return setting.OneOf(a, text, "no", "yes", "optional")
}

// ports is where a node listens, apart from the mesh. It is fixed by Start.
type ports struct {
	plain, secure, http, public net.Listener     // nil where not open; plain includes the Unix socket
	addresses                   listen.Addresses // of every port but the mesh's
	meshIP                      netip.Addr
	loopback                    bool // nothing listens beyond it
	addr, httpAddr              netip.AddrPort
	certificates                *certs.Source // nil without TLS
	clientTLS                   *tls.Config
}

// listen opens the ports, and puts the numbers of those that the system picked
// in the settings.
func (p *ports) listen(ctx context.Context, c *Config, logger *zap.Logger) error {
	err := p.plan(c, logger)
	if err != nil {
		return err
	}
	open := func(name string, port *int, options net.ListenConfig) (listener net.Listener) {
		if err != nil {
			return nil
		}
		if listener, err = p.addresses.TCP(ctx, *port, options); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			return nil
		}
		*port = listener.Addr().(*net.TCPAddr).Port
		return listener
	}
	forClients := net.ListenConfig{KeepAlive: -1} // set for each client, since it can change
	// As in Redis, port 0 beside another way in means that there is no plain port.
	if c.Port != 0 || c.TLSPort == 0 && c.UnixSocket == "" {
		p.plain = open("port", &c.Port, forClients)
	}
	if c.TLSPort != 0 {
		p.secure = open("tls-port", &c.TLSPort, forClients)
	}
	p.http = open("http-port", &c.HTTPPort, net.ListenConfig{})
	if c.PublicPort != 0 {
		p.public = open("public-port", &c.PublicPort, net.ListenConfig{})
	}
	if err == nil && c.UnixSocket != "" {
		var local net.Listener
		if local, err = listen.Unix(ctx, c.UnixSocket, c.UnixSocketPerm.mode); err != nil {
			return fmt.Errorf("unixsocket: %w", err)
		}
		p.plain = listen.Merge(p.plain, local)
	}
	ip := p.addresses.Main()
	p.addr, p.httpAddr = netip.AddrPortFrom(ip, uint16(cmp.Or(c.Port, c.TLSPort))), netip.AddrPortFrom(ip, uint16(c.HTTPPort))
	return err
}

// plan works out where to listen, and checks all that needs no port.
func (p *ports) plan(c *Config, logger *zap.Logger) error {
	listed, err := bindlist.Resolve(c.Bind)
	if err != nil {
		return fmt.Errorf("bind: %w", err)
	}
	var mesh []bindlist.Address
	if c.GossipBind != "" {
		if mesh, err = bindlist.Resolve(c.GossipBind); err != nil {
			return fmt.Errorf("gossip-bind: %w", err)
		} else if len(mesh) > 1 {
			return errors.New("gossip-bind: the mesh listens on one address")
		}
	}
	p.loopback = !slices.ContainsFunc(slices.Concat(listed, mesh), func(a bindlist.Address) bool { return !a.IP.IsLoopback() })
	if !p.loopback {
		if err := c.checkProtection(); err != nil {
			return err
		}
	}
	var skipped []string
	if p.addresses, skipped, err = listen.Available(listed); err != nil {
		return fmt.Errorf("bind: %w", err)
	}
	if len(skipped) > 0 {
		logger.Info("not listening on optional addresses that this machine lacks", zap.Strings("addresses", skipped))
	}
	if p.meshIP = p.addresses.Main(); mesh != nil {
		if _, _, err := listen.Available(mesh); err != nil {
			return fmt.Errorf("gossip-bind: %w", err)
		}
		p.meshIP = mesh[0].IP
	}
	if c.UnixSocket != "" {
		if err := listen.CheckUnix(c.UnixSocket); err != nil {
			return fmt.Errorf("unixsocket: %w", err)
		}
	}
	return cmp.Or(checkPortNumbers(c), p.loadTLS(c, logger))
}

func checkPortNumbers(c *Config) error {
	names := []string{"port", "tls-port", "http-port", "gossip-port", "sentinel-port", "public-port"}
	numbers := []int{c.Port, c.TLSPort, c.HTTPPort, c.GossipPort, c.SentinelPort, c.PublicPort}
	for i, number := range numbers {
		if first := slices.Index(numbers, number); number != 0 && first < i {
			return fmt.Errorf("%s: %d is the %s too; each needs its own", names[i], number, names[first])
		}
	}
	if c.SentinelPort != 0 && c.UnixSocket != "" && c.Port == 0 && c.TLSPort == 0 {
		return errors.New("sentinel-port: its clients connect over TCP, and port 0 beside unixsocket turns that off")
	}
	return nil
}

// clientAddr is the port for Redis clients or, without one, the Unix socket.
func (p *ports) clientAddr() string {
	if p.addr.Port() == 0 {
		return p.plain.Addr().String()
	}
	return p.addr.String()
}

// namingPort tells the nodes of one machine apart.
func (p *ports) namingPort() uint16 { return cmp.Or(p.addr.Port(), p.httpAddr.Port()) }

func (p *ports) loadTLS(c *Config, logger *zap.Logger) (err error) {
	files := certs.Files{Cert: c.TLSCertFile, Key: c.TLSKeyFile, CA: c.TLSCACertFile}
	switch {
	case c.TLSPort == 0 && files == certs.Files{}:
		return nil
	case c.TLSPort == 0:
		return errors.New("the TLS files have no effect without tls-port")
	case files.Cert == "" || files.Key == "":
		return errors.New("tls-port needs tls-cert-file and tls-key-file")
	case files.CA == "" && c.TLSAuthClients != "no":
		return errors.New("tls-auth-clients needs tls-ca-cert-file to check clients against; to accept any client, pass --tls-auth-clients no")
	}
	if p.certificates, err = certs.Open(files, logger); err == nil {
		p.clientTLS = p.certificates.Config(map[ClientAuth]tls.ClientAuthType{
			"yes": tls.RequireAndVerifyClientCert, "optional": tls.VerifyClientCertIfGiven, "no": tls.NoClientCert,
		}[c.TLSAuthClients])
	}
	return err
}

func (p *ports) closeClientPorts() { closeAll(p.plain, p.secure) }

func closeAll(listeners ...net.Listener) {
	for _, listener := range listeners {
		if listener != nil {
			listener.Close()
		}
	}
}
