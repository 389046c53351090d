package web

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/wstest"
)

func withTokens(settings ...string) []string { return append(settings, "token-secret", wstest.Secret) }

// openSocket connects a user who may use every channel.
func openSocket(t testing.TB, n *nodetest.Node, sub string) *wstest.Client {
	t.Helper()
	return wstest.Dial(t, n.HTTPAddr(), wstest.Token(t, sub, "*"))
}

func TestWebSocketsAreSubscribersOnEveryNode(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, withTokens()...)
	one, two, backend := wstest.Dial(t, nodes[0].HTTPAddr(), ""), openSocket(t, nodes[1], "two"), nodes[0].Dial()
	one.Check(`{"id":1,"op":"auth","token":"`+wstest.Token(t, "user one", "*")+`"}`, `{"id":1}`)
	one.Check(`{"id":2,"op":"subscribe","channels":["room","room"]}`, `{"id":2}`)
	for i := range 50 { // a confirmation means that every node knows
		two.Check(fmt.Sprintf(`{"id":"s","op":"subscribe","channels":["c%d"]}`, i), `{"id":"s"}`)
		backend.Check(":1", "PUBLISH", fmt.Sprint("c", i), "")
		two.Expect(message(fmt.Sprint("c", i), ""))
	}
	two.Check(`{"id":3,"op":"subscribe","patterns":["r*"]}`, `{"id":3}`)
	two.Check(`{"id":4,"op":"publish","channel":"other","payload_base64":"/w=="}`, `{"id":4,"receivers":0}`)
	backend.Check(":2", "PUBLISH", "room", "</script>\"\xff")
	encoded := `"channel":"room","payload_base64":"` + base64.StdEncoding.EncodeToString([]byte("</script>\"\xff")) + `"}`
	one.Expect("{" + encoded)
	two.Expect(`{"pattern":"r*",` + encoded)
	backend.Check(`*["room" :1]`, "PUBSUB", "NUMSUB", "room")
	if list := backend.Do("CLIENT", "LIST", "TYPE", "pubsub").Text; !strings.Contains(list, " name=user%20one ") || !strings.Contains(list, "lib-name=websocket") {
		t.Error(list)
	}

	two.Check(`{"id":5,"op":"unsubscribe","patterns":["r*"],"channels":["never"]}`, `{"id":5}`)
	two.Check(`{"id":6,"op":"publish","channel":"room","payload":"é\n"}`, `{"id":6,"receivers":1}`)
	one.Expect(`{"channel":"room","payload":"é\n"}`)
	must(t, one.Conn.Close(websocket.StatusNormalClosure, "bye"))
	redistest.Eventually(t, "the end of the subscription", func() bool { return backend.Do("PUBLISH", "room", "").Text == "0" })
	two.Check(`{"op":"ping"}`, `{"id":null}`)
}

func TestAllKindsOfSubscriberShareAChannelInOrder(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("history", "kept")...)
	sockets, backend, redis := []*wstest.Client{openSocket(t, n, "a"), openSocket(t, n, "b")}, n.Dial(), n.Dial()
	for _, c := range sockets {
		c.Check(`{"id":1,"op":"subscribe","channels":["live","kept"]}`, confirmedInPart)
	}
	events := visit(t, n.HTTPAddr()).subscribe("channel=live&channel=kept&token=" + wstest.Token(t, "c", "*"))
	redis.Do("SUBSCRIBE", "live")
	channel := func(i int) string { return []string{"live", "kept"}[i/5%2] }
	payload := func(i int) string {
		return fmt.Sprint(i, strings.Repeat("x", []int{0, 900, 900, 5 << 10, 0, 0, 20 << 10}[i%7]))
	}
	for i := range 100 {
		if i == 50 {
			backend.Send("MULTI")
		}
		backend.Send("PUBLISH", channel(i), payload(i))
	}
	backend.Send("EXEC")
	for i := range 100 {
		for _, c := range sockets {
			if f := c.Next(); f.Channel != channel(i) || f.Payload != payload(i) || (f.Cursor != "") != (f.Channel == "kept") {
				t.Fatalf("message %d: got %.100s", i, f.Text)
			}
		}
		if events.expect(message(channel(i), payload(i))); channel(i) == "live" && redis.Next().Items[2].Text != payload(i) {
			t.Fatalf("message %d differs in RESP", i)
		}
	}
}

