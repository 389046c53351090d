package web

import (
	"encoding/json"
	"net/http"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

// status serves GET /status.json.
func (s *Server) status(w http.ResponseWriter, _ *http.Request) {
	details := s.node.Details() // first, since it may take a while
	status := map[string]any{"channels": details.Channels, "slowest": details.Slowest, "events": details.Events, "warnings": append([]string{}, details.Warnings...)}
	for name, figure := range s.node.Figures().Status() {
		status[name] = figure
	}
	writeJSON(w, status)
}

// top serves GET /top.json?by=ORDER&count=ROWS.
func (s *Server) top(w http.ResponseWriter, r *http.Request) {
	query := top.DefaultQuery
	for option, values := range r.URL.Query() {
		if err := query.Set(option, values[0]); err != nil {
			fail(w, browser.Refuse(browser.BadRequest, "%v", err))
			return
		}
	}
	report, err := s.node.Top(r.Context(), query)
	if err != nil {
		fail(w, err)
		return
	}
	writeJSON(w, report)
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}
