// Package chrometest opens pages in a headless Chromium.
package chrometest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Tab is a page that is closed when its test ends.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu                sync.Mutex
	console, requests []string
}

// Browse opens a page in a Chromium of its own, which can reach nothing but 127.0.0.1.
func Browse(t testing.TB, page string) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(redistest.Tool(t, "chromium")), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1280, 800))
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	return open(ctx, t, page)
}

// Another opens a page in the same Chromium, which is much quicker than starting one. The test may be a subtest.
func (b *Tab) Another(t testing.TB, page string) *Tab {
	t.Helper()
	return open(b.ctx, t, page)
}

func open(parent context.Context, t testing.TB, page string) *Tab {
	t.Helper()
	ctx, stop := chromedp.NewContext(parent)
	t.Cleanup(stop)
	b := &Tab{t: t, ctx: ctx}
	b.must(chromedp.Listen(b.ctx, func(event any) {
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
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if t.Failed() {
			t.Logf("the console of %s has %q", page, b.console)
		}
	})
	b.Do(chromedp.Navigate(page))
	return b
}

func (b *Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Tab) note(list *[]string, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, text)
}

// Do runs steps.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, redistest.Patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// Await waits until a script's value is truthy.
func (b *Tab) Await(script string) {
	b.t.Helper()
	b.Until(script, func() bool { return b.Holds(script) })
}

// Until is redistest.Eventually for a condition that asks the page, which costs too much to do without a pause.
func (b *Tab) Until(what string, holds func() bool) {
	b.t.Helper()
	redistest.Eventually(b.t, what, func() bool {
		if holds() {
			return true
		}
		time.Sleep(25 * time.Millisecond)
		return false
	})
}

// Holds reports whether a script's value is truthy.
func (b *Tab) Holds(script string) bool {
	b.t.Helper()
	return Value[bool](b, "!!("+script+")")
}

// Value returns a script's value.
func Value[T any](b *Tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	b.must(err)
	return value
}

// HasText returns a script that tells whether some element of a selector contains a text.
func HasText(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text)
}

// AwaitText waits until some element of a selector contains a text.
func (b *Tab) AwaitText(selector, text string) {
	b.t.Helper()
	b.Await(HasText(selector, text))
}

// ExpectClean checks that the console is empty and that all requests went to one address.
func (b *Tab) ExpectClean(addr string) {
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

// Capture writes a picture of the whole page, in the color scheme light or dark.
func (b *Tab) Capture(path, scheme string, width int64) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
	b.Do(chromedp.EmulateViewport(width, 600))
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.must(err)
	b.must(os.WriteFile(path, picture, 0o644))
}
