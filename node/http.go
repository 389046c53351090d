package node

import (
	"crypto/tls"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
	"github.com/grapevine-pubsub/grapevine/node/internal/webhost"
	"github.com/grapevine-pubsub/grapevine/node/internal/websocket"
)

// webParts is what serves the HTTP port and the public one. It is fixed by serveHTTP.
type webParts struct {
	gateway *browser.Gateway
	sockets *websocket.Server
	servers []*web.Server
}

func (n *Node) serveHTTP(c *Config) {
	w := &n.web
	w.gateway = browser.New(browser.Options{
		Engine: n.engine, Sessions: n.sessions,
		MaxSubscriptions: c.TokenMaxSubscriptions, MaxConnections: c.TokenMaxConnections, PublishRate: c.TokenPublishRate,
	})
	w.sockets = websocket.NewServer(websocket.Options{
		Gateway: w.gateway, Tokens: n.tokens, MaxMessage: int(c.TokenMaxFrame), PingInterval: c.WSPingInterval, Running: n.running,
		Loops: n.loops,
	})
	hostOptions := webhost.Options{Engine: n.engine, Sessions: n.sessions, Gateway: w.gateway, Ready: n.ready.Load, Addr: n.addr}
	options := web.Options{
		Tokens: n.tokens, MaxTokenMessage: int64(c.TokenMaxFrame), WebSockets: w.sockets,
		Profiling: c.Pprof, AllowedOrigins: c.HTTPAllowOrigin, Slots: n.settings.slots, Logger: n.log.sampled,
	}
	if n.certificates != nil {
		hostOptions.CertificateExpiry, options.TLS = n.certificates.Expiry, n.certificates.Config(tls.NoClientCert)
	}
	host, public := webhost.New(hostOptions), options
	if n.certificates != nil && c.TLSAuthClients != "no" {
		// Health checks come without a certificate, so the handlers enforce it.
		options.TLS, options.NeedClientCertificate = n.certificates.ConfigTrustingItself(), c.TLSAuthClients == "yes"
	}
	w.servers = append(w.servers, web.Serve(n.http, host, options))
	if public.Public = true; n.public != nil {
		w.servers = append(w.servers, web.Serve(n.public, host, public))
	}
}

// close gives browsers as long as other subscribers to take what they are owed, and
// answers health checks meanwhile. The engine must admit no more clients.
func (w *webParts) close() {
	w.gateway.Wait()
	for _, server := range w.servers {
		server.Close()
	}
	w.sockets.Wait()
}
