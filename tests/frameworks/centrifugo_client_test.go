package frameworks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const centrifugoKey = "key"

// centrifugoConfig takes a port, the Redis address and the key. It turns on what is tested, and no more.
const centrifugoConfig = `{
	"http_server": {"address": "127.0.0.1", "port": %d},
	"usage_stats": {"disabled": true},
	"engine": {"type": "redis", "redis": {"address": %q}},
	"http_api": {"key": %[3]q},
	"client": {"token": {"hmac_secret_key": %[3]q}},
	"channel": {"without_namespace": {
		"allow_subscribe_for_client": true,
		"presence": true, "join_leave": true, "force_push_join_leave": true,
		"history_size": 5, "history_ttl": "300s", "force_recovery": true
	}}
}`

// centrifugo is one Centrifugo process.
type centrifugo struct{ program, config, address string }

func startCentrifugo(t *testing.T, program, server string) centrifugo {
	t.Helper()
	port := redistest.FreePort(t)
	c := centrifugo{program, filepath.Join(t.TempDir(), "config.json"), "127.0.0.1:" + strconv.Itoa(port)}
	must(t, os.WriteFile(c.config, fmt.Appendf(nil, centrifugoConfig, port, server, centrifugoKey), 0o600))
	// Its variables would override the file, so it gets none.
	proctest.Start(t, nil, "env", "-i", program, "--config", c.config)
	redistest.Eventually(t, "Centrifugo to listen", func() bool {
		conn, err := redistest.Connect(c.address)
		return err == nil && conn.Close() == nil
	})
	return c
}

type position struct {
	Offset int
	Epoch  string
}

type publication struct {
	Offset int
	Data   int
}

type member struct{ User string }

// result has the fields that the tests read from any of Centrifugo's answers.
type result struct {
	position
	Publications []publication
	Recovered    bool
	Presence     map[string]member
	Clients      int `json:"num_clients"`
	Users        int `json:"num_users"`
	Nodes        []json.RawMessage
}

// call uses the server API.
func (c centrifugo) call(t *testing.T, method, format string, values ...any) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	body := strings.NewReader(fmt.Sprintf(format, values...))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+"/api/"+method, body)
	must(t, err)
	request.Header.Set("X-API-Key", centrifugoKey)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	var answer struct {
		Error  json.RawMessage
		Result result
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != nil {
		t.Fatalf("%s: %s, %s, %v", method, response.Status, answer.Error, err)
	}
	return answer.Result
}

// browser is a user's WebSocket, which speaks Centrifugo's JSON protocol.
type browser struct {
	t      *testing.T
	socket *websocket.Conn
	unread []frame
}

type frame struct {
	ID        int
	Error     json.RawMessage
	Subscribe result
	Push      struct {
		Pub         *publication
		Join, Leave struct{ Info member }
	}
}

func (c centrifugo) connect(t *testing.T, user string) *browser {
	t.Helper()
	token, err := exec.Command("env", "-i", c.program, "gentoken", "--quiet", "--config", c.config, "--user", user).Output()
	must(t, err)
	socket, _, err := websocket.Dial(t.Context(), "ws://"+c.address+"/connection/websocket", nil)
	must(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	b := &browser{t: t, socket: socket}
	b.send(`{"id": 1, "connect": {"token": %q}}`, bytes.TrimSpace(token))
	b.await("the connection", func(f frame) bool { return f.ID == 1 })
	return b
}

// subscribe asks for what followed a position too, if there is one.
func (b *browser) subscribe(channel string, since position) result {
	b.t.Helper()
	b.send(`{"id": 2, "subscribe": {"channel": %q, "recover": %t, "offset": %d, "epoch": %q}}`,
		channel, since != position{}, since.Offset, since.Epoch)
	return b.await("the subscription", func(f frame) bool { return f.ID == 2 }).Subscribe
}

func (b *browser) send(format string, values ...any) {
	b.t.Helper()
	must(b.t, b.socket.Write(b.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, values...)))
}

// await discards frames until one matches.
func (b *browser) await(what string, matches func(frame) bool) frame {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), redistest.Patience)
	defer cancel()
	for {
		for len(b.unread) > 0 {
			next := b.unread[0]
			if b.unread = b.unread[1:]; next.Error != nil {
				b.t.Fatalf("waiting for %s: %s", what, next.Error)
			}
			if matches(next) {
				return next
			}
		}
		_, message, err := b.socket.Read(ctx)
		if err != nil {
			b.t.Fatalf("waiting for %s: %v", what, err)
		}
		for line := range bytes.Lines(message) {
			var f frame
			must(b.t, json.Unmarshal(line, &f))
			b.unread = append(b.unread, f)
		}
	}
}
