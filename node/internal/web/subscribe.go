package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"time"
)

const (
	keepAliveInterval = 15 * time.Second
	// placeInterval is how often a quiet stream renews its id, so that a reconnect
	// does not start among other channels' messages that have since been evicted.
	placeInterval = 2 * time.Second
)

// subscribe serves GET /subscribe?channel=NAME&pattern=PATTERN.
func (s *Server) subscribe(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	asked := Subscription{Channels: query["channel"], Patterns: query["pattern"]}
	if err != nil || len(asked.Channels)+len(asked.Patterns) == 0 {
		http.Error(w, "name channels or patterns, percent-encoded: /subscribe?channel=NAME&pattern=PATTERN", http.StatusBadRequest)
		return
	}
	stream := newEventStream(w)
	if err = ErrUnavailable; s.node.Ready() {
		err = s.stream(stream, r, asked, cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("cursor")))
	}
	_, refused := errors.AsType[Refusal](err)
	if _, forbidden := errors.AsType[Forbidden](err); refused || forbidden {
		fail(w, err)
		return
	}
	// An EventSource gives up for good on any status but 200, and retries a stream that ends.
	if err != nil {
		stream.comment(" " + err.Error())
	}
	stream.end()
}

// stream returns an error only if it has sent nothing.
func (s *Server) stream(stream *eventStream, r *http.Request, asked Subscription, cursor string) error {
	kept, err := callerOf(r).OpenHistory(asked, cursor)
	switch {
	case err != nil:
		return err
	case kept == nil:
		return s.streamLive(stream, r, asked)
	}
	defer kept.Close()
	// The first read does not wait, so that the browser has a place at once.
	for wait := time.Duration(0); ; wait = placeInterval {
		page, ok := kept.Next(r.Context(), wait)
		if !ok {
			return nil
		}
		for message, cursor := range page.Steps() {
			stream.id(cursor.String())
			if stream.message(Message{Channel: []byte(message.Channel), Payload: message.Payload}) != nil {
				return nil
			}
		}
		if id := page.Next.String(); page.Gap {
			stream.id(id)
			stream.gap()
		} else if len(page.Messages) == 0 {
			stream.id(id)
			stream.place()
		}
		if stream.flush() != nil {
			return nil
		}
	}
}

// streamLive subscribes as any client does. The response starts only once that
// is confirmed, so the browser's "open" means what a confirmation does.
func (s *Server) streamLive(stream *eventStream, r *http.Request, asked Subscription) error {
	client, err := callerOf(r).Connect(stream.interrupt)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Subscribe(r.Context(), asked); err != nil {
		return err
	}
	send := stream.message
	for stream.flush() == nil && client.Receive(r.Context(), keepAliveInterval, send) == nil {
		if stream.quietFor() >= keepAliveInterval {
			stream.comment("") // so that proxies keep the connection, and a dead one is noticed
		}
	}
	return nil
}