func TestLargeMessagesReachWebSocketsWhole(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no", withTokens("history", "kept")...)
	plain := nodetest.Start(t, withTokens("history", "kept", "join", n.MeshAddr())...)
	backend := n.dial()
	redistest.Eventually(t, "the link", func() bool { return backend.Do("MESH", "INFO").InfoField("mesh_links") == "1" })
	clients := []*wstest.Client{n.openSocket(wstest.Token(t, "a", "*")), openSocket(t, plain, "b")}
	payloads := []string{"before", strings.Repeat("\x00é\"", 300_000), "after"}
	for _, channel := range []string{"live", "kept"} {
		for _, c := range clients {
			c.Send(`{"id":1,"op":"subscribe","channels":["` + channel + `"]}`)
			c.Next()
		}
		for _, payload := range payloads {
			backend.Check(":2", "PUBLISH", channel, payload)
		}
		if channel == "kept" {
			clients = append(clients, openSocket(t, plain, "late"))
			clients[2].Check(`{"id":1,"op":"subscribe","channels":["kept"],"cursor":"0"}`, `{"id":1,"cursor":"0"}`)
		}
		for i, c := range clients {
			for _, payload := range payloads {
				if f := c.Next(); f.Payload != payload || f.Channel != channel {
					t.Fatalf("client %d on %s: got %.100s", i, channel, f.Text)
				}
			}
		}
	}
}

func (n secureNode) openSocket(token string) *wstest.Client {
	return wstest.DialURL(n.t, "wss://"+n.HTTPAddr()+"/ws", &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: n.as(nil)}}, HTTPHeader: http.Header{"Authorization": {"Bearer " + token}},
	})
}

const pythonClient = `
import json, sys, websocket
url, token, authority = sys.argv[1:]
ws = websocket.create_connection(url, timeout=30, sslopt={"ca_certs": authority})
def ask(**request):
    ws.send(json.dumps(request))
    print(ws.recv())
ask(id=1, op="auth", token=token)
ask(id=2, op="subscribe", channels=["room"])
ws.ping("there?")
print(ws.recv_data_frame(control_frame=True)[1].data.decode())
ws.send_frame(websocket.ABNF.create_frame('{"id":3,"op":"publish",', websocket.ABNF.OPCODE_TEXT, 0))
ws.send_frame(websocket.ABNF.create_frame('"channel":"room","payload":"\\ud83c\\udf47"}', websocket.ABNF.OPCODE_CONT, 1))
print(json.loads(ws.recv())["payload"] == "\U0001f347", ws.recv())
ws.close()
`

func TestPythonIsAClient(t *testing.T) {
	t.Parallel()
	python := redistest.Tool(t, "/usr/bin/python3")
	if exec.Command(python, "-c", "import websocket").Run() != nil {
		redistest.Missing(t, "python3-websocket")
	}
	secure := startSecure(t, "yes", withTokens()...) // a token needs no client certificate
	for _, url := range []string{"ws://" + nodetest.Start(t, withTokens()...).HTTPAddr(), "wss://" + secure.HTTPAddr()} {
		expectRun(t, []string{python, "-c", pythonClient, url + "/ws", wstest.Token(t, "u", "room"), secure.ca.certFile}, 0,
			"{\"id\":1}\n{\"id\":2}\nthere?\nTrue {\"id\":3,\"receivers\":1}\n")
	}
}

func TestRefusedRequestsLeaveTheConnectionOpen(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	c := wstest.Dial(t, n.HTTPAddr(), wstest.Token(t, "u", "*", "__grapevine__:events"))
	for request, cause := range map[string]string{
		``:                                   "JSON object",
		`[1]`:                                "JSON object",
		`{"id":1,"op":"ping"} {}`:            "JSON object",
		`{"id":{},"op":"ping"}`:              "id is",
		`{"id":1,"op":"<b>"}`:                `"<b>"`,
		`{"id":1,"op":"subscribe"}`:          "name channels or patterns",
		`{"op":"subscribe","channels":"a"}`:  "in channels, a list of strings",
		`{"op":"subscribe","channels":[1]}`:  "in channels, a string",
		`{"op":"publish","payload":"p"}`:     "takes a channel",
		`{"op":"publish","payload":{"a":1}}`: "in payload, a string",
		`{"op":"publish","channel":"c","payload_base64":"!"}`:            "payload_base64",
		`{"op":"publish","channel":"__grapevine__:events","payload":""}`: "reserved",
		`{"op":"subscribe","channels":["a"],"cursor":"nonsense"}`:        "malformed cursor",
		`{"op":"subscribe","channels":["a"],"cursor":"0"}`:               "--history",
		`{"op":"subscribe","channels":["a"],"last":1}`:                   "--history",
		`{"op":"subscribe","channels":["a"],"last":-1}`:                  "negative",
		`{"op":"subscribe","patterns":["a"],"presence":true}`:            "only patterns",
	} {
		c.ExpectRefusal(request, "bad_request", cause)
	}
	c.ExpectRefusal(`{"op":"subscribe","channels":["a"],"patterns":["`+strings.Repeat("x", 600)+`"]}`, "limit", "max-pattern-len")
	c.Check(`{"id":7,"op":"publish","channel":"a","payload":""}`, `{"id":7,"receivers":0}`)
}

