package wire

import (
	"bytes"
	"fmt"

	"github.com/tidwall/redcon"
)

// RESP is the protocol of Grapevine and Redis, in version 2.
type RESP struct{}

// Hello implements Protocol.
func (RESP) Hello() (request, answer string) { return string(array(1, "PING")), "+PONG" }

// Subscribe implements Protocol.
func (RESP) Subscribe(subscriptions []Subscription) (request []byte, replies int) {
	return change("SUBSCRIBE", subscriptions), len(subscriptions)
}

// Unsubscribe returns the request that undoes Subscribe's, and how many replies confirm it.
func (RESP) Unsubscribe(subscriptions []Subscription) (request []byte, replies int) {
	return change("UNSUBSCRIBE", subscriptions), len(subscriptions)
}

func change(verb string, subscriptions []Subscription) (request []byte) {
	for _, s := range subscriptions {
		if s.Pattern {
			request = AppendCommand(request, "P"+verb, s.Name)
		} else {
			request = AppendCommand(request, verb, s.Name)
		}
	}
	return request
}

// AppendCommand appends a command in RESP.
func AppendCommand(out []byte, words ...string) []byte {
	return appendArray(out, len(words), words)
}

// PublishHead implements Protocol.
func (RESP) PublishHead(channel string, size int) []byte {
	return head(size, "PUBLISH", channel)
}

// PublishTail implements Protocol.
func (RESP) PublishTail() string { return CRLF }

// DeliveryHead implements Protocol.
func (RESP) DeliveryHead(via Subscription, channel string, size int) []byte {
	if via.Pattern {
		return head(size, "pmessage", via.Name, channel)
	}
	return head(size, "message", channel)
}

// Confirm implements Protocol.
func (RESP) Confirm() string { return "" }

// Scan implements Protocol. The reply to a publish or a subscribe holds one
// integer, on its last line, and only errors hold a '-', so a whole read of
// replies takes two vectorised searches and no parsing.
func (RESP) Scan(data []byte) (Scanned, error) {
	lines := data[:bytes.LastIndexByte(data, '\n')+1]
	if at := bytes.IndexByte(lines, '-'); at >= 0 {
		return Scanned{}, errorReply(lines[at:])
	}
	return Scanned{Bytes: len(lines), Replies: bytes.Count(lines, []byte{':'})}, nil
}

// array encodes the first items of an array of strings.
func array(length int, items ...string) []byte { return appendArray(nil, length, items) }

func appendArray(out []byte, length int, items []string) []byte {
	out = redcon.AppendArray(out, length)
	for _, item := range items {
		out = redcon.AppendBulkString(out, item)
	}
	return out
}

// head encodes an array of the items and a payload, up to the payload's bytes.
func head(size int, items ...string) []byte {
	return fmt.Appendf(array(len(items)+1, items...), "$%d\r\n", size)
}
