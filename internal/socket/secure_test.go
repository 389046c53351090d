package socket

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// piecemeal counts writes, and can pass each on in pieces with an action between them.
type piecemeal struct {
	net.Conn
	writes  atomic.Int64
	piece   int
	between func()
}

func (p *piecemeal) Write(data []byte) (n int, err error) {
	p.writes.Add(1)
	for p.piece > 0 && len(data)-n > p.piece && err == nil {
		var size int
		size, err = p.Conn.Write(data[n : n+p.piece])
		n += size
		p.between()
	}
	if err != nil {
		return n, err
	}
	size, err := p.Conn.Write(data[n:])
	return n + size, err
}

// shakeHands starts TLS on the two ends of a connection.
func shakeHands(t *testing.T, near, far net.Conn, step Step) (client, server *Secure) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"peer"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      x509.NewCertPool(), ServerName: "peer", SessionTicketsDisabled: true,
	}
	config.RootCAs.AddCert(certificate)

	client, server = NewSecure(near, tls.Client, config, step), NewSecure(far, tls.Server, config, step)
	shaken := make(chan error, 1)
	go func() { shaken <- server.Handshake() }()
	must(t, errors.Join(client.Handshake(), <-shaken))
	return client, server
}

// securePair returns two ends of a TLS stream, and the connection under the sender.
func securePair(t *testing.T, step Step) (sender, receiver *Conn, wire *piecemeal) {
	near, far := net.Pipe()
	must(t, near.SetDeadline(time.Now().Add(redistest.Patience)))
	wire = &piecemeal{Conn: near}
	client, server := shakeHands(t, wire, far, step)
	sender, receiver = new(Conn), new(Conn)
	sender.Init(client, 64<<10, nil)
	receiver.Init(server, 64<<10, nil)
	t.Cleanup(func() { sender.Close(); receiver.Close() })
	wire.writes.Store(0)
	return sender, receiver, wire
}

func checkTransfer(t *testing.T, sender, receiver *Conn, sent []byte) {
	var output Buffer
	output.Append(sent)
	sender.Enqueue(&output)
	sender.Flush()
	var got []byte
	for len(got) < len(sent) {
		data, err := receiver.Read()
		if !errors.Is(err, ErrInterrupted) {
			must(t, err)
		}
		got = append(got, data...)
		receiver.Consume(len(data))
	}
	if !bytes.Equal(got, sent) {
		t.Fatal("the output changed on its way")
	}
}

func TestSecureCarriesManyRecordsInOneWrite(t *testing.T) {
	for step, want := range map[Step]int64{LargeStep: 4, SmallStep: 16} {
		sender, receiver, wire := securePair(t, step)
		checkTransfer(t, sender, receiver, randomBytes(3, 4*portableWrite))
		if writes := wire.writes.Load(); writes != want {
			t.Errorf("%d writes in steps of %d, want %d", writes, step, want)
		}
	}
}

func TestSecureSurvivesInterruptsInsideRecords(t *testing.T) {
	sender, receiver, wire := securePair(t, SmallStep)
	wire.piece, wire.between = 997, receiver.Interrupt
	checkTransfer(t, sender, receiver, randomBytes(4, 300_000))
}

func TestSecureWritesWithoutAGoroutineAndWaitsWithoutBuffers(t *testing.T) {
	p := newPair(t, "direct TLS")
	p.send([]byte("small"))
	if p.Pending() != 0 {
		t.Errorf("%d bytes are left after Flush", p.Pending())
	}
	_, err := p.peer.Write([]byte("input"))
	must(t, err)
	input, err := p.Read()
	must(t, err)
	p.Consume(len(input))
	// The deadline ends a wait that has begun, which Interrupt might forestall.
	redistest.Eventually(t, "a wait without buffers", func() bool {
		must(t, p.net.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
		_, err := p.Read()
		return errors.Is(err, ErrInterrupted) && p.input.capacity()+p.inbound().capacity() == 0
	})
}

// readsToEnd notes whether a read has met the end of the connection.
type readsToEnd struct {
	net.Conn
	ended bool
}

func (r *readsToEnd) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	r.ended = r.ended || err != nil
	return n, err
}

// OpenSSL takes an end without the alert for an error.
func TestSecureEndsWithTheClosingAlert(t *testing.T) {
	near, far := net.Pipe()
	must(t, near.SetDeadline(time.Now().Add(redistest.Patience)))
	wire := &readsToEnd{Conn: near}
	client, server := shakeHands(t, wire, far, SmallStep)
	defer client.Close()
	p := &pair{Conn: new(Conn)}
	p.Init(server, testReadSize, nil)
	p.add([]byte("last"))
	p.Finish()
	p.Flush()
	go p.Linger()
	if got, err := io.ReadAll(client); string(got) != "last" || err != nil || wire.ended {
		t.Errorf("got %q, %v; ended without the alert: %t", got, err, wire.ended)
	}
}

// crypto/tls cannot be made to ask for a key update, so this writes as its answers do.
func TestSecureBoundsWhatTLSWritesFromReads(t *testing.T) {
	p := newPair(t, "portable TLS")
	p.secure.buffer.inMemory.Store(true)
	var err error
	for sent := 0; sent < 2*maxUnsent && err == nil; sent += 27 {
		_, err = p.secure.buffer.Write(make([]byte, 27))
	}
	if !errors.Is(err, errUnsent) {
		t.Errorf("got %v, want %v", err, errUnsent)
	}
}
