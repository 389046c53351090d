package browser

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// StreamOpening makes an EventSource reconnect after a second, rather than the browser's three or more.
const StreamOpening = "retry: 1000\n"

// Answer is the outcome of the one request of a transport other than WebSocket.
type Answer struct {
	Refusal   *Error
	Receivers int64
	// After is how many bytes of output must have reached the connection before the answer holds,
	// since the outbox keeps them back for the peers and the disk.
	After int64
}

// Answer returns nil until the request has been run.
func (s *Session) Answer() *Answer { return s.answer }

// write adds output that is no live message, and so does not count against the limit for those.
func (s *Session) write(add func(*socket.Buffer)) {
	out := &s.client().Out
	if out.BeginReply(true); out.Reply.HasRoom() {
		add(&out.Reply.Buffer)
	}
	out.EndReply()
}

// reply answers a request. The fields start with a comma, unless there are none.
func (s *Session) reply(r *Request, fields []byte) stage {
	s.write(func(out *socket.Buffer) {
		if s.transport == WebSocket {
			out.Keep(AppendReply(out.Room(jsonpush.MaxFraming+len(`{"id":}`)+len(r.ID)+len(fields)), r.ID, fields))
		} else {
			out.Append([]byte(StreamOpening))
		}
	})
	if s.transport != WebSocket {
		s.answer = &Answer{Receivers: s.client().Out.Reply.DiscardedInt(), After: s.client().Out.Pending()}
	}
	return nil
}

// AppendReply adds a WebSocket's reply to a request.
func AppendReply(dst, id, fields []byte) []byte {
	var body [128]byte
	return jsonpush.AppendFrame(dst, ws.OpText, append(append(append(append(body[:0], `{"id":`...), id...), fields...), '}'))
}

// LifetimeField returns the field of a Refresh's reply that has the token's milliseconds, if it was asked for.
func (r *Request) LifetimeField() []byte {
	if !r.Lifetime {
		return nil
	}
	return strconv.AppendInt([]byte(`,"lifetime":`), max(0, time.Until(r.Grant.Expires).Milliseconds()), 10)
}

// Field returns the error as a field of a reply.
func (e *Error) Field() []byte {
	text, _ := json.Marshal(e) // it holds only strings
	return append([]byte(`,"error":`), text...)
}

func (s *Session) refuse(r *Request, refusal *Error) stage {
	if s.transport == WebSocket {
		return s.reply(r, refusal.Field())
	}
	s.answer = &Answer{Refusal: refusal}
	return nil
}

func (s *Session) replyWithCount(r *Request, count int64) stage {
	var field [40]byte
	return s.reply(r, strconv.AppendInt(append(field[:0], `,"receivers":`...), count, 10))
}

func cursorField(cursor []byte) []byte { return append(append([]byte(`,"cursor":"`), cursor...), '"') }

// event is a WebSocket's push that is no message.
type event struct {
	Event string `json:"event"`
	names
	Cursor string `json:"cursor,omitempty"`
}

func (s *Session) pushEvent(e event) {
	body, _ := json.Marshal(e) // it holds only strings
	s.pushFramed(e.Event, nil, body)
}

func (s *Session) pushFramed(name string, cursor, body []byte) {
	style := s.browser.Style
	s.write(func(out *socket.Buffer) {
		out.Append(jsonpush.AppendEvent(jsonpush.AppendID(nil, style, cursor), style, name, body))
	})
}

func (s *Session) pushGap(f *feed, next []byte) {
	if s.transport == WebSocket {
		s.pushEvent(event{Event: "gap", names: f.names(), Cursor: string(next)})
	} else {
		s.pushFramed("gap", next, []byte(`{"error":"messages may have been dropped"}`))
	}
}

// pushPlace gives an event stream an id without a message.
func (s *Session) pushPlace(cursor []byte) {
	switch style := s.browser.Style; style {
	case jsonpush.MergedEvents: // without a name and data, the browser would note the id but a script could not
		s.pushFramed("cursor", cursor, []byte("{}"))
	case jsonpush.Events: // readers of live channels may take every line of data for a message
		s.write(func(out *socket.Buffer) { out.Append(append(jsonpush.AppendID(nil, style, cursor), '\n')) })
	}
}

// RenewPlace gives a quiet event stream a new id, and reports whether it is one that has ids.
func (s *Session) RenewPlace() (hasIDs bool) {
	s.unlessClosing(func(*engine.State) {
		if hasIDs = len(s.feeds) > 0 && s.browser.Style != jsonpush.EventsWithoutIDs; hasIDs {
			s.pushPlace(s.feeds[0].appendPlace(nil, s.gateway))
		}
	})
	return hasIDs
}

// reportMeshGap tells a WebSocket that messages may be lost of which history knows nothing.
func (s *Session) reportMeshGap(state *engine.State) {
	if s.gaps == s.gateway.gaps {
		return
	}
	if s.gaps = s.gateway.gaps; s.transport != WebSocket {
		return
	}
	for topic := range s.client().Subscriber.Topics() {
		if keptPartOf(state, topic) != allKept {
			s.pushEvent(event{Event: "gap"})
			return
		}
	}
}
