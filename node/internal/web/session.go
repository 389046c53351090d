package web

import (
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/resp"
)

const sessionReadSize = 16 << 10

// session is a request's own Redis connection to the node, in memory. That makes
// it a client like any other: it is counted, listed, limited and paced.
type session struct {
	conn   net.Conn
	reader *socket.Conn
	unread []byte
}

func (s *Server) connect(r *http.Request) (*session, error) {
	conn, err := s.node.Connect(r.RemoteAddr)
	if err != nil {
		return nil, err
	}
	return &session{conn: conn, reader: socket.New(conn, sessionReadSize, nil)}, nil
}

func (s *session) close() {
	s.reader.Close()
	s.reader.Linger()
}

func appendCommand(dst []byte, name string, args ...string) []byte {
	dst = resp.AppendBulkString(resp.AppendArray(dst, 1+len(args)), name)
	for _, arg := range args {
		dst = resp.AppendBulkString(dst, arg)
	}
	return dst
}

// buffered returns the next frame if it has arrived. It is valid until fill.
func (s *session) buffered() (frame redcon.RESP, arrived bool) {
	size, frame := redcon.ReadNextRESP(s.unread)
	s.reader.Consume(size)
	s.unread = s.unread[size:]
	return frame, size > 0
}

// fill waits for more input, and returns socket.ErrInterrupted at the deadline, if there is one.
func (s *session) fill(deadline time.Time) (err error) {
	_ = s.conn.SetReadDeadline(deadline)
	s.unread, err = s.reader.Read()
	return err
}

// next waits for a frame, and turns an error reply into a Refusal.
func (s *session) next() (redcon.RESP, error) {
	for {
		if frame, arrived := s.buffered(); arrived && frame.Type == redcon.Error {
			return frame, Refusal(frame.Data)
		} else if arrived {
			return frame, nil
		}
		if s.fill(time.Time{}) != nil {
			return redcon.RESP{}, errors.New("the node closed the connection")
		}
	}
}
