package load

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
)

// countingConn counts its writes.
type countingConn struct {
	net.Conn
	writes int
}

func (c *countingConn) Write(data []byte) (int, error) {
	c.writes++
	return c.Conn.Write(data)
}

// dialTLSEcho connects to a server that reads so many bytes, sends them back and closes.
func dialTLSEcho(t *testing.T, size int) (*conn, *countingConn) {
	// The test server is there for its certificate.
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", certified.TLS)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	t.Cleanup(func() { listener.Close() })
	serving.Go(func() {
		if socket, err := listener.Accept(); err == nil {
			defer socket.Close()
			data := make([]byte, size)
			n, _ := io.ReadFull(socket, data)
			_, _ = socket.Write(data[:n])
		}
	})
	socket, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	counted := &countingConn{Conn: socket}
	layer, err := startTLS(t.Context(), counted, &tls.Config{InsecureSkipVerify: true})
	if err != nil {
		t.Fatal(err)
	}
	return &conn{socket: socket, secure: layer, readsUntilEmpty: true}, counted
}

func TestTLSCarriesManyRecordsInOneWriteAndReadsThemInAnyPieces(t *testing.T) {
	sent := make([]byte, 3*len(readBuffer{}))
	rand.Read(sent)
	for name, read := range map[string]func(*conn, consumer) error{
		"as they come": (*conn).readLoop,
		"in pieces of records": func(c *conn, consume consumer) (err error) {
			for err == nil {
				_, err = c.readOnce(func(into []byte) (int, error) { return c.socket.Read(into[:1001]) }, consume)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, socket := dialTLSEcho(t, len(sent))
			before := socket.writes
			if err := c.write(sent); err != nil || socket.writes != before+1 {
				t.Fatalf("got %d writes, %v", socket.writes-before, err)
			}
			var got []byte
			err := read(c, func(data []byte) (int, error) {
				got = append(got, data...)
				return len(data), nil
			})
			if !errors.Is(err, errClosed) || !bytes.Equal(got, sent) {
				t.Fatalf("got %d of %d bytes, then %v", len(got), len(sent), err)
			}
		})
	}
}
