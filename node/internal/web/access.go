package web

import (
	"context"
	"net/http"
	"strings"
)

type callerKey struct{}

// callerOf returns the caller of a request that has passed guard.
func callerOf(r *http.Request) Caller { return r.Context().Value(callerKey{}).(Caller) }

// guard lets through only requests that log in and have, where one is needed,
// a client certificate. Their connections are not closed to make room for others.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.options.NeedClientCertificate && (r.TLS == nil || len(r.TLS.PeerCertificates) == 0) {
			http.Error(w, "a client certificate is required (tls-auth-clients)", http.StatusForbidden)
			return
		}
		caller := s.node.LogIn(credentials(r), r.RemoteAddr)
		if caller == nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="Grapevine", charset="UTF-8"`)
			http.Error(w, "the password is required: a user's as Basic authentication, or the default user's as a Bearer token", http.StatusUnauthorized)
			return
		}
		slot := slotOf(r)
		slot.SetIdle(false)
		defer slot.SetIdle(true)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

func credentials(r *http.Request) Credentials {
	if user, password, ok := r.BasicAuth(); ok {
		return Credentials{user, password}
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return Credentials{Password: token}
	}
	return Credentials{}
}

// needing lets through only users who may run a command that tells as much as the route.
func needing(command string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := callerOf(r).May(command); err != nil {
			fail(w, err)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}
