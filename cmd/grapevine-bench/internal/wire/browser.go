package wire

import (
	"bytes"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// tokenLife outlasts any run, so that no token needs a refresh.
const tokenLife = 24 * time.Hour

// Browser is a Protocol of JSON objects over a WebSocket, which Hello opens.
// From then on its requests, replies and deliveries are lines, which Frame and
// an Unframer convert. Names and payloads must need no escaping. Replies come
// in order, so all requests have the same id.
type Browser interface {
	Protocol
	// Login returns the request that presents a user's token. It earns one reply.
	Login(user string) ([]byte, error)
	// DeliveryTail returns the bytes that follow the payload in a delivery of
	// what a user publishes, given the reply to that connection's Login.
	DeliveryTail(user string, reply []byte) (string, error)
	// Frame appends whole lines as WebSocket frames.
	Frame(out, lines []byte) []byte
}

// BrowserKindAt is the offset of the first byte that tells a Browser's delivery from its other lines.
const BrowserKindAt = len(`{"`)

// upgrade returns a Browser's Hello. The key is there for the sake of caches, and so need not vary.
func upgrade(path string) (request, answer string) {
	return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: Z3JhcGV2aW5lLWJlbmNoIQ==\r\n\r\n", "HTTP/1.1 101 "
}

// sign returns a user's HS256 token, which has the given claims too.
func sign(secret, user string, claims jwt.MapClaims) (string, error) {
	claims["sub"], claims["exp"] = user, time.Now().Add(tokenLife).Unix()
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

// scanLines is a Browser's Scan. A server's ping, if it has one, is answered with the same line.
func scanLines(data []byte, delivery, ping string) (Scanned, error) {
	var found Scanned
	for {
		line, _, whole := bytes.Cut(data[found.Bytes:], []byte("\n"))
		switch {
		case !whole, bytes.HasPrefix(line, []byte(delivery)):
			return found, nil
		case bytes.HasPrefix(line, []byte(`{"id":1`)) && !bytes.HasPrefix(line, []byte(`{"id":1,"error":`)):
			found.Replies++
		case ping != "" && string(line) == ping:
			found.Answer = ping + "\n"
		default:
			return found, errorReply(line)
		}
		found.Bytes += len(line) + 1
	}
}
