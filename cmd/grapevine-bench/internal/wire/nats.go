package wire

import (
	"bytes"
	"fmt"
)

// NATS is the text protocol of core NATS.
type NATS struct{}

// Hello implements Protocol. It turns off the +OK for each request, as the
// official clients do.
func (NATS) Hello() (request, answer string) {
	return `CONNECT {"verbose":false,"pedantic":false}` + CRLF, "INFO "
}

// Subscribe implements Protocol.
func (n NATS) Subscribe(subscriptions []Subscription) (request []byte, replies int) {
	for _, s := range subscriptions {
		request = fmt.Appendf(request, "SUB %s %04d\r\n", s.Name, s.ID)
	}
	return append(request, n.Confirm()...), 1
}

// PublishHead implements Protocol.
func (NATS) PublishHead(channel string, size int) []byte {
	return fmt.Appendf(nil, "PUB %s %d\r\n", channel, size)
}

// PublishTail implements Protocol.
func (NATS) PublishTail() string { return CRLF }

// DeliveryHead implements Protocol.
func (NATS) DeliveryHead(via Subscription, channel string, size int) []byte {
	return fmt.Appendf(nil, "MSG %s %04d %d\r\n", channel, via.ID, size)
}

// Confirm implements Protocol.
func (NATS) Confirm() string { return "PING\r\n" }

// Scan implements Protocol.
func (NATS) Scan(data []byte) (Scanned, error) {
	var found Scanned
	for {
		line, _, whole := bytes.Cut(data[found.Bytes:], []byte(CRLF))
		switch {
		case !whole, bytes.HasPrefix(line, []byte("MSG ")):
			return found, nil
		case string(line) == "PONG":
			found.Replies++
		case string(line) == "PING":
			found.Answer = "PONG\r\n"
		case !bytes.HasPrefix(line, []byte("INFO ")):
			return found, errorReply(line)
		}
		found.Bytes += len(line) + len(CRLF)
	}
}
