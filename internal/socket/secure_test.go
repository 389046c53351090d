package socket

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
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

// securePair returns two ends of a TLS stream, and the connection under the sender.
func securePair(t *testing.T) (sender, receiver *Conn, wire *piecemeal) {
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

	near, far := net.Pipe()
	wire = &piecemeal{Conn: near}
	client, server := NewSecure(wire, tls.Client, config), NewSecure(far, tls.Server, config)
	must(t, near.SetDeadline(time.Now().Add(redistest.Patience)))
	shaken := make(chan error, 1)
	go func() { shaken <- server.Handshake() }()
	must(t, errors.Join(client.Handshake(), <-shaken))

	sender, receiver = New(client, 64<<10, nil), New(server, 64<<10, nil)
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
	sender, receiver, wire := securePair(t)
	checkTransfer(t, sender, receiver, randomBytes(3, 4*portableWrite))
	if writes := wire.writes.Load(); writes != 4 {
		t.Errorf("%d writes, want 4", writes)
	}
}

func TestSecureSurvivesInterruptsInsideRecords(t *testing.T) {
	sender, receiver, wire := securePair(t)
	wire.piece, wire.between = 997, receiver.Interrupt
	checkTransfer(t, sender, receiver, randomBytes(4, 300_000))
}
