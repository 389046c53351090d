package web

import (
	"encoding/json"
	"net/http"
)

// status serves GET /status.json.
func (s *Server) status(w http.ResponseWriter, _ *http.Request) {
	details := s.node.Details() // first, since it may take a while
	status := map[string]any{"channels": details.Channels, "slowest": details.Slowest, "events": details.Events}
	for name, figure := range s.node.Figures().Status() {
		status[name] = figure
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // it fails only if the client has gone
}
