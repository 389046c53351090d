package wire

import (
	"encoding/json"
	"fmt"

	"github.com/golang-jwt/jwt/v5"
)

// centrifugoFrameLimit is the default of its websocket.message_size_limit.
const centrifugoFrameLimit = 64 << 10

// Centrifugo is the JSON client protocol of Centrifugo v6, which has no patterns.
type Centrifugo struct {
	// Secret signs the tokens.
	Secret string
}

// Hello implements Protocol.
func (Centrifugo) Hello() (request, answer string) { return upgrade("/connection/websocket") }

// Login implements Browser.
func (c Centrifugo) Login(user string) ([]byte, error) {
	token, err := sign(c.Secret, user, jwt.MapClaims{})
	return fmt.Appendf(nil, `{"id":1,"connect":{"token":%q}}`+"\n", token), err
}

// Subscribe implements Protocol.
func (Centrifugo) Subscribe(subscriptions []Subscription) (request []byte, replies int) {
	for _, s := range subscriptions {
		request = fmt.Appendf(request, `{"id":1,"subscribe":{"channel":%q}}`+"\n", s.Name)
	}
	return request, len(subscriptions)
}

// PublishHead implements Protocol. The payload is a JSON string.
func (Centrifugo) PublishHead(channel string, _ int) []byte {
	return fmt.Appendf(nil, `{"id":1,"publish":{"channel":%q,"data":"`, channel)
}

// PublishTail implements Protocol.
func (Centrifugo) PublishTail() string { return `"}}` + "\n" }

// DeliveryHead implements Protocol.
func (Centrifugo) DeliveryHead(_ Subscription, channel string, _ int) []byte {
	return fmt.Appendf(nil, `{"push":{"channel":%q,"pub":{"data":"`, channel)
}

// DeliveryTail implements Browser. Centrifugo names the user and the connection that published.
func (Centrifugo) DeliveryTail(user string, reply []byte) (string, error) {
	var answer struct{ Connect struct{ Client string } }
	if err := json.Unmarshal(reply, &answer); err != nil {
		return "", errorReply(reply)
	}
	return fmt.Sprintf(`","info":{"user":%q,"client":%q}}}}`+"\n", user, answer.Connect.Client), nil
}

// Confirm implements Protocol.
func (Centrifugo) Confirm() string { return "" }

// Scan implements Protocol.
func (Centrifugo) Scan(data []byte) (Scanned, error) {
	return scanLines(data, `{"push":{"channel":`, "{}")
}

// Frame implements Browser. Commands share frames, as Centrifugo's own clients can have them do.
func (Centrifugo) Frame(out, lines []byte) []byte {
	return appendTextFrames(out, lines, centrifugoFrameLimit)
}
