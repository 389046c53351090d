// Package wstest is a browser for tests: a WebSocket client on an independent library, and tokens for it.
package wstest

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// Secret is for a node's token-secret.
const Secret = "a secret of thirty-two bytes or more"

// Token returns one that lets a user subscribe and publish to globs for an hour.
func Token(t testing.TB, sub string, globs ...string) string {
	return Sign(t, token.Claims{Subject: sub, Subscribe: globs, Publish: globs})
}

// Sign returns a token, which lasts an hour unless the claims say otherwise.
func Sign(t testing.TB, claims token.Claims) string {
	t.Helper()
	claims.Expires = cmp.Or(claims.Expires, time.Now().Add(time.Hour))
	text, err := token.Sign(Secret, claims)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// Client is a WebSocket that is closed when the test ends. It answers pings only while it is read.
type Client struct {
	Conn *websocket.Conn
	t    testing.TB
}

// Dial opens /ws on an HTTP address, with a token in the URL unless that is empty.
func Dial(t testing.TB, addr, token string) *Client {
	t.Helper()
	return DialURL(t, "ws://"+addr+"/ws?token="+token, nil)
}

// DialURL is Dial with options, which may be nil.
func DialURL(t testing.TB, url string, options *websocket.DialOptions) *Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, url, options)
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &Client{conn, t}
}

// Send writes a text message.
func (c *Client) Send(text string) {
	c.t.Helper()
	if err := c.Conn.Write(c.t.Context(), websocket.MessageText, []byte(text)); err != nil {
		c.t.Fatal(err)
	}
}

func (c *Client) read() (string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), redistest.Patience)
	defer cancel()
	_, text, err := c.Conn.Read(ctx)
	return string(text), err
}

// Frame is a reply or a push.
type Frame struct {
	Text                                     string `json:"-"`
	Event, Pattern, Channel, Payload, Cursor string
	Error                                    struct{ Code, Message string }
}

// Next returns the next message.
func (c *Client) Next() (f Frame) {
	c.t.Helper()
	text, err := c.read()
	if f.Text = text; err == nil {
		err = json.Unmarshal([]byte(text), &f)
	}
	if err != nil {
		c.t.Fatalf("%.200q: %v", text, err)
	}
	return f
}

// Expect reads the given messages, in which "CURSOR" stands for any cursor, and returns the last one's cursor.
func (c *Client) Expect(messages ...string) (cursor string) {
	c.t.Helper()
	for _, want := range messages {
		f := c.Next()
		if cursor = f.Cursor; f.Text != strings.Replace(want, `"CURSOR"`, `"`+cursor+`"`, 1) {
			c.t.Fatalf("got  %.300s\nwant %.300s", f.Text, want)
		}
	}
	return cursor
}

// Check is Send and then Expect.
func (c *Client) Check(request string, messages ...string) (cursor string) {
	c.t.Helper()
	c.Send(request)
	return c.Expect(messages...)
}

// ExpectRefusal sends a request, and checks the code of the error and a part of its message.
func (c *Client) ExpectRefusal(request, code, part string) {
	c.t.Helper()
	c.Send(request)
	if f := c.Next(); f.Error.Code != code || !strings.Contains(f.Error.Message, part) {
		c.t.Fatalf("%.200s: got %.300s, want %s and %q", request, f.Text, code, part)
	}
}

// ExpectClosed checks that a close frame comes next, with a code and a part of its reason.
func (c *Client) ExpectClosed(code websocket.StatusCode, part string) {
	c.t.Helper()
	if text, err := c.read(); websocket.CloseStatus(err) != code || !strings.Contains(err.Error(), part) {
		c.t.Fatalf("got %.200q and %v, want the code %d and %q", text, err, code, part)
	}
}
