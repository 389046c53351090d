package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/certs"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
	"github.com/grapevine-pubsub/grapevine/node/internal/webhost"
)

// ClientAuth is the setting tls-auth-clients: yes, optional or no.
type ClientAuth string

// UnmarshalText reads a value in any letter case.
func (a *ClientAuth) UnmarshalText(text []byte) error {
	return setting.OneOf(a, text, "no", "yes", "optional")
}

// ports is where a node listens, apart from the mesh. It is fixed by Start.
type ports struct {
	plain, secure, http net.Listener // nil where not open
	addr, httpAddr      netip.AddrPort
	certificates        *certs.Source // nil without TLS
	clientTLS           *tls.Config
}

// listen opens the ports, and puts the numbers of those that the system picked
// in the settings.
func (p *ports) listen(ctx context.Context, c *Config, logger *zap.Logger) error {
	resolved, err := net.ResolveIPAddr("ip", strings.Trim(cmp.Or(c.Bind, "127.0.0.1"), "[]"))
	if err != nil {
		return fmt.Errorf("bind takes one address of this machine: %w", err)
	}
	ip := (&net.TCPAddr{IP: resolved.IP, Zone: resolved.Zone}).AddrPort().Addr().Unmap()
	if !ip.IsLoopback() {
		if err := c.checkProtection(); err != nil {
			return err
		}
	}
	if err := p.loadTLS(c, logger); err != nil {
		return err
	}

	open := func(name string, port *int, options net.ListenConfig) (listener net.Listener) {
		if err != nil {
			return nil
		}
		if listener, err = options.Listen(ctx, "tcp", netip.AddrPortFrom(ip, uint16(*port)).String()); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			return nil
		}
		*port = listener.Addr().(*net.TCPAddr).Port
		return listener
	}
	forClients := net.ListenConfig{KeepAlive: -1} // set for each client, since it can change
	// As in Redis, port 0 beside a TLS port means that there is no plain one.
	if c.Port != 0 || c.TLSPort == 0 {
		p.plain = open("port", &c.Port, forClients)
	}
	if c.TLSPort != 0 {
		p.secure = open("tls-port", &c.TLSPort, forClients)
	}
	p.http = open("http-port", &c.HTTPPort, net.ListenConfig{})
	p.addr, p.httpAddr = netip.AddrPortFrom(ip, uint16(cmp.Or(c.Port, c.TLSPort))), netip.AddrPortFrom(ip, uint16(c.HTTPPort))
	return err
}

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

func (n *Node) serveHTTP(c *Config) {
	listener := n.http
	if n.certificates != nil {
		// Health checks come without a certificate, so the handlers enforce it.
		secure := n.certificates.Config(tls.NoClientCert)
		if c.TLSAuthClients != "no" {
			secure = n.certificates.ConfigTrustingItself()
		}
		listener = tls.NewListener(listener, secure)
	}
	host := webhost.Options{Engine: n.engine, Sessions: n.sessions, Ready: n.ready.Load, Stopping: n.running.Done(), Addr: n.addr}
	if n.certificates != nil {
		host.CertificateExpiry = n.certificates.Expiry
	}
	n.web = web.Serve(listener, webhost.New(host), web.Options{
		NeedClientCertificate: n.certificates != nil && c.TLSAuthClients == "yes",
		Profiling:             c.Pprof, AllowedOrigins: c.HTTPAllowOrigin, Slots: n.settings.slots, Logger: n.log.sampled,
	})
}

func (p *ports) closeClientPorts() {
	for _, listener := range []net.Listener{p.plain, p.secure} {
		if listener != nil {
			listener.Close()
		}
	}
}
