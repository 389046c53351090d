package wire

import (
	"fmt"

	"github.com/golang-jwt/jwt/v5"
)

// GrapevineWS is the protocol of Grapevine's /ws, for channels.
type GrapevineWS struct {
	// Secret signs the tokens.
	Secret string
}

// Hello implements Protocol.
func (GrapevineWS) Hello() (request, answer string) { return upgrade("/ws") }

// Login implements Browser.
func (g GrapevineWS) Login(user string) ([]byte, error) {
	channels := []string{"bench.*"}
	token, err := sign(g.Secret, user, jwt.MapClaims{"subscribe": channels, "publish": channels})
	return fmt.Appendf(nil, `{"id":1,"op":"auth","token":%q}`+"\n", token), err
}

// Subscribe implements Protocol.
func (GrapevineWS) Subscribe(subscriptions []Subscription) (request []byte, replies int) {
	for _, s := range subscriptions {
		request = fmt.Appendf(request, `{"id":1,"op":"subscribe","channels":[%q]}`+"\n", s.Name)
	}
	return request, len(subscriptions)
}

// Enter returns a request to subscribe with presence, from a cursor if there is one.
func (GrapevineWS) Enter(channel string, cursor []byte) []byte {
	request := fmt.Appendf(nil, `{"id":1,"op":"subscribe","channels":[%q],"presence":true`, channel)
	if len(cursor) > 0 {
		request = fmt.Appendf(request, `,"cursor":%q`, cursor)
	}
	return append(request, "}\n"...)
}

// Leave returns a request to unsubscribe.
func (GrapevineWS) Leave(channel string) []byte {
	return fmt.Appendf(nil, `{"id":1,"op":"unsubscribe","channels":[%q]}`+"\n", channel)
}

// PublishHead implements Protocol.
func (GrapevineWS) PublishHead(channel string, _ int) []byte {
	return fmt.Appendf(nil, `{"id":1,"op":"publish","channel":%q,"payload":"`, channel)
}

// PublishTail implements Protocol.
func (GrapevineWS) PublishTail() string { return `"}` + "\n" }

// DeliveryHead implements Protocol.
func (GrapevineWS) DeliveryHead(_ Subscription, channel string, _ int) []byte {
	return fmt.Appendf(nil, `{"channel":%q,"payload":"`, channel)
}

// DeliveryTail implements Browser, for a channel that is not kept.
func (GrapevineWS) DeliveryTail(string, []byte) (string, error) { return `"}` + "\n", nil }

// Confirm implements Protocol.
func (GrapevineWS) Confirm() string { return "" }

// Scan implements Protocol. An event, such as a gap, is an error.
func (GrapevineWS) Scan(data []byte) (Scanned, error) { return scanLines(data, `{"channel":`, "") }

// Frame implements Browser. Each request needs a frame of its own.
func (GrapevineWS) Frame(out, lines []byte) []byte { return appendTextFrames(out, lines, 0) }
