// Package wire holds what differs between RESP, the NATS text protocol and the
// WebSocket protocols of Grapevine and Centrifugo, so that one generator can drive all.
package wire

import (
	"bytes"
	"fmt"
)

// CRLF ends every line and every payload in RESP and NATS.
const CRLF = "\r\n"

// Subscription is a channel, or a pattern with "*" for whole words between
// dots, which RESP and NATS spell alike.
// Its name holds neither ':' nor '-' (see RESP's Scan).
type Subscription struct {
	Name    string
	Pattern bool
	// ID is unique on its connection. It goes on the wire at a fixed width, so
	// that names of one length give deliveries of one length.
	ID int
}

// Protocol builds a client's requests and predicts a server's deliveries.
type Protocol interface {
	// Hello returns a connection's first bytes, and how the first line from
	// the server must start.
	Hello() (request, answer string)
	// Subscribe returns a request, and how many replies confirm it.
	Subscribe(subscriptions []Subscription) (request []byte, replies int)
	// PublishHead returns the bytes of a publish that precede its payload.
	PublishHead(channel string, size int) []byte
	// PublishTail returns those that follow it.
	PublishTail() string
	// DeliveryHead returns the bytes of a delivery that precede its payload.
	DeliveryHead(via Subscription, channel string, size int) []byte
	// Confirm returns what must follow a publish for it to earn one reply:
	// nothing, if every publish does.
	Confirm() string
	// Scan reads the whole lines at the front of data, up to any delivery. A
	// server's error reply is returned as an error.
	Scan(data []byte) (Scanned, error)
}

// Scanned is what Protocol.Scan found.
type Scanned struct {
	Bytes   int
	Replies int
	// Answer is owed to the server, if it is not empty.
	Answer string
}

// errorReply makes an error of the error reply at the front of data.
func errorReply(data []byte) error {
	line, _, _ := bytes.Cut(data, []byte(CRLF))
	return fmt.Errorf("the server said %.200q", line)
}
