package web

import (
	"net/http"
	"strings"
)

// guard lets through only requests with the password and, where one is needed,
// a client certificate. Their connections are not closed to make room for others.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.options.NeedClientCertificate && (r.TLS == nil || len(r.TLS.PeerCertificates) == 0) {
			http.Error(w, "a client certificate is required (tls-auth-clients)", http.StatusForbidden)
			return
		}
		if admitted, _ := s.node.Admits(password(r)); !admitted {
			w.Header().Set("WWW-Authenticate", `Basic realm="Grapevine", charset="UTF-8"`)
			http.Error(w, "the password is required: as Basic authentication with any user name, or as a Bearer token", http.StatusUnauthorized)
			return
		}
		slot := slotOf(r)
		slot.SetIdle(false)
		defer slot.SetIdle(true)
		next.ServeHTTP(w, r)
	})
}

func password(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}
