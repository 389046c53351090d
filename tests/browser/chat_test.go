package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/grapevine-pubsub/grapevine/internal/chrometest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var screenshot = flag.Bool("screenshot", false, "remake docs/chat.png; with -artifacts, keep dark and narrow views too")

// guest is a tab with the chat.
type guest struct {
	*chrometest.Tab
	t *testing.T
}

// enter opens a room in the next guest's tab. The first guest starts the Chromium.
func (s *site) enter(first *guest, room, status string) *guest {
	s.t.Helper()
	g, page := &guest{t: s.t}, "http://"+s.addr+"/?"+url.Values{"room": {room}, "status": {status}}.Encode()
	if first == nil {
		g.Tab = chrometest.Browse(s.t, page)
	} else {
		g.Tab = first.Another(s.t, page)
	}
	g.Await(`document.querySelector("#members .own")`)
	return g
}

func literal(value any) string {
	text, _ := json.Marshal(value) // only strings and lists of them
	return string(text)
}

func (g *guest) run(script string) {
	g.t.Helper()
	g.Do(chromedp.Evaluate[chromedp.Void]("(async () => {"+script+"})()", chromedp.EvalAwaitPromise))
}

// say sends a line, and waits until it has come back.
func (g *guest) say(text string) {
	g.t.Helper()
	g.run(`document.querySelector("#text").value = ` + literal(text) + `; document.querySelector("#send").click()`)
	g.Await(`[...document.querySelectorAll(".own .text")].at(-1)?.textContent === ` + literal(text))
}

// expect waits until the elements of a selector have exactly these texts.
func (g *guest) expect(selector string, want ...string) {
	g.t.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			g.t.Logf("got  %q\nwant %q", got, want)
		}
	}()
	g.Until("the texts of "+selector, func() bool {
		got = chrometest.Value[[]string](g.Tab, fmt.Sprintf("[...document.querySelectorAll(%q)].map((e) => e.textContent)", selector))
		return slices.Equal(got, want)
	})
}

// expectForbidden makes requests with the guest's own token for a room, as the page would not.
func (g *guest) expectForbidden(room string, requests ...string) {
	g.t.Helper()
	g.run(`
		const { connect } = await import("/grapevine.js");
		const init = { method: "POST", headers: { Authorization: "Bearer " + sessionStorage.session }, body: new URLSearchParams({ room: ` + literal(room) + ` }) };
		const { token } = await (await fetch("/api/token", init)).json();
		const client = connect("/", { getToken: () => token, onError() {} });
		window.outcomes = await Promise.all([` + strings.Join(requests, ",") + `].map((done) => done.then(() => "allowed", (error) => error.code)));
		client.close();`)
	for i, outcome := range chrometest.Value[[]string](g.Tab, "outcomes") {
		if outcome != "forbidden" {
			g.t.Errorf("%s: %s", requests[i], outcome)
		}
	}
}

