package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/internal/wstest"
)

var tokenRoutes = []string{"GET /subscribe?channel=room", "POST /publish?channel=room", "GET /presence?channel=room", "GET /ws?"}

func TestBadTokensGetInNowhere(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...) // without a password
	sign := func(method jwt.SigningMethod, key any, lasts time.Duration) string {
		text, err := jwt.NewWithClaims(method, jwt.MapClaims{
			"sub": "u", "exp": time.Now().Add(lasts).Unix(), "subscribe": []string{"*"}, "publish": []string{"*"},
		}).SignedString(key)
		must(t, err)
		return text
	}
	s, secret := visit(t, n.HTTPAddr()), []byte(wstest.Secret)
	for text, cause := range map[string]string{
		sign(jwt.SigningMethodHS256, secret, -time.Minute):                       "expired",
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, time.Hour): "algorithm",
		sign(jwt.SigningMethodHS256, append(secret, '!'), time.Hour):             "signature",
		sign(jwt.SigningMethodHS512, secret, time.Hour):                          "algorithm",
		"anything": "not a JWT",
	} {
		for _, route := range tokenRoutes {
			s.expect(route+"&token="+text, "", http.StatusUnauthorized, cause)
			s.with("Authorization", "Bearer "+text).expect(route, "", http.StatusUnauthorized, cause)
		}
		c := wstest.Dial(t, n.HTTPAddr(), "")
		c.ExpectRefusal(`{"id":1,"op":"auth","token":"`+text+`"}`, "unauthorized", cause)
		c.ExpectRefusal(`{"id":2,"op":"subscribe","channels":["room"]}`, "unauthorized", "log in first")
		for _, entry := range n.Logs.All() {
			if strings.Contains(fmt.Sprint(entry.Message, entry.ContextMap()), text) {
				t.Errorf("a token is in the log: %v", entry)
			}
		}
	}
	s.awaitMetric("tokens_refused_total", "45")
	for _, route := range tokenRoutes[:3] {
		s.expect(route, "", http.StatusUnauthorized, "a token is required")
		s.with("Authorization", "Basic YTpi").expect(route, "", http.StatusUnauthorized, "a token is required")
	}
}

func TestTokenOpensItsChannelsAndNothingElse(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	n := nodetest.Start(t, withTokens("requirepass", password, "public-port", port, "pprof", "yes")...)
	text := wstest.Sign(t, token.Claims{Subject: "u", Subscribe: []string{"room.*"}, Publish: []string{"room.7"}, Info: []byte(`{"name":"<b>\"\n"}`)})
	private, public := visit(t, n.HTTPAddr()), visit(t, "127.0.0.1:"+port)
	for _, s := range []site{private, public} {
		s = s.with("Authorization", "Bearer "+text)
		events := s.subscribe("channel=room.7&presence=1")
		const members = `"members":[{"user":"u","info":{"name":"\u003cb\u003e\"\n"}}]}`
		if e := events.next(); e.name != "presence" || e.data != `{"event":"presence","channel":"room.7",`+members {
			t.Fatalf("got %q", e)
		}
		s.expect("GET /presence?channel=room.7", "", http.StatusOK, `{"channel":"room.7","count":1,`+members)
		s.expect("GET /presence?channel=room.7&count=1", "", http.StatusOK, `{"channel":"room.7","count":1}`)
		s.expect("POST /publish?channel=room.7", "hi", http.StatusOK, "")
		events.expect(message("room.7", "hi"))
		for _, request := range []string{
			"GET /subscribe?channel=room.1&channel=user.1", "GET /subscribe?pattern=room.?", "GET /subscribe?pattern=*",
			"POST /publish?channel=room.1", "GET /presence?channel=user.1",
		} {
			s.expect(request, "", http.StatusForbidden, "the token does not allow")
		}
	}
	for _, path := range []string{"/", "/metrics", "/status.json", "/top.json", "/debug/pprof/heap"} {
		private.with("Authorization", "Bearer "+text).expect("GET "+path, "", http.StatusUnauthorized, "password")
		public.with("Authorization", "Bearer "+password).expect("GET "+path, "", http.StatusNotFound, "")
	}
	private.with("Authorization", "Bearer "+password).expect("POST /publish?channel=any", "", http.StatusOK, "0")
	public.with("Authorization", "Bearer "+password).expect("POST /publish?channel=any", "", http.StatusUnauthorized, "not a JWT")
	public.expect("GET /readyz", "", http.StatusOK, "ok")
	public.expect("GET /grapevine.js", "", http.StatusOK, "export function connect")
	n.Dial().Check("-WRONGPASS invalid username-password pair or user is disabled.", "AUTH", text)

	c := wstest.Dial(t, "127.0.0.1:"+port, text)
	c.ExpectRefusal(`{"op":"subscribe","channels":["room.1","user.1"]}`, "forbidden", `subscribe to "user.1"`)
	c.ExpectRefusal(`{"op":"publish","channel":"room.1","payload":""}`, "forbidden", `publish to "room.1"`)
	c.Check(`{"id":1,"op":"subscribe","patterns":["room.*"]}`, `{"id":1}`)
}

