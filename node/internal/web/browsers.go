package web

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

//go:embed client/grapevine.js
var clientScript []byte

// serveClientScript needs no login, and any site may import it: it is the same for everybody.
func serveClientScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "max-age=300")
	_, _ = w.Write(clientScript)
}

// upgrade serves GET /ws. A request without a token may bring one in its first frame.
func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) {
	var identity *browser.Identity
	if caller, err := s.withTokenOrPassword(r); err == nil {
		identity = new(caller.Identity())
	} else if !errors.Is(err, errNoToken) {
		fail(w, err)
		return
	}
	conn := acceptedOf(r)
	s.options.WebSockets.Upgrade(w, r, conn.stream, conn.slot, identity)
}

// members serves GET /presence?channel=NAME.
func members(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	channel := query.Get("channel")
	if err != nil || len(query["channel"]) != 1 || !utf8.ValidString(channel) {
		http.Error(w, "name one channel, as percent-encoded UTF-8: /presence?channel=NAME", http.StatusBadRequest)
		return
	}
	onlyCount, err := flag(query, "count")
	if err != nil {
		fail(w, err)
		return
	}
	// It is a client, so that the limits on those bound how many unread answers a caller can have.
	client, err := callerOf(r).Connect(browser.OneShot, func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Now()) })
	if err != nil {
		fail(w, err)
		return
	}
	defer client.Close()
	members, err := callerOf(r).Members(channel)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"channel":%s,"count":%d`, jsonpush.AppendString(nil, channel), members.Len())
	if !onlyCount { // a failed write ends the connection
		_, _ = io.WriteString(w, `,"members":`)
		_ = members.WriteJSON(w)
	}
	_, _ = io.WriteString(w, "}\n")
}

// flag reads a parameter that is off unless it is given.
func flag(query url.Values, name string) (bool, error) {
	if !query.Has(name) {
		return false, nil
	}
	on, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, browser.Refuse(browser.BadRequest, "%s is 1 or 0", name)
	}
	return on, nil
}
