package web

import (
	"errors"
	"net/http"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// ErrClosed is the error of a client that the node has closed.
var ErrClosed = errors.New("the node closed the connection")

// statusOf blames the node for all but a refusal of the request itself.
func statusOf(err error) int {
	refusal, refused := errors.AsType[*browser.Error](err)
	switch {
	case !refused || refusal.Code == browser.Unavailable:
		return http.StatusServiceUnavailable
	case refusal.Passing:
		return http.StatusTooManyRequests
	case refusal.Code == browser.Unauthorized:
		return http.StatusUnauthorized
	case refusal.Code == browser.Forbidden:
		return http.StatusForbidden
	}
	return http.StatusBadRequest
}

func fail(w http.ResponseWriter, err error) {
	status := statusOf(err)
	switch {
	case errors.Is(err, errNoPassword):
		w.Header().Set("WWW-Authenticate", `Basic realm="Grapevine", charset="UTF-8"`)
	case status == http.StatusUnauthorized: // Basic would make a browser ask its user for a password
		w.Header().Set("WWW-Authenticate", `Bearer realm="Grapevine"`)
	case status == http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, err.Error(), status)
}