func TestReservedChannelsNeedAnExactEntry(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("notify-keyspace-events", "K$", "history", "__kept", "history", "kept")...)
	backend, clients := n.Dial(), []*wstest.Client{openSocket(t, n, "a"), openSocket(t, n, "b"), openSocket(t, n, "late")}
	clients[0].ExpectRefusal(`{"op":"subscribe","channels":["__keyspace@0__:k"]}`, "forbidden", "__keyspace")
	clients[0].ExpectRefusal(`{"op":"subscribe","patterns":["__key*"]}`, "forbidden", "__key")
	exact := wstest.Dial(t, n.HTTPAddr(), wstest.Token(t, "exact", "__keyspace@0__:*"))
	exact.Check(`{"id":1,"op":"subscribe","patterns":["__keyspace@0__:*"]}`, `{"id":1}`)
	for _, c := range clients[:2] {
		c.Check(`{"id":1,"op":"subscribe","patterns":["*"]}`, confirmedInPart)
	}
	backend.Check("+OK", "SET", "k", "v")
	backend.Do("PUBLISH", "__kept", "hidden")
	backend.Do("PUBLISH", "kept", "shown")
	clients[2].Check(`{"id":1,"op":"subscribe","patterns":["*"],"cursor":"0"}`, confirmedInPart)
	for _, c := range clients {
		c.Expect(`{"pattern":"*",` + keptMessage("kept", "shown")[1:])
	}
	exact.Expect(`{"pattern":"__keyspace@0__:*","channel":"__keyspace@0__:k","payload":"set"}`)
}

func TestConnectionEndsWithItsTokenUnlessThatIsRefreshed(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	short := wstest.Sign(t, token.Claims{Subject: "u", Expires: time.Now().Add(3 * time.Second), Subscribe: []string{"a", "b"}})
	refreshed, expiring := wstest.Dial(t, n.HTTPAddr(), short), wstest.Dial(t, n.HTTPAddr(), short)
	events := visit(t, n.HTTPAddr()).subscribe("channel=a&token=" + short)
	refreshed.Check(`{"id":1,"op":"subscribe","channels":["a","b"]}`, `{"id":1}`)
	refreshed.Check(`{"id":2,"op":"auth","token":"`+wstest.Token(t, "u", "a")+`"}`, `{"event":"revoked","channels":["b"]}`, `{"id":2}`)
	refreshed.ExpectRefusal(`{"op":"auth","token":"`+wstest.Token(t, "other", "*")+`"}`, "unauthorized", "another user")
	refreshed.ExpectRefusal(`{"op":"subscribe","channels":["b"]}`, "forbidden", `"b"`)
	expiring.ExpectClosed(4001, "expired")
	if rest, err := io.ReadAll(events.lines); err != nil || !strings.HasSuffix(string(rest), ": the token has expired\n") {
		t.Errorf("the stream ended with %q, error %v", rest, err)
	}
	backend := n.Dial()
	backend.Check(":0", "PUBLISH", "b", "")
	backend.Check(":1", "PUBLISH", "a", "still there")
	refreshed.Expect(message("a", "still there"))
}

func TestTokensEndInTheirOwnOrder(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	lasting := func(d time.Duration) string {
		return wstest.Sign(t, token.Claims{Subject: "u", Expires: time.Now().Add(d)})
	}
	long, shortened := wstest.Dial(t, n.HTTPAddr(), lasting(time.Hour)), wstest.Dial(t, n.HTTPAddr(), lasting(2*time.Hour))
	second, first := wstest.Dial(t, n.HTTPAddr(), lasting(4*time.Second)), wstest.Dial(t, n.HTTPAddr(), lasting(3*time.Second))
	first.ExpectClosed(4001, "expired")
	second.ExpectClosed(4001, "expired")
	// The next token to end is now an hour off.
	shortened.Check(`{"id":1,"op":"auth","token":"`+lasting(3*time.Second)+`"}`, `{"id":1}`)
	shortened.ExpectClosed(4001, "expired")
	long.Check(`{"id":1,"op":"ping"}`, `{"id":1}`)
}