func TestWebSocketOfAUserFollowsItsRules(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "requirepass", password, "history", "kept", "user", "app on >pw +subscribe &kept")
	visit(t, n.HTTPAddr()).expect("GET /ws", "", http.StatusUnauthorized, "password")
	c, admin := wstest.DialURL(t, "ws://app:pw@"+n.HTTPAddr()+"/ws", nil), n.Dial()
	c.ExpectRefusal(`{"op":"auth","token":"t"}`, "unauthorized", "--token-secret")
	c.ExpectRefusal(`{"op":"subscribe","channels":["kept","other"]}`, "forbidden", "channel")
	c.ExpectRefusal(`{"op":"subscribe","channels":["kept"],"cursor":"0"}`, "forbidden", "'history'")
	c.ExpectRefusal(`{"op":"subscribe","channels":["kept"],"presence":true}`, "bad_request", "needs a token")
	c.ExpectRefusal(`{"op":"publish","channel":"kept","payload":""}`, "forbidden", "'publish'")
	c.Check(`{"id":1,"op":"subscribe","channels":["kept"]}`, `{"id":1,"cursor":"CURSOR"}`)
	admin.Check("+OK", "AUTH", password)
	admin.Check("+OK", "ACL", "SETUSER", "app", "resetchannels")
	admin.Check(":0", "PUBLISH", "kept", "hidden")
	if _, text, err := c.Conn.Read(t.Context()); err == nil {
		t.Errorf("got %s", text)
	}
}

func TestPublishWaitsOutAPause(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	c, admin := openSocket(t, n, "u"), n.Dial()
	admin.Check("+OK", "CLIENT", "PAUSE", "60000", "WRITE")
	c.Send(`{"id":1,"op":"publish","channel":"c","payload":"p"}`)
	c.Send(`{"id":2,"op":"ping"}`)
	redistest.Eventually(t, "the publish to wait", func() bool { return admin.Do("INFO", "clients").InfoField("blocked_clients") == "1" })
	listener := n.Dial()
	listener.Do("SUBSCRIBE", "c")
	admin.Check("+OK", "CLIENT", "UNPAUSE")
	c.Expect(`{"id":1,"receivers":1}`, `{"id":2}`)
	listener.Expect(`*["message" "c" "p"]`)
}

func TestStoppingTellsWebSocketsToReconnectOneByOne(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	anonymous, closedAt := wstest.Dial(t, n.HTTPAddr(), ""), make([]time.Time, 30)
	var readers sync.WaitGroup
	for i := range closedAt {
		c := openSocket(t, n, fmt.Sprint(i))
		c.Check(`{"id":1,"op":"ping"}`, `{"id":1}`)
		readers.Go(func() {
			if _, _, err := c.Conn.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusServiceRestart {
				t.Error(err)
			}
			closedAt[i] = time.Now()
		})
	}
	began := time.Now()
	readers.Go(func() { must(t, n.Close()) })
	anonymous.ExpectClosed(websocket.StatusServiceRestart, "stopping")
	readers.Wait()
	if last := slices.MaxFunc(closedAt, time.Time.Compare); last.Sub(began) < 29*20*time.Millisecond {
		t.Errorf("all were closed within %v", last.Sub(began))
	}
}

func TestMeshGapReachesLiveSubscriptions(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	start := func() *process {
		return startProcess(t, proctest.Binary(t), "--name", "peer", "--join", n.MeshAddr())
	}
	c := openSocket(t, n, "u")
	c.Check(`{"id":1,"op":"subscribe","channels":["live"]}`, `{"id":1}`)
	peer := start()
	redistest.Dial(t, peer.Address).Check(":1", "PUBLISH", "live", "")
	c.Expect(message("live", ""))
	peer.Crash()
	start()
	c.Expect(`{"event":"gap"}`)
}