func TestChatThroughAProxy(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	redistest.Tool(t, "chromium")
	const tokenLifetime = 8 * time.Second
	s := startSite(t, tokenLifetime)

	// Two users on different nodes chat, and see each other.
	one := s.enter(nil, "lobby", "")
	two := s.enter(one, "lobby", "")
	firstTokensExpire := time.Now().Add(tokenLifetime)
	doomed, _ := s.connectionOf("guest-1", s.nodes)
	home, connection := s.connectionOf("guest-2", s.nodes)
	if doomed == home {
		t.Fatal("nginx has sent both to one node")
	}
	one.say("hello")
	two.expect(".text", "hello")
	two.say("hello to you")
	lines := []string{"hello", "hello to you"}
	for _, g := range []*guest{one, two} {
		g.expect(".text", lines...)
		g.expect(".sender", "guest-1", "guest-2")
		g.expect(".user", "guest-1", "guest-2")
	}

	// One's node is killed amid messages, which go on until that page is back.
	one.run(`window.states = []; const state = document.querySelector("#state");
		new MutationObserver(() => states.push(state.textContent)).observe(state, { childList: true })`)
	backend := redistest.Dial(t, home.Address)
	publish := func(count int) {
		for range count {
			lines = append(lines, fmt.Sprint("line ", len(lines)))
			backend.Do("PUBLISH", "chat/lobby/server", lines[len(lines)-1])
		}
	}
	publish(50)
	doomed.Crash()
	publish(50)
	one.Until("the page to reconnect", func() bool {
		if len(lines) < 300 { // the page shows no more than 500
			publish(1)
		}
		return one.Holds(`states.join() === "reconnecting,connected"`)
	})
	publish(50)
	one.expect(".text", lines...)
	two.expect(".text", lines...)
	one.say("back")
	lines = append(lines, "back")
	two.expect(".text", lines...)

	// A third user cannot read the room, even from one whose name is a glob.
	three := s.enter(one, "*", "")
	three.expectForbidden("*", `client.subscribe({ pattern: "chat/lobby/*" }).ready`, `client.subscribe({ pattern: "chat/*/*" }).ready`,
		`client.subscribe("chat/lobby/guest-1", { last: 9 }).ready`, `client.subscribe("online/lobby", { presence: true }).ready`,
		`client.publish("chat/lobby/guest-3", "hi")`)
	s.checkStreams()

	// Tokens are refreshed with no break: the connection outlives the token that opened it.
	time.Sleep(time.Until(firstTokensExpire.Add(time.Second / 2)))
	two.say("still here")
	lines = append(lines, "still here")
	survivors := slices.DeleteFunc(slices.Clone(s.nodes), func(n *proctest.Node) bool { return n == doomed })
	if node, id := s.connectionOf("guest-2", survivors); node != home || id != connection {
		t.Errorf("guest-2 has reconnected")
	}
	for _, g := range []*guest{one, two} {
		g.expect(".text", lines...)
		g.expect(".user", "guest-1", "guest-2")
	}
	two.ExpectClean(s.addr)
	three.say("alone")
	three.expect(".text", "alone")
	three.expect(".user", "guest-3")
}

func TestChatKeepsWhatUsersWriteAsText(t *testing.T) {
	t.Parallel()
	redistest.Tool(t, "chromium")
	s := startSite(t, time.Hour)
	const room, status, line = `<img src=x> [a-z]*?\ &room=é`, `<img src=y onerror="alert(1)">`, `<b>guest-2</b> <script>alert(1)</script> {"from":"guest-2"}`
	one := s.enter(nil, room, status)
	one.say(line)
	two := s.enter(one, room, "")
	for _, g := range []*guest{one, two} {
		g.expect(".text", line) // which the second has from history
		g.expect(".sender", "guest-1")
		g.expect(".status", status, "")
		g.expect("#room, [aria-current]", room, room)
		g.expect("img, .text *, .status *")
	}

	// Nobody can write as another user, or as the backend.
	two.expectForbidden(room, `client.publish(`+literal("chat/"+room+"/guest-1")+`, "hi")`, `client.publish(`+literal("chat/"+room+"/server")+`, "hi")`)
	two.run(`document.querySelector("#roll").click()`)
	one.AwaitText(".notice", "guest-2 rolled a ")

	// The link to a room leads to that room, as the same guest.
	two.Do(chromedp.Navigate(chrometest.Value[string](two.Tab, `document.querySelector("[aria-current]").href`)))
	two.expect("#room, .own .user", room, "guest-2")
	two.Do(chromedp.Navigate("http://" + s.addr + "/?room=a/b"))
	two.AwaitText("#problem", "no slash")
	one.expect(".user", "guest-1")
	two.run(`history.back()`) // to a page that the browser may have kept
	one.expect(".user", "guest-1", "guest-2")
	one.ExpectClean(s.addr)
}

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip("pass -screenshot to remake docs/chat.png")
	}
	s := startSite(t, time.Hour)
	one := s.enter(nil, "lobby", "trying the example")
	two, three := s.enter(one, "lobby", "on another node"), s.enter(one, "lobby", "on a third")
	s.enter(one, "lobby", "just reading")
	two.say("Hello from the second tab.")
	one.say("Hello! We are on different nodes, and it is one room.")
	three.say("I reloaded the page, and the earlier lines came back.")
	two.say("Can the backend speak too?")
	one.run(`document.querySelector("#roll").click()`)
	one.AwaitText(".notice", "rolled")
	one.say("That line was a PUBLISH from an ordinary Redis client.")
	one.expect("#count", "4")
	one.Capture("../../docs/chat.png", "light", 1100)
	one.Capture(filepath.Join(t.ArtifactDir(), "dark.png"), "dark", 1000)
	one.Capture(filepath.Join(t.ArtifactDir(), "narrow.png"), "light", 380)
}
