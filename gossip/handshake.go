package gossip

import (
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

const (
	// streamMagic opens every stream of ours. memberlist's start with 0 to 13 or 244.
	streamMagic     = 'G'
	protocolVersion = 1
	// protocolRevision numbers the additions to version 1, which a node uses only
	// with a peer that has them. Revision 1 allows Ack and Resume before Ready, and
	// does not take a keepalive for progress. Revision 2 adds Facts, and 3 Presence.
	protocolRevision = 3
	maxHelloBytes    = 4 << 10
)

// refusal is a reason for which two nodes that reached each other do not link.
// Its text is part of the protocol.
type refusal string

const (
	refusedVersion refusal = "different protocol version"
	refusedKey     refusal = "wrong cluster key"
	refusedNoKey   refusal = "only one side has a cluster key"
	refusedCluster refusal = "different cluster name"
	refusedBoot    refusal = "another boot has this address"
	refusedLeft    refusal = "goodbye already received"
	refusedBusy    refusal = "too busy to open a link"
	refusedRelay   refusal = "cannot relay to that member"
	refusedMember  refusal = "another member has this address"
	refusedService refusal = "no such service"
)

func (r refusal) Error() string { return string(r) }

// purpose is what a dialler wants of a stream.
type purpose string

const (
	// toProbe finds out who is at an address, and whether they can be joined.
	toProbe   purpose = "probe"
	toLink    purpose = "link"
	toRelay   purpose = "relay"
	toFetch   purpose = "history"
	toService purpose = "service"
)

// hello is what each side says about itself, the dialler first. It follows the preamble
// and TLS, as a little-endian length of 2 bytes and that much JSON. For a link, the side
// that leads then sends the generation in 8 bytes, and frames follow.
type hello struct {
	Cluster    string         `json:"cluster"`
	Name       string         `json:"name"`
	Boot       bootID         `json:"boot,string"`
	Addr       netip.AddrPort `json:"addr"`
	ClientPort uint16         `json:"client_port"`
	Revision   int            `json:"revision,omitempty"` // absent in revision 0, as is Uptime
	Uptime     time.Duration  `json:"uptime,omitempty"`
	Services   []string       `json:"services,omitempty"`

	Purpose  purpose `json:"purpose,omitempty"`
	Target   bootID  `json:"target,string,omitempty"` // the boot that the stream is for
	Replaces uint64  `json:"replaces,omitempty"`      // the last generation that the dialler had
	Via      string  `json:"via,omitempty"`           // the name of the relay
	Service  string  `json:"service,omitempty"`
	Member   string  `json:"member,omitempty"` // the name that a service's stream is for

	Refusal refusal `json:"refusal,omitempty"`
}

func (m *Mesh) withIdentity(h hello) hello {
	h.Cluster, h.Name, h.Boot, h.Addr, h.ClientPort = m.config.ClusterName, m.config.Name, m.boot, m.addr, m.config.ClientPort
	h.Revision, h.Uptime, h.Services = m.revision, m.uptime(), m.serviceNames()
	return h
}

// call is the dialler's half of the handshake. It returns the stream to go on
// with, which closes conn when it is closed.
func (m *Mesh) call(conn net.Conn, request hello) (net.Conn, hello, error) {
	if _, err := conn.Write(m.preamble()); err != nil {
		return nil, hello{}, err
	}
	var theirs [3]byte
	if _, err := io.ReadFull(conn, theirs[:]); err != nil {
		return nil, hello{}, err
	}
	stream, err := m.secure(conn, theirs, tls.Client)
	if err == nil {
		err = writeHello(stream, m.withIdentity(request))
	}
	if err != nil {
		return nil, hello{}, asRefusal(err)
	}
	answer, err := m.readHello(stream)
	if err == nil && answer.Refusal != "" {
		err = answer.Refusal
	}
	return stream, answer, err
}

// listen is the acceptor's half, after the magic byte and up to its answer.
func (m *Mesh) listen(conn net.Conn) (net.Conn, hello, error) {
	theirs := [3]byte{streamMagic}
	if _, err := io.ReadFull(conn, theirs[1:]); err != nil {
		return nil, hello{}, err
	}
	if _, err := conn.Write(m.preamble()); err != nil {
		return nil, hello{}, err
	}
	stream, err := m.secure(conn, theirs, tls.Server)
	if err != nil {
		return nil, hello{}, err
	}
	request, err := m.readHello(stream)
	if errors.Is(err, refusedCluster) {
		_ = m.answer(stream, refusedCluster)
	}
	return stream, request, err
}

// answer accepts a request, or refuses it if a reason is given.
func (m *Mesh) answer(stream net.Conn, reason refusal) error {
	return writeHello(stream, m.withIdentity(hello{Refusal: reason}))
}

// preamble is the magic byte, the version and whether there is a cluster key.
// It goes in the clear, so that a mismatch can be named.
func (m *Mesh) preamble() []byte {
	if m.keys != nil {
		return []byte{streamMagic, protocolVersion, 1}
	}
	return []byte{streamMagic, protocolVersion, 0}
}

// secure checks the other side's preamble, and starts TLS where there is a cluster key.
func (m *Mesh) secure(conn net.Conn, theirs [3]byte, role func(net.Conn, *tls.Config) *tls.Conn) (net.Conn, error) {
	switch {
	case theirs[0] != streamMagic:
		return nil, errors.New("not a Grapevine mesh port")
	case theirs[1] != protocolVersion:
		return nil, fmt.Errorf("%w: %d here, %d there", refusedVersion, protocolVersion, theirs[1])
	case theirs[2] != m.preamble()[2]:
		return nil, refusedNoKey
	case m.keys == nil:
		return conn, nil
	}
	// It closes without TLS's alert; the goodbye frame is what tells an end from a cut.
	secured := socket.NewSecure(conn, role, m.keys.tls, socket.LargeStep)
	return secured, asRefusal(secured.Handshake())
}

// asRefusal recognises the TLS alert with which the other side rejects our key.
func asRefusal(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return fmt.Errorf("%w: %w", refusedKey, err)
	}
	return err
}

func writeHello(w io.Writer, h hello) error {
	body, err := json.Marshal(h)
	if err == nil {
		_, err = w.Write(append(binary.LittleEndian.AppendUint16(nil, uint16(len(body))), body...))
	}
	return err
}

// readHello reads no byte past the hello, since frames may follow at once.
func (m *Mesh) readHello(r io.Reader) (h hello, err error) {
	var size uint16
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return h, asRefusal(err)
	}
	if size > maxHelloBytes {
		return h, fmt.Errorf("a hello of %d bytes exceeds %d", size, maxHelloBytes)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return h, err
	}
	if err := json.Unmarshal(body, &h); err != nil {
		return h, fmt.Errorf("malformed hello: %w", err)
	}
	switch {
	case h.Cluster != m.config.ClusterName:
		return h, fmt.Errorf("%w: %q here, %.60q there", refusedCluster, m.config.ClusterName, h.Cluster)
	case h.Boot == 0 || !h.Addr.IsValid():
		return h, errors.New("malformed hello: no boot or address")
	case h.Via != "" && checkName("relay", h.Via) != nil:
		return h, checkName("relay", h.Via)
	}
	if err := checkName("name", h.Name); err != nil {
		return h, err
	}
	m.directory.heard(h)
	return h, nil
}
