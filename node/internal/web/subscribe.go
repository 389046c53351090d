package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

const (
	keepAliveInterval = 15 * time.Second
	// placeInterval is how often a quiet stream renews its id, so that a reconnect has little to look through.
	placeInterval = 2 * time.Second
)

// subscribe serves GET /subscribe?channel=NAME&pattern=PATTERN.
func (s *Server) subscribe(w http.ResponseWriter, r *http.Request) {
	stream := newEventStream(w)
	asked, err := parseSubscription(r)
	if err == nil && !s.node.Ready() {
		err = browser.ErrNotReady
	} else if err == nil {
		err = serveStream(stream, r, asked)
	}
	if err != nil && statusOf(err) != http.StatusServiceUnavailable {
		fail(w, err)
		return
	}
	// An EventSource gives up for good on any status but 200, and retries a stream that ends.
	if err != nil {
		stream.add(browser.StreamOpening)
		stream.comment(" " + err.Error())
	}
	stream.end()
}

func parseSubscription(r *http.Request) (asked browser.Request, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	asked = browser.Request{
		Op: browser.Subscribe, Channels: query["channel"], Patterns: query["pattern"],
		Cursor: cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("cursor")),
	}
	if err != nil || len(asked.Channels)+len(asked.Patterns) == 0 {
		return asked, browser.Refuse(browser.BadRequest, "name channels or patterns, percent-encoded: /subscribe?channel=NAME&pattern=PATTERN")
	}
	last, err := strconv.ParseInt(cmp.Or(query.Get("last"), "0"), 10, 32)
	if err != nil {
		return asked, browser.Refuse(browser.BadRequest, "last is a number of messages")
	}
	asked.Last = int(last)
	asked.Presence, err = flag(query, "presence")
	return asked, err
}

// serveStream returns an error only if it has sent nothing. The response starts once the
// subscription is confirmed, so the browser's "open" means what a confirmation does.
func serveStream(stream *eventStream, r *http.Request, asked browser.Request) error {
	client, err := callerOf(r).Connect(browser.EventStream, stream.interrupt)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Do(r.Context(), asked); err != nil {
		return err
	}
	for wait := placeInterval; client.Receive(r.Context(), wait, stream) == nil && stream.flush() == nil; {
		if stream.quietFor() >= wait && !client.RenewPlace() {
			if wait == keepAliveInterval {
				stream.comment("") // so that proxies keep the connection, and a dead one is noticed
				_ = stream.flush() // the next one fails too
			}
			wait = keepAliveInterval
		}
	}
	return nil
}
