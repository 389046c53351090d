package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

type callerKey struct{}

// callerOf returns the caller of a request that has passed guard.
func callerOf(r *http.Request) Caller { return r.Context().Value(callerKey{}).(Caller) }

// login finds out who makes a request.
type login func(*http.Request) (Caller, error)

// guard lets through only requests that log in. Their connections are not closed to make room for others.
func guard(logIn login, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := logIn(r)
		if err != nil {
			fail(w, err)
			return
		}
		slot := acceptedOf(r).slot
		slot.SetIdle(false)
		defer slot.SetIdle(true)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

var (
	errNoCertificate = browser.Refuse(browser.Forbidden, "a client certificate is required (tls-auth-clients)")
	errNoPassword    = browser.Refuse(browser.Unauthorized, "the password is required: a user's as Basic authentication, or the default user's as a Bearer token")
	errNoToken       = browser.Refuse(browser.Unauthorized, "a token is required, as ?token= or Authorization: Bearer")
)

// withPassword needs a user's password and, where one is needed, a client certificate.
func (s *Server) withPassword(r *http.Request) (Caller, error) {
	if s.options.NeedClientCertificate && (r.TLS == nil || len(r.TLS.PeerCertificates) == 0) {
		return nil, errNoCertificate
	}
	if caller := s.node.LogIn(credentials(r), r.RemoteAddr); caller != nil {
		return caller, nil
	}
	return nil, errNoPassword
}

// withTokenOrPassword is for the routes that a token opens. Once a node takes tokens, a user who needs no
// password does not get in there, or anybody could do without one.
func (s *Server) withTokenOrPassword(r *http.Request) (Caller, error) {
	if s.options.Tokens == nil {
		return s.withPassword(r)
	}
	text, bearer := r.URL.Query().Get("token"), bearerOf(r)
	if text == "" && !s.options.Public && !token.LooksLikeOne(bearer) && r.Header.Get("Authorization") != "" {
		if caller, err := s.withPassword(r); err == nil && caller.GavePassword() {
			return caller, nil
		}
	}
	if text == "" {
		text = bearer
	}
	if text == "" {
		return nil, errNoToken
	}
	grant, err := s.options.Tokens.Verify(text)
	if err != nil {
		return nil, browser.Refuse(browser.Unauthorized, "%v", err)
	}
	return s.node.Admit(grant, r.RemoteAddr), nil
}

func credentials(r *http.Request) Credentials {
	if user, password, ok := r.BasicAuth(); ok {
		return Credentials{user, password}
	}
	return Credentials{Password: bearerOf(r)}
}

func bearerOf(r *http.Request) string {
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return value
	}
	return ""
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
