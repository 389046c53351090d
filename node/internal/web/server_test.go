package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// probedNode has only the methods that never wait. A call of any other panics.
type probedNode struct {
	Node
	ready, stuck bool
}

func (n probedNode) Ready() bool { return n.ready }
func (n probedNode) Stuck() bool { return n.stuck }

func TestHealthChecksFollowTheNode(t *testing.T) {
	const ok, unavailable = http.StatusOK, http.StatusServiceUnavailable
	for node, statuses := range map[probedNode]map[string]int{
		{ready: true}:              {"/healthz": ok, "/readyz": ok},
		{}:                         {"/healthz": ok, "/readyz": unavailable},
		{ready: true, stuck: true}: {"/healthz": unavailable, "/readyz": unavailable},
		{stuck: true}:              {"/healthz": unavailable, "/readyz": unavailable},
	} {
		for path, want := range statuses {
			response := httptest.NewRecorder()
			(&Server{node: node}).routes().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
			if response.Code != want {
				t.Errorf("%s of %+v: got %d, want %d", path, node, response.Code, want)
			}
		}
	}
}