func TestEachLimitOnTokenHoldersIsNamed(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("token-max-frame", "1kb", "token-max-subscriptions", "2", "token-max-connections", "2", "token-publish-rate", "2")...)
	text := wstest.Token(t, "u", "*")
	s, c := visit(t, n.HTTPAddr()).with("Authorization", "Bearer "+text), wstest.Dial(t, n.HTTPAddr(), text)

	c.Check(`{"id":1,"op":"subscribe","channels":["a"]}`, `{"id":1}`)
	c.ExpectRefusal(`{"op":"subscribe","channels":["b"],"patterns":["c"]}`, "limit", "token-max-subscriptions (2)")
	c.Check(`{"id":1,"op":"subscribe","channels":["a","d"]}`, `{"id":1}`)
	s.expect("GET /subscribe?channel=a&channel=b&channel=c", "", http.StatusBadRequest, "token-max-subscriptions (2)")
	s.expect("POST /publish?channel=b", strings.Repeat("x", 1025), http.StatusRequestEntityTooLarge, "token-max-frame (1024 bytes)")

	const publish = `{"id":1,"op":"publish","channel":"b","payload":""}`
	c.Check(publish, `{"id":1,"receivers":0}`)
	c.Check(publish, `{"id":1,"receivers":0}`)
	redistest.Eventually(t, "the rate to be exceeded on a WebSocket", func() bool {
		c.Send(publish)
		return strings.Contains(c.Next().Text, `"code":"rate_limited","message":"this user's messages exceed token-publish-rate (2 a second)"`)
	})
	redistest.Eventually(t, "the rate to be exceeded over HTTP", func() bool {
		response, err := s.send(http.MethodPost, "/publish?channel=b", nil)
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode == http.StatusTooManyRequests && strings.Contains(string(body), "token-publish-rate")
	})
	openSocket(t, n, "other").Check(publish, `{"id":1,"receivers":0}`)
	redistest.Eventually(t, "the rate to allow another", func() bool { c.Send(publish); return c.Next().Error.Code == "" })

	s.subscribe("channel=a")
	s.expect("GET /subscribe?channel=a", "", http.StatusTooManyRequests, "token-max-connections (2)")
	s.expect("GET /presence?channel=a", "", http.StatusTooManyRequests, "token-max-connections (2)")
	wstest.Dial(t, n.HTTPAddr(), text).ExpectClosed(websocket.StatusTryAgainLater, "token-max-connections (2)")
	third, auth := wstest.Dial(t, n.HTTPAddr(), ""), `{"id":1,"op":"auth","token":"`+text+`"}`
	third.ExpectRefusal(auth, "limit", "token-max-connections (2)")
	c.Send(`{"op":"ping"}` + strings.Repeat(" ", 1024))
	c.ExpectClosed(websocket.StatusMessageTooBig, "token-max-frame (1024 bytes)")
	operator := visit(t, n.HTTPAddr())
	operator.awaitMetric("websockets", "1")
	if third.Check(auth, `{"id":1}`); operator.metric("publishes_rate_limited_total") == "0" {
		t.Error("the refused messages were not counted")
	}
}

func TestClientsWithoutATokenGetLittle(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("maxclients", "1")...)
	silent, large, talkative := wstest.Dial(t, n.HTTPAddr(), ""), wstest.Dial(t, n.HTTPAddr(), ""), wstest.Dial(t, n.HTTPAddr(), "")
	openSocket(t, n, "u").Check(`{"id":1,"op":"ping"}`, `{"id":1}`) // they count as no clients
	openSocket(t, n, "u").ExpectClosed(websocket.StatusTryAgainLater, "max number of clients")
	large.Send(strings.Repeat(" ", 9<<10))
	large.ExpectClosed(websocket.StatusMessageTooBig, "before a valid token")
	for range 17 {
		talkative.ExpectRefusal(`{"op":"ping"}`, "unauthorized", "log in first")
	}
	talkative.ExpectClosed(4001, "too many requests")
	silent.ExpectClosed(4001, "within 5s")
}

func TestWebSocketsFollowTheAllowedOrigins(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("http-allow-origin", "https://app.example.com")...)
	visit(t, n.HTTPAddr()).with("Origin", "https://other.example.com").expect("GET /ws", "", http.StatusForbidden, "--http-allow-origin")
	visit(t, n.HTTPAddr()).expect("GET /ws", "", http.StatusBadRequest, "Upgrade")
	for _, origin := range []string{"https://app.example.com", "http://" + n.HTTPAddr()} {
		c := wstest.DialURL(t, "ws://"+n.HTTPAddr()+"/ws?token="+wstest.Token(t, "u"), &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
		c.Check(`{"id":1,"op":"ping"}`, `{"id":1}`)
	}
}

func TestClosingConnectionCountsUntilItIsCut(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("token-max-connections", "1")...)
	unread, backend, s := openSocket(t, n, "u"), n.Dial(), visit(t, n.HTTPAddr())
	unread.Check(`{"id":1,"op":"subscribe","channels":["c"]}`, `{"id":1}`)
	publishMegabytes(backend, "c", 12)
	backend.Check(":1", "MESH", "KICK", "u")
	path := "/presence?channel=c&token=" + wstest.Token(t, "u", "c")
	if status := s.status(path); status != http.StatusTooManyRequests && s.metric("websockets") == "1" {
		t.Errorf("status %d while the first is open", status)
	}
	s.await(path, http.StatusOK)
	s.awaitClientMemory("to be given back", func(bytes float64) bool { return bytes < 1<<20 })
}

func TestRefreshChangesInfo(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	c := openSocket(t, n, "u")
	c.Check(`{"id":1,"op":"subscribe","channels":["c"],"presence":true}`, `{"id":1}`, `{"event":"presence","channel":"c","members":[{"user":"u"}]}`)
	c.Send(`{"id":2,"op":"auth","token":"` + wstest.Sign(t, token.Claims{Subject: "u", Subscribe: []string{"c"}, Info: []byte("7")}) + `"}`)
	c.Next()
	n.Dial().Check(`*["u" "7"]`, "PRESENCE", "c")
}
