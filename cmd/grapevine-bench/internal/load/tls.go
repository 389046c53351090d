package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
)

// maxRecord is the most bytes that a TLS 1.3 record takes, with its header.
const maxRecord = 5 + 16<<10 + 256

// errNoInput is a timeout because crypto/tls lets a Read be repeated after one.
var errNoInput = os.ErrDeadlineExceeded

// recordBuffers are borrowed for one write.
var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// tlsLayer encrypts a conn. After the handshake, crypto/tls works on memory
// only, so that one system call moves many records and no read waits in it.
type tlsLayer struct {
	session *tls.Conn
	records recordStream
	// writing keeps records in order from their encryption to the socket.
	writing sync.Mutex
}

// recordStream is what crypto/tls takes for the socket.
type recordStream struct {
	net.Conn
	// inMemory is set once, after the handshake.
	inMemory bool
	// The conn's reader owns unread, which is empty between its reads.
	unread []byte

	// mu guards unsent, since a Read adds to it when the server asks for a new key.
	mu     sync.Mutex
	unsent *[]byte
}

// startTLS makes the handshake. It insists on TLS 1.3, in which no data reaches
// a client before its handshake has ended, so crypto/tls holds none afterwards.
func startTLS(ctx context.Context, socket net.Conn, config *tls.Config) (*tlsLayer, error) {
	config = config.Clone()
	config.MinVersion, config.DynamicRecordSizingDisabled = tls.VersionTLS13, true
	l := &tlsLayer{records: recordStream{Conn: socket}}
	l.session = tls.Client(&l.records, config)
	if err := l.session.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("%s: TLS handshake: %w", socket.RemoteAddr(), err)
	}
	l.records.inMemory = true
	return l, nil
}

// negotiated names the version and the cipher suite.
func (l *tlsLayer) negotiated() string {
	state := l.session.ConnectionState()
	return tls.VersionName(state.Version) + ", " + tls.CipherSuiteName(state.CipherSuite)
}

// write encrypts data, and gives the socket all of its records at once.
func (l *tlsLayer) write(data []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if _, err := l.session.Write(data); err != nil {
		return err
	}
	records := l.records.takeUnsent()
	if records == nil {
		return nil
	}
	defer recordBuffers.Put(records)
	_, err := l.records.Conn.Write(*records)
	return err
}

// read calls fill once, and decrypts every record that is then whole into
// plain, which must be longer than maxRecord. That may be none.
func (l *tlsLayer) read(fill filler, plain []byte) (size int, drained bool, err error) {
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	// The start of a record may be left from the last read, and needs room too.
	arrived, drained, err := fill.read(buffer[:len(plain)-maxRecord])
	if err != nil {
		return 0, false, err
	}
	l.records.unread = buffer[:arrived]
	defer func() { l.records.unread = nil }()
	for {
		n, err := l.session.Read(plain[size:])
		size += n
		switch {
		case err == nil:
		case errors.Is(err, errNoInput):
			return size, drained, nil
		case errors.Is(err, io.EOF) && size > 0:
			return size, false, nil // The next read finds the socket closed.
		case errors.Is(err, io.EOF):
			return 0, false, errClosed
		default:
			return 0, false, err
		}
	}
}

func (s *recordStream) Read(into []byte) (int, error) {
	if !s.inMemory {
		return s.Conn.Read(into)
	}
	if len(s.unread) == 0 {
		return 0, errNoInput
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *recordStream) Write(record []byte) (int, error) {
	if !s.inMemory {
		return s.Conn.Write(record)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsent == nil {
		s.unsent = recordBuffers.Get().(*[]byte)
		*s.unsent = (*s.unsent)[:0]
	}
	*s.unsent = append(*s.unsent, record...)
	return len(record), nil
}

// takeUnsent returns nil, or a buffer that the caller must give back to recordBuffers.
func (s *recordStream) takeUnsent() *[]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	unsent := s.unsent
	s.unsent = nil
	return unsent
}
