package web

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// forBrowsers refuses the pages of other sites unless they are allowed, and
// tells the browser about those that are. It comes before the password, which
// a preflight request does not carry.
func (s *Server) forBrowsers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, header := r.Header.Get("Origin"), w.Header()
		header.Set("Vary", "Origin")
		switch {
		case slices.Contains(s.options.AllowedOrigins, strings.ToLower(origin)):
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
		case slices.Contains(s.options.AllowedOrigins, "*"):
			header.Set("Access-Control-Allow-Origin", "*")
			// A browser adds a Basic password that it remembers to any site's requests.
			if _, _, basic := r.BasicAuth(); basic && isForeign(r) {
				r.Header.Del("Authorization")
			}
		case isForeign(r):
			http.Error(w, fmt.Sprintf("pages from the origin %.200q are not allowed; list it in --http-allow-origin", origin), http.StatusForbidden)
			return
		case s.options.Tokens == nil && s.refusesHost(w, r):
			return
		}
		if r.Method == http.MethodOptions {
			header.Set("Access-Control-Allow-Methods", "GET, POST")
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
			header.Set("Access-Control-Max-Age", "600")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isForeign reports whether a page of another origin made the request.
func isForeign(r *http.Request) bool {
	// The browser's own verdict holds behind a proxy that rewrites Host.
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(hostOf(origin), r.Host)
}

// onKnownHosts is for what a rebound page must not read either. The metrics are
// not behind it, since they are scraped by name.
func (s *Server) onKnownHosts(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.refusesHost(w, r) {
			next(w, r)
		}
	})
}

func (s *Server) refusesHost(w http.ResponseWriter, r *http.Request) bool {
	rebound := s.mayBeRebound(r)
	if rebound {
		http.Error(w, fmt.Sprintf("without a password, the host name %.200q must be listed in --http-allow-origin", r.Host), http.StatusForbidden)
	}
	return rebound
}

// mayBeRebound guards a node without a password from a site that points its own
// DNS name at the node, and so passes for the same origin. Addresses and names
// that cannot be registered are safe from that.
func (s *Server) mayBeRebound(r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") || strings.HasSuffix(name, ".localhost") {
		return false
	}
	return !s.node.NeedsLogin() && !slices.ContainsFunc(s.options.AllowedOrigins, func(origin string) bool { return strings.EqualFold(hostOf(origin), r.Host) })
}

func hostOf(origin string) string {
	_, host, _ := strings.Cut(origin, "://")
	return host
}

// ParseOrigin returns an origin as browsers spell it, or "*".
func ParseOrigin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(text), "/"))
	if err != nil || u.Scheme == "" || u.Host == "" || u.String() != u.Scheme+"://"+u.Host || strings.Contains(u.Host, "*") {
		return "", fmt.Errorf("%q is not * or an origin such as https://app.example.com", text)
	}
	if defaultPort, has := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]; has {
		u.Host = strings.TrimSuffix(u.Host, defaultPort)
	}
	return u.String(), nil
}
