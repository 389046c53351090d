package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// publish serves POST /publish?channel=NAME.
func (s *Server) publish(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query["channel"]) != 1 {
		http.Error(w, "name one channel, percent-encoded: /publish?channel=NAME", http.StatusBadRequest)
		return
	}
	limit := s.node.MaxMessageBytes()
	var payload []byte
	if r.ContentLength <= limit {
		payload, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || r.ContentLength > limit {
		http.Error(w, fmt.Sprintf("the message exceeds proto-max-bulk-len (%d bytes)", limit), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, "the body did not arrive whole, so nothing was published", http.StatusBadRequest)
		return
	}

	// A body that came whole is published even if its sender does not wait for the count.
	client, err := s.connect(r)
	if err != nil {
		fail(w, err)
		return
	}
	defer client.close()
	_, _ = client.conn.Write(appendCommand(nil, "PUBLISH", query.Get("channel"), string(payload))) // next reports a failure
	reply, err := client.next()
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "%d\n", reply.Int())
}

// fail answers with the client's fault for a Refusal, and otherwise with the node's.
func fail(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if _, refused := errors.AsType[Refusal](err); refused {
		status = http.StatusBadRequest
	}
	http.Error(w, strings.TrimPrefix(err.Error(), "ERR "), status)
}
