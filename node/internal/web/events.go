package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"
	"unicode/utf8"
)

// retryField makes an EventSource reconnect after a second, rather than the browser's three or more.
const retryField = "retry: 1000\n"

// eventStream writes Server-Sent Events. Nothing is sent before the first flush.
type eventStream struct {
	w       http.ResponseWriter
	pending bytes.Buffer
}

func newEventStream(w http.ResponseWriter) *eventStream {
	s := &eventStream{w: w}
	s.pending.WriteString(retryField)
	return s
}

// messageData is an event's data. Each part is text if it is valid UTF-8, and
// otherwise base64 under a name of its own.
type messageData struct {
	Pattern       *string `json:"pattern,omitempty"`
	PatternBase64 []byte  `json:"pattern_base64,omitempty"`
	Channel       *string `json:"channel,omitempty"`
	ChannelBase64 []byte  `json:"channel_base64,omitempty"`
	Payload       *string `json:"payload,omitempty"`
	PayloadBase64 []byte  `json:"payload_base64,omitempty"`
}

func textOrBytes(data []byte) (*string, []byte) {
	if utf8.Valid(data) {
		return new(string(data)), nil
	}
	return nil, data
}

// message adds a message, with the pattern that it matched unless that is nil.
func (s *eventStream) message(pattern, channel, payload []byte) {
	var data messageData
	if pattern != nil {
		data.Pattern, data.PatternBase64 = textOrBytes(pattern)
	}
	data.Channel, data.ChannelBase64 = textOrBytes(channel)
	data.Payload, data.PayloadBase64 = textOrBytes(payload)
	s.pending.WriteString("data: ")
	encoder := json.NewEncoder(&s.pending)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(data) // one line, with its ending; it cannot fail
	s.pending.WriteByte('\n')
}

// id sets the id of the event that follows.
func (s *eventStream) id(cursor string) { s.pending.WriteString("id: " + cursor + "\n") }

// place adds an event that is there for its id. Without a name and data, the
// browser would note the id but a script could not.
func (s *eventStream) place() { s.pending.WriteString("event: cursor\ndata: {}\n\n") }

func (s *eventStream) gap() {
	s.pending.WriteString("event: gap\ndata: {\"error\":\"messages may have been dropped\"}\n\n")
}

// keepAlive adds a comment, so that proxies keep the connection and a dead one is noticed.
func (s *eventStream) keepAlive() { s.pending.WriteString(":\n") }

// flushStep is the most that a client must take within ioTimeout.
const flushStep = 256 << 10

func (s *eventStream) flush() error {
	s.w.Header().Set("Content-Type", "text/event-stream")
	s.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	control, large := http.NewResponseController(s.w), s.pending.Len() > flushStep
	for s.pending.Len() > 0 {
		_ = control.SetWriteDeadline(time.Now().Add(ioTimeout))
		if _, err := s.w.Write(s.pending.Next(flushStep)); err != nil {
			return err
		}
	}
	if large {
		s.pending = bytes.Buffer{}
	}
	return control.Flush()
}
