// Package web is a node's HTTP port: health checks, metrics, the status page,
// and pub/sub for browsers.
package web

import (
	"context"
	"crypto/tls"
	"embed"
	"io"
	"io/fs"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
	"github.com/grapevine-pubsub/grapevine/node/internal/websocket"
)

const (
	// headerTimeout bounds the TLS handshake, and then the wait for a request's headers.
	headerTimeout = 3 * time.Second
	idleTimeout   = 2 * time.Minute
	// ioTimeout bounds reading a body, and each write of a response.
	ioTimeout      = time.Minute
	maxHeaderBytes = 64 << 10
	// closeGrace is how long responses under way may take once the server closes.
	closeGrace = 500 * time.Millisecond
)

//go:embed page
var page embed.FS

// Options are the settings of a Server.
type Options struct {
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Public leaves out the routes that a token does not open, apart from the health checks, and takes no password.
	Public bool
	// Tokens is nil on a node without a token key.
	Tokens *token.Verifier
	// MaxTokenMessage is the largest body that a token's holder may publish.
	MaxTokenMessage int64
	WebSockets      *websocket.Server
	// NeedClientCertificate refuses a password unless TLS has verified a client certificate.
	NeedClientCertificate bool
	Profiling             bool
	// AllowedOrigins are results of ParseOrigin.
	AllowedOrigins []string
	Slots          *slots.Pool
	Logger         *zap.Logger
}

// Server serves HTTP until Close.
type Server struct {
	node     Node
	options  Options
	listener *slotListener
	http     *http.Server
	running  sync.WaitGroup // the accept loop
}

// Serve starts a server on a listener, which it then owns.
func Serve(listener net.Listener, node Node, options Options) *Server {
	s := &Server{node: node, options: options, listener: &slotListener{Listener: listener, pool: options.Slots, tls: options.TLS}}
	errorLog, _ := zap.NewStdLogAt(options.Logger, zap.DebugLevel) // the level is valid
	s.http = &http.Server{
		Handler: s.routes(), ErrorLog: errorLog, MaxHeaderBytes: maxHeaderBytes,
		ConnState: s.listener.track, ConnContext: s.listener.withAccepted,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: ioTimeout, WriteTimeout: ioTimeout, IdleTimeout: idleTimeout,
	}
	s.running.Go(func() { _ = s.http.Serve(s.listener) }) // it ends with Close
	return s
}

// Close stops the server and waits for its connections, other than WebSockets.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // the listener is closed already
	}
	s.running.Wait()
	s.listener.open.Wait()
}

func (s *Server) routes() http.Handler {
	private := http.NewServeMux()
	files, _ := fs.Sub(page, "page") // the folder is embedded
	private.Handle("GET /", http.FileServerFS(files))
	private.Handle("GET /status.json", needing("mesh|top", s.whenReady(s.onKnownHosts(s.status))))
	private.Handle("GET /top.json", needing("mesh|top", s.whenReady(s.onKnownHosts(s.top))))
	private.Handle("GET /metrics", needing("info", s.whenReady(metricsHandler(s.node))))
	if s.options.Profiling {
		private.Handle("GET /debug/pprof/{name...}", needing("config|get", s.onKnownHosts(profiles)))
	}

	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	all := http.NewServeMux()
	all.Handle("GET /healthz", s.unlessStuck(ok))
	all.Handle("GET /readyz", s.unlessStuck(s.whenReady(ok)))
	all.Handle("GET /startupz", s.unlessStuck(s.whenReady(s.whenCaughtUp(ok))))
	all.HandleFunc("GET /grapevine.js", serveClientScript)
	all.Handle("/ws", s.forBrowsers(s.whenReady(only(http.MethodGet, s.upgrade))))
	all.Handle("/subscribe", s.forBrowsers(guard(s.withTokenOrPassword, only(http.MethodGet, s.subscribe))))
	all.Handle("/publish", s.forBrowsers(guard(s.withTokenOrPassword, s.whenReady(only(http.MethodPost, s.publish)))))
	all.Handle("/presence", s.forBrowsers(guard(s.withTokenOrPassword, s.whenReady(only(http.MethodGet, members)))))
	if !s.options.Public {
		all.Handle("/", guard(s.withPassword, private))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		all.ServeHTTP(w, r)
	})
}

func only(method string, next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method {
			next(w, r)
		} else {
			w.Header().Set("Allow", method)
			http.Error(w, "this path takes "+method, http.StatusMethodNotAllowed)
		}
	})
}

func (s *Server) whenReady(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.node.Ready() {
			next.ServeHTTP(w, r)
		} else {
			http.Error(w, browser.ErrNotReady.Error(), http.StatusServiceUnavailable)
		}
	})
}

func (s *Server) whenCaughtUp(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.node.CatchingUp() {
			http.Error(w, "this voter has not caught up with the leader", http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) unlessStuck(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.node.Stuck() {
			http.Error(w, "the node has stopped making progress, and needs a restart", http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
