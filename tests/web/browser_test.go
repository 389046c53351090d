package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// tab is a page in a headless Chromium of its own.
type tab struct {
	t   testing.TB
	ctx context.Context

	mu                sync.Mutex
	console, requests []string
}

// browse opens a page in a browser that can reach nothing but 127.0.0.1.
func browse(t testing.TB, page string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(redistest.Tool(t, "chromium")), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1280, 800))
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	b := &tab{t: t}
	b.ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	must(t, chromedp.Listen(b.ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			b.note(&b.requests, sent.Request.URL)
		}
	}))
	console := chromedp.Console(b.ctx)
	go func() { // it ends with the browser
		for message, err := range console {
			if err != nil {
				return
			}
			b.note(&b.console, message.String())
		}
	}()
	b.do(chromedp.Navigate(page))
	return b
}

func (b *tab) note(list *[]string, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, text)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, redistest.Patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

// await waits until a script's value is truthy.
func (b *tab) await(script string) {
	b.t.Helper()
	redistest.Eventually(b.t, script, func() bool { return b.holds(script) })
}

func (b *tab) holds(script string) bool {
	b.t.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+script+")"))
	must(b.t, err)
	return holds
}

func hasText(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text)
}

// awaitText waits until some element of a selector contains a text.
func (b *tab) awaitText(selector, text string) {
	b.t.Helper()
	b.await(hasText(selector, text))
}

// expectClean checks that the console is empty and that all requests went to one address.
func (b *tab) expectClean(addr string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.console) > 0 || len(b.requests) == 0 {
		b.t.Errorf("after %d requests the console has %q", len(b.requests), b.console)
	}
	for _, request := range b.requests {
		if u, err := url.Parse(request); err != nil || u.Host != addr {
			b.t.Errorf("the page asked for %s", request)
		}
	}
}

func documentedLoop(t testing.TB) string {
	doc, err := os.ReadFile("../../docs/history.md")
	must(t, err)
	_, rest, _ := strings.Cut(string(doc), "```js\n")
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

	b := browse(t, proxy.URL+"/healthz")
	b.do(chromedp.Evaluate[chromedp.Void](documentedLoop(t) + `
		var looped = [], plain = [];
		follow("news", (m) => looped.push(m.payload), () => looped.push("gap"));
		var source = new EventSource("/subscribe?channel=news");
		source.onmessage = (e) => plain.push(JSON.parse(e.data).payload);
		var placed = false;
		source.addEventListener("cursor", () => (placed = true));`))
	visit(t, first.HTTP).awaitMetric("clients", "2")
	b.await("placed")

	publisher, sent := survivor.Dial(), 0
	publish := func() {
		for range 150 {
			publisher.Do("PUBLISH", "news", fmt.Sprintf("line\n%d", sent))
			sent++
		}
	}
	awaitAll := func(list string) {
		b.await(fmt.Sprintf(`%s.length === %d && %[1]s.every((text, i) => text === "line\n" + i)`, list, sent))
	}
	publish()
	b.await("plain.length && looped.length")
	upstream.Store(&second.HTTP)
	first.Crash()
	publish()
	awaitAll("plain")
	awaitAll("looped")

	// This time the proxy answers 502 for a while, which only the documented loop outlasts.
	second.Crash()
	publish()
	b.await("source.readyState === EventSource.CLOSED")
	redistest.Eventually(t, "the loop to meet a 502", func() bool { return failures.Load() > 2 })
	upstream.Store(new(survivor.HTTPAddr()))
	publish()
	awaitAll("looped")
}
