package sharedkeys

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// opBackup asks a voter for its keys. An RDB file follows the line of a response without an error, in the chunks
// of HTTP, so that the end of the file is told from that of the stream.
const opBackup operation = "backup"

// WriteBackup implements engine.Sharing. A voter writes its own keys, and a gateway passes on the leader's.
func (s sharing) WriteBackup(ctx context.Context, out io.Writer) error {
	if held, err := s.control.writeOwnKeys(out); held {
		return err
	}
	for deadline := time.Now().Add(s.options.Timeout); ; {
		if answered, err := s.control.fetchBackup(ctx, deadline, out); answered {
			return err
		}
		if time.Now().After(deadline) || !pause(ctx, askAgain) {
			return errNoLeader
		}
	}
}

// writeOwnKeys reports false if the node holds none. It is called without the lock.
func (c *control) writeOwnKeys(out io.Writer) (held bool, err error) {
	var caughtUp <-chan error
	c.keys.options.Engine.DoOrBusy(func(*engine.State) {
		if held = c.keys.holdsKeys(); held {
			caughtUp = c.catchUp()
		}
	})
	if !held {
		return false, nil
	}
	if err := <-caughtUp; err != nil {
		return true, err
	}
	return true, c.keys.options.Engine.WriteSnapshot(out)
}

// fetchBackup reports false, and writes nothing, if no leader with the keys was reached before the deadline.
func (c *control) fetchBackup(ctx context.Context, deadline time.Time, out io.Writer) (answered bool, err error) {
	var leader string
	if c.keys.options.Engine.DoOrBusy(func(*engine.State) { leader = c.keys.node.View().Leader }); leader == "" {
		return false, nil
	}
	if leader == c.keys.options.Name { // a script had its keys half done
		return c.writeOwnKeys(out)
	}
	dialing, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := c.service.Dial(dialing, leader)
	if err != nil {
		return false, nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if json.NewEncoder(idleTimeoutStream{conn}).Encode(request{Op: opBackup}) != nil {
		return false, nil
	}
	in := bufio.NewReaderSize(idleTimeoutStream{conn}, maxControlBytes)
	var res response
	if line, err := in.ReadSlice('\n'); err != nil || json.Unmarshal(line, &res) != nil || res.NotLeader {
		return false, nil
	}
	if res.Error != "" {
		return true, errors.New(res.Error)
	}
	if _, err = io.Copy(out, httputil.NewChunkedReader(in)); err != nil {
		err = fmt.Errorf("ERR passing on the leader's backup: %w", err)
	}
	return true, err
}

// serveBackup is the other side of fetchBackup.
func (c *control) serveBackup(conn net.Conn) {
	defer context.AfterFunc(c.ctx, func() { conn.Close() })()
	file := &servedBackup{stream: idleTimeoutStream{conn}}
	switch held, err := c.writeOwnKeys(file); {
	case !held:
		_ = file.respond(response{NotLeader: true})
	case err == nil:
		_ = file.chunks.Close()
	case file.chunks == nil:
		_ = file.respond(response{Error: err.Error()})
	}
}

// servedBackup sends the response with the first bytes of the file, since up to then it may be an error.
type servedBackup struct {
	stream io.Writer
	chunks io.WriteCloser // nil until then
}

func (s *servedBackup) respond(res response) error { return json.NewEncoder(s.stream).Encode(res) }

func (s *servedBackup) Write(data []byte) (int, error) {
	if s.chunks == nil {
		s.chunks = httputil.NewChunkedWriter(s.stream)
		if err := s.respond(response{}); err != nil {
			return 0, err
		}
	}
	return s.chunks.Write(data)
}

// idleTimeoutStream gives each read and write a deadline of its own.
type idleTimeoutStream struct{ conn net.Conn }

func (p idleTimeoutStream) Read(data []byte) (int, error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(engine.BackupPatience))
	return p.conn.Read(data)
}

// Write outwaits the gateway, which may be waiting for its own client.
func (p idleTimeoutStream) Write(data []byte) (int, error) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(2 * engine.BackupPatience))
	return p.conn.Write(data)
}
