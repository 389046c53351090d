package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/grapevine-pubsub/grapevine/internal/chrometest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func documentedLoop(t testing.TB) string {
	doc, err := os.ReadFile("../../docs/http.md")
	must(t, err)
	_, section, _ := strings.Cut(string(doc), "## Event streams")
	_, rest, _ := strings.Cut(section, "```js\n")
	loop, _, _ := strings.Cut(rest, "```")
	return loop
}

func TestEventSourceOutlivesItsNodes(t *testing.T) {
	t.Parallel()
	redistest.Tool(t, "chromium")
	survivor := nodetest.Start(t, "history", "news")
	join := func(name string) *process {
		return startProcess(t, proctest.Binary(t), "--name", name, "--history", "news", "--join", survivor.MeshAddr())
	}
	first, second := join("first"), join("second")

	var upstream atomic.Pointer[string]
	var failures atomic.Int64
	upstream.Store(&first.HTTP)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: *upstream.Load()}) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			failures.Add(1)
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	t.Cleanup(proxy.Close)

	b := chrometest.Browse(t, proxy.URL+"/healthz")
	b.Do(chromedp.Evaluate[chromedp.Void](documentedLoop(t) + `
		var looped = [], plain = [];
		follow("news", (m) => looped.push(m.payload), () => looped.push("gap"));
		var source = new EventSource("/subscribe?channel=news");
		source.onmessage = (e) => plain.push(JSON.parse(e.data).payload);
		var placed = false;
		source.addEventListener("cursor", () => (placed = true));`))
	visit(t, first.HTTP).awaitMetric("clients", "2")
	b.Await("placed")

	publisher, sent := survivor.Dial(), 0
	publish := func() {
		for range 150 {
			publisher.Do("PUBLISH", "news", fmt.Sprintf("line\n%d", sent))
			sent++
		}
	}
	awaitAll := func(list string) {
		b.Await(fmt.Sprintf(`%s.length === %d && %[1]s.every((text, i) => text === "line\n" + i)`, list, sent))
	}
	publish()
	b.Await("plain.length && looped.length")
	upstream.Store(&second.HTTP)
	first.Crash()
	publish()
	awaitAll("plain")
	awaitAll("looped")

	// This time the proxy answers 502 for a while, which only the documented loop outlasts.
	second.Crash()
	publish()
	b.Await("source.readyState === EventSource.CLOSED")
	redistest.Eventually(t, "the loop to meet a 502", func() bool { return failures.Load() > 2 })
	upstream.Store(new(survivor.HTTPAddr()))
	publish()
	awaitAll("looped")
}
