package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// firstBodyRead is the room that a body gets before any of it has arrived.
const firstBodyRead = 4 << 10

const errBrokenBody = Refusal("the body did not arrive whole, so nothing was published")

// publish serves POST /publish?channel=NAME.
func (s *Server) publish(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query["channel"]) != 1 {
		http.Error(w, "name one channel, percent-encoded: /publish?channel=NAME", http.StatusBadRequest)
		return
	}
	subscribers, err := s.publishBody(w, r, query.Get("channel"))
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "%d\n", subscribers)
}

func (s *Server) publishBody(w http.ResponseWriter, r *http.Request, channel string) (subscribers int64, err error) {
	limit := s.node.MaxMessageBytes()
	if r.ContentLength > limit {
		return 0, &http.MaxBytesError{Limit: limit}
	}
	control, interrupted := http.NewResponseController(w), false
	client, err := callerOf(r).Connect(func() {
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
	return client.Publish(channel, payload)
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

// fail answers with the client's fault for a Refusal, a Forbidden or a large body, and otherwise with the node's.
func fail(w http.ResponseWriter, err error) {
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		http.Error(w, fmt.Sprintf("the message exceeds proto-max-bulk-len (%d bytes)", tooLarge.Limit), http.StatusRequestEntityTooLarge)
	} else if _, refused := errors.AsType[Refusal](err); refused {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if _, forbidden := errors.AsType[Forbidden](err); forbidden {
		http.Error(w, err.Error(), http.StatusForbidden)
	} else {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}
