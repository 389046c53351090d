package web

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/grapevine-pubsub/grapevine/internal/chrometest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var screenshot = flag.Bool("screenshot", false, "remake docs/status-page.png; with -artifacts, keep dark and narrow views too")

// startBlockingDirectLinks starts a node behind a proxy that drops the direct links of one other node.
func startBlockingDirectLinks(t *testing.T, blocked string, settings ...string) *nodetest.Node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	port := freePort(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go proxyUnlessBlocked(conn, "127.0.0.1:"+port, blocked)
		}
	}()
	return nodetest.Start(t, append(settings, "gossip-port", port, "advertise", listener.Addr().String())...)
}

// proxyUnlessBlocked reads the hello of docs/link-protocol.md to see who is calling. It ends with either side.
func proxyUnlessBlocked(from net.Conn, addr, blocked string) {
	defer from.Close()
	to, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer to.Close()
	go func() {
		_, _ = io.Copy(from, to)
		from.Close()
	}()
	var head [5]byte // the preamble and the hello's length
	if _, err := io.ReadFull(io.TeeReader(from, to), head[:]); err == nil && head[0] == 'G' {
		var hello struct{ Name, Via string }
		text := make([]byte, binary.LittleEndian.Uint16(head[3:]))
		if _, err := io.ReadFull(from, text); err != nil || json.Unmarshal(text, &hello) != nil || hello.Name == blocked && hello.Via == "" {
			return
		}
		_, _ = to.Write(text) // the copy meets any failure
	}
	_, _ = io.Copy(to, from)
}

// startRelayedCluster starts node1 to node3. The last two are linked only through the first.
func startRelayedCluster(t *testing.T) []*nodetest.Node {
	hub := nodetest.Start(t, "name", "node1")
	return []*nodetest.Node{
		hub,
		startBlockingDirectLinks(t, "node3", "name", "node2", "join", hub.MeshAddr()),
		startBlockingDirectLinks(t, "node2", "name", "node3", "join", hub.MeshAddr()),
	}
}

func awaitLinks(b *chrometest.Tab, direct, relayed, broken int) {
	b.Await(fmt.Sprintf(`["direct", "relayed", "broken"].map((kind) => document.querySelectorAll("#mesh line." + kind).length).join() === "%d,%d,%d"`,
		direct, relayed, broken))
}

func tail(b *chrometest.Tab, pattern string) {
	b.Do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`document.querySelector("input").value = %q; document.querySelector("button").click()`, pattern)))
}

func TestPageDrawsTheMesh(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	redistest.Tool(t, "chromium")
	nodes := startRelayedCluster(t)
	doomed := startProcess(t, proctest.Binary(t), "--name", "node4", "--join", nodes[0].MeshAddr())
	b := chrometest.Browse(t, "http://"+nodes[0].HTTPAddr())
	awaitLinks(b, 5, 1, 0)
	visit(t, nodes[1].HTTPAddr()).awaitMetric(`peer_relayed{peer="node3"}`, "1")
	redistest.Eventually(t, "top to reach a peer through the relay", func() bool {
		return len(nodes[1].Dial().Do("MESH", "TOP").Field("nodes").Items) == 4
	})
	b.AwaitText("#members tr", doomed.Address+"alivedirect")
	b.AwaitText("#events tr", "joinnode4"+redistest.Dial(t, doomed.Address).Do("MESH", "NODES").Items[0].Field("boot").Text)
	doomed.Crash()
	awaitLinks(b, 2, 1, 3)
	b.AwaitText("#top-trouble", "node4 (unreachable)")

	stall(t, nodes[0].Addr(), "<i>slow</i>")
	b.AwaitText("#slowest td", "<i>slow</i>")
	b.Await(`document.querySelector("[data-counter=published] polyline").getAttribute("points").split(" ").some((p) => !p.endsWith(",20"))`)
	b.AwaitText("[data-counter=published] b", "/s")
	b.ExpectClean(nodes[0].HTTPAddr())
}

func TestPageShowsTheVotersAndALostMajority(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	redistest.Tool(t, "chromium")
	const voters = "a,<i>b</i>"
	n := nodetest.Start(t, "name", "a", "shared-keys", voters)
	doomed := startProcess(t, proctest.Binary(t), "--name", "<i>b</i>", "--shared-keys", voters, "--dir", t.TempDir(), "--join", n.MeshAddr())
	b := chrometest.Browse(t, "http://"+n.HTTPAddr())
	b.AwaitText("#leader", "leads in term")
	b.AwaitText("#voters tr", "follower0")
	b.Await(`!document.getElementById("shared-keys").hidden && document.getElementById("trouble").textContent === ""`)
	doomed.Crash()
	b.AwaitText("#trouble", "no majority")
	b.AwaitText("#voters tr", "<i>b</i>unknown")
	b.Await(`!document.querySelector("i")`)
	b.ExpectClean(n.HTTPAddr())
}

func TestPageBehindAPasswordShowsMarkupAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="alert(1)"></td><script>alert(2)</script>`
	n := nodetest.Start(t, "requirepass", password, "name", "<i>node</i>")
	subscriber, publisher := n.Dial(), n.Dial()
	subscriber.Check("+OK", "AUTH", password)
	publisher.Check("+OK", "AUTH", password)
	subscriber.Do("SUBSCRIBE", markup, strings.Repeat("long", 1000))

	b := chrometest.Browse(t, "http://"+url.UserPassword("anyone", password).String()+"@"+n.HTTPAddr())
	b.AwaitText("#channels td", markup)
	b.AwaitText("#channels td", "long…")
	b.AwaitText("#mesh text", "<i>node</i>")
	tail(b, "<*")
	b.AwaitText("#tail-state", "listening")
	publisher.Check(":2", "PUBLISH", markup, "<i>payload</i>")
	publisher.Check(":2", "PUBLISH", markup, "\xff")
	b.AwaitText("#tail tr", markup+"<i>payload</i>")
	b.AwaitText("#tail td", "base64:/w==")
	publisher.Check("+OK", "CLIENT", "SETNAME", "<i>publisher</i>")
	redistest.Eventually(t, "the page to name the publisher and its channels", func() bool {
		publisher.Do("PUBLISH", markup, "")
		publisher.Do("PUBLISH", "\xff\u202e", "")
		return b.Holds(chrometest.HasText("#publishers td", "<i>publisher</i>")) && b.Holds(chrometest.HasText("#busiest td", markup)) && b.Holds(chrometest.HasText("#busiest td", `\xff\u202e`))
	})
	b.Await(`!document.querySelector("main img, main script, i")`)
	b.Do(chromedp.EmulateViewport(360, 700))
	b.Await("document.documentElement.scrollWidth <= 360")
	tail(b, "<*")
	redistest.Eventually(t, "the tail to stop", func() bool { return publisher.Do("PUBSUB", "NUMPAT").Text == "0" })
	b.ExpectClean(n.HTTPAddr())

	tail(b, strings.Repeat("x", 600))
	b.AwaitText("#tail-state", "max-pattern-len")
	must(t, n.Close())
	b.AwaitText("#trouble", "does not answer")
}

func TestPageShowsWarningsAsText(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: n.HTTPAddr()})
	proxy.ModifyResponse = func(r *http.Response) error {
		body, err := io.ReadAll(r.Body)
		r.Body.Close()
		r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), `"warnings":[]`, `"warnings":["<i>one</i>","two"]`, 1)))
		r.Header.Del("Content-Length")
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	b := chrometest.Browse(t, front.URL)
	b.Await(`[...document.querySelectorAll("#warnings p")].map((p) => p.textContent).join() === "<i>one</i>,two"`)
}

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip("pass -screenshot to remake docs/status-page.png")
	}
	nodes := startRelayedCluster(t)
	for _, name := range []string{"node4", "node5"} {
		nodes = append(nodes, nodetest.Start(t, "name", name, "join", nodes[0].MeshAddr()))
	}
	home := nodes[1]
	stall(t, home.Addr(), "report-worker")
	channels := []string{"prices.eur", "chat.lobby", "orders.created", "cache.invalidate"}
	for i := range 24 {
		c := nodes[i%len(nodes)].Dial()
		c.Do(append([]string{"SUBSCRIBE"}, channels[:1+i*i%7%len(channels)]...)...)
		go func() { _, _ = io.Copy(io.Discard, c.Socket) }()
	}
	b := chrometest.Browse(t, "http://"+home.HTTPAddr())
	awaitLinks(b, 9, 1, 0)
	tail(b, "orders.*")
	b.AwaitText("#tail-state", "listening")
	here, there := home.Dial(), nodes[3].Dial()
	here.Check("+OK", "CLIENT", "SETNAME", "price-feed")
	there.Check("+OK", "CLIENT", "SETNAME", "shop")
	for began, i := time.Now(), 0; time.Since(began) < 20*time.Second; i++ {
		here.Do("PUBLISH", channels[i%4/3], "1.0842")
		if i%3 == 0 {
			there.Do("PUBLISH", channels[0], "1.0843")
		}
		if time.Since(began) > 17*time.Second && i%1000 == 0 {
			there.Do("PUBLISH", "orders.created", fmt.Sprintf(`{"order":%d,"items":%d}`, 1000+i/1000, 1+i%7))
		}
		if i%10 == 0 {
			time.Sleep(3 * time.Millisecond)
		}
	}

	b.Capture("../../docs/status-page.png", "light", 1280)
	b.Capture(filepath.Join(t.ArtifactDir(), "dark.png"), "dark", 1000)
	b.Capture(filepath.Join(t.ArtifactDir(), "narrow.png"), "light", 380)
	b.ExpectClean(home.HTTPAddr())
}
