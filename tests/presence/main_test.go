// Package presence_test checks presence and MESH KICK on real processes, with WebSocket clients.
package presence_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

const secret = "a secret that only these tests use"

func TestMain(m *testing.M) {
	proctest.Parallel(8)
	proctest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a node, with a Redis client.
type server struct {
	*proctest.Node
	t       *testing.T
	http    string
	backend *redistest.Client
}

func start(t *testing.T, name string, flags ...string) *server {
	t.Helper()
	port := strconv.Itoa(redistest.FreePort(t))
	n := proctest.StartNode(t, t.TempDir(), append([]string{"--name", name, "--token-secret", secret, "--http-port", port}, flags...)...)
	return &server{n, t, "127.0.0.1:" + port, redistest.Dial(t, n.Address)}
}

// cluster makes the test parallel, and starts the linked nodes a, b and c.
func cluster(t *testing.T, flags ...string) (a, b, c *server) {
	t.Helper()
	t.Parallel()
	a = start(t, "a", flags...)
	flags = append(flags, "--join", a.Mesh)
	b, c = start(t, "b", flags...), start(t, "c", flags...)
	for _, s := range []*server{a, b, c} {
		redistest.Eventually(t, "the links", func() bool { return s.backend.Do("MESH", "INFO").InfoField("mesh_links") == "2" })
	}
	return a, b, c
}

// tokenOf opens the channel "room". Only one has info.
func tokenOf(t *testing.T, user string) string {
	claims := token.Claims{Subject: user, Expires: time.Now().Add(time.Hour), Subscribe: []string{"room"}}
	if user == "one" {
		claims.Info = json.RawMessage(`{"name":"one"}`)
	}
	signed, err := token.Sign(secret, claims)
	must(t, err)
	return signed
}

// get asks as a user, and checks the status.
func (s *server) get(user, path string, status int) *http.Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.http+path, nil)
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+tokenOf(s.t, user))
	response, err := (&http.Client{Timeout: redistest.Patience}).Do(request)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status {
		s.t.Fatalf("%s gave %s, want %d", path, response.Status, status)
	}
	return response
}

// tab is a WebSocket.
type tab struct {
	t    *testing.T
	conn *websocket.Conn
}

// enter is subscribe, and checks the members that the tab is sent.
func (s *server) enter(user, members string) *tab {
	s.t.Helper()
	b := s.subscribe(user)
	b.expect("presence " + members)
	return b
}

// subscribe returns a user's tab once its subscription to the room is confirmed.
func (s *server) subscribe(user string) *tab {
	s.t.Helper()
	conn, _, err := websocket.Dial(s.t.Context(), "ws://"+s.http+"/ws?token="+tokenOf(s.t, user), nil) //nolint:bodyclose // the library does
	must(s.t, err)
	b := &tab{s.t, conn}
	s.t.Cleanup(b.close)
	b.send(`{"id":1,"op":"subscribe","channels":["room"],"presence":true}`)
	b.expect("reply 1")
	return b
}

func (b *tab) close() { _ = b.conn.CloseNow() }

func (b *tab) send(request string) {
	b.t.Helper()
	must(b.t, b.conn.Write(b.t.Context(), websocket.MessageText, []byte(request)))
}

// next returns a frame as "reply 1", "join one" or "presence one two". It passes over gaps, which follow a crash.
func (b *tab) next() (string, error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), 2*redistest.Patience)
	defer cancel()
	_, data, err := b.conn.Read(ctx)
	if err != nil {
		return "", err
	}
	var frame struct {
		ID          int
		Event, User string
		Error       any
		Members     []struct{ User string }
	}
	switch err := json.Unmarshal(data, &frame); {
	case err != nil || frame.Error != nil:
		return string(data), err
	case frame.Event == "":
		return fmt.Sprint("reply ", frame.ID), nil
	case frame.Event == "gap":
		return b.next()
	}
	text := strings.TrimSpace(frame.Event + " " + frame.User)
	for _, m := range frame.Members {
		text += " " + m.User
	}
	return text, nil
}

func (b *tab) expect(frames ...string) {
	b.t.Helper()
	for _, want := range frames {
		if got, err := b.next(); got != want || err != nil {
			b.t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
}

// expectClose passes over what comes before the close frame.
func (b *tab) expectClose(code websocket.StatusCode) {
	b.t.Helper()
	var err error
	for err == nil {
		_, err = b.next()
	}
	if websocket.CloseStatus(err) != code {
		b.t.Fatalf("got %v, want the close code %d", err, code)
	}
}

// expectNoLeave has a visitor come and go on a node. The watcher sees it leave after the grace period of all who went before.
func (b *tab) expectNoLeave(s *server, members string) {
	b.t.Helper()
	visitor := s.enter("visitor", members)
	b.expect("join visitor")
	visitor.close()
	b.expect("leave visitor")
}
