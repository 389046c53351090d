package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// firstBodyRead is the room that a body gets before any of it has arrived.
const firstBodyRead = 4 << 10

var errBrokenBody = browser.Refuse(browser.BadRequest, "the body did not arrive whole, so nothing was published")

// publish serves POST /publish?channel=NAME.
func (s *Server) publish(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query["channel"]) != 1 {
		http.Error(w, "name one channel, percent-encoded: /publish?channel=NAME", http.StatusBadRequest)
		return
	}
	limit, setting := s.node.MaxMessageBytes(), "proto-max-bulk-len"
	if callerOf(r).Identity().Grant != nil && s.options.MaxTokenMessage < limit {
		limit, setting = s.options.MaxTokenMessage, "token-max-frame"
	}
	subscribers, err := publishBody(w, r, query.Get("channel"), limit)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the message exceeds %s (%d bytes)", setting, limit), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "%d\n", subscribers)
}

func publishBody(w http.ResponseWriter, r *http.Request, channel string, limit int64) (subscribers int64, err error) {
	if r.ContentLength > limit {
		return 0, &http.MaxBytesError{Limit: limit}
	}
	control, interrupted := http.NewResponseController(w), false
	client, err := callerOf(r).Connect(browser.OneShot, func() {
		interrupted = true
		_ = control.SetReadDeadline(time.Now())
	})
	if err != nil {
		return 0, err
	}
	defer func() {
		// After a failed read, net/http would cancel every later request of the connection.
		if client.Close(); interrupted {
			w.Header().Set("Connection", "close")
		}
	}()
	payload, err := readBody(http.MaxBytesReader(w, r.Body, limit), client)
	if err != nil {
		return 0, err
	}
	// A body that came whole is published even if its sender does not wait for the count.
	return client.Do(context.WithoutCancel(r.Context()), browser.Request{Op: browser.Publish, Channel: []byte(channel), Payload: payload, Size: len(payload)})
}

// readBody takes memory in proportion to what has arrived, and counts it as the client's.
func readBody(body io.Reader, client Client) ([]byte, error) {
	payload := make([]byte, 0, firstBodyRead)
	for {
		n, err := body.Read(payload[len(payload):cap(payload)])
		payload = payload[:len(payload)+n]
		if errors.Is(err, io.EOF) {
			return payload, nil
		}
		if closed := client.Expect(len(payload)); closed != nil {
			return nil, closed
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, err
		} else if err != nil {
			return nil, errBrokenBody
		}
		if len(payload) == cap(payload) {
			payload = slices.Grow(payload, len(payload))
		}
	}
}
