package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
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
	if _, refused := errors.AsType[Refusal](err); refused {
		fail(w, err)
	} else if err != nil {
		// An EventSource gives up for good on any status but 200, and retries a stream that ends.
		stream.pending.WriteString(": " + err.Error() + "\n\n")
		_ = stream.flush()
	}
}

// stream returns an error only if it has sent nothing.
func (s *Server) stream(stream *eventStream, r *http.Request, asked Subscription, cursor string) error {
	follower, err := s.node.Follow(asked, cursor)
	switch {
	case err != nil:
		return err
	case follower == nil:
		return s.streamLive(stream, r, asked)
	}
	defer follower.Close()
	// The first read does not wait, so that the browser has a place at once.
	for wait := time.Duration(0); ; wait = placeInterval {
		page, ok := follower.Next(r.Context(), wait)
		if !ok {
			return nil
		}
		for message, cursor := range page.Steps() {
			stream.id(cursor.String())
			stream.message(nil, []byte(message.Channel), message.Payload)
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
	client, err := s.connect(r)
	if err != nil {
		return err
	}
	defer client.close()
	defer context.AfterFunc(r.Context(), func() { client.conn.Close() })()
	var commands []byte
	if len(asked.Channels) > 0 {
		commands = appendCommand(commands, "SUBSCRIBE", asked.Channels...)
	}
	if len(asked.Patterns) > 0 {
		commands = appendCommand(commands, "PSUBSCRIBE", asked.Patterns...)
	}
	_, _ = client.conn.Write(commands) // next reports a failure
	for unconfirmed := len(asked.Channels) + len(asked.Patterns); unconfirmed > 0; {
		frame, err := client.next()
		if err != nil {
			return err
		}
		if !forward(stream, frame) {
			unconfirmed--
		}
	}

	for {
		for frame, arrived := client.buffered(); arrived; frame, arrived = client.buffered() {
			forward(stream, frame)
		}
		if stream.flush() != nil {
			return nil
		}
		if err := client.fill(time.Now().Add(keepAliveInterval)); errors.Is(err, socket.ErrInterrupted) {
			stream.keepAlive()
		} else if err != nil {
			return nil
		}
	}
}

// forward adds a frame to the stream, and reports true, if it is a message.
func forward(stream *eventStream, frame redcon.RESP) bool {
	parts := make([][]byte, 0, 4)
	frame.ForEach(func(part redcon.RESP) bool {
		parts = append(parts, part.Data)
		return true
	})
	switch string(parts[0]) {
	case "message":
		stream.message(nil, parts[1], parts[2])
	case "pmessage":
		stream.message(parts[1], parts[2], parts[3])
	default:
		return false
	}
	return true
}
