package browser

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/redis/go-redis/v9"

	"github.com/grapevine-pubsub/grapevine/internal/chrometest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// TestClient runs the cases of testdata/cases.js, all at once.
func TestClient(t *testing.T) {
	t.Parallel()
	redistest.Tool(t, "chromium")
	n := nodetest.Start(t, "token-secret", secret, "history", "kept.*", "presence-grace", "0")
	small := nodetest.Start(t, "token-secret", secret, "history", "kept.*", "history-bytes", "16kb")
	backend := redis.NewClient(&redis.Options{Addr: n.Addr()})
	defer backend.Close()

	routes := http.NewServeMux()
	node := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.Out.URL.Scheme, r.Out.URL.Host = "http", n.HTTPAddr(); strings.HasPrefix(r.In.URL.RawQuery, "user=small.") {
			r.Out.URL.Host = small.HTTPAddr()
		}
	}}
	routes.Handle("/ws", node)
	routes.Handle("/grapevine.js", node)
	routes.Handle("/", http.FileServer(http.Dir("testdata")))
	type tokenRequest struct {
		token.Claims
		Seconds int
	}
	routes.HandleFunc("/token", answer(func(_ *http.Request, asked tokenRequest) (any, error) {
		asked.Expires = time.Now().Add(time.Duration(asked.Seconds) * time.Second)
		return token.Sign(secret, asked.Claims)
	}))
	routes.HandleFunc("/command", answer(func(r *http.Request, args []any) (any, error) { return backend.Do(r.Context(), args...).Result() }))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	tab := chrometest.Browse(t, server.URL)
	tab.Do(chromedp.Evaluate[chromedp.Void](`import("/cases.js").then(() => {})`, chromedp.EvalAwaitPromise))
	names := slices.Sorted(maps.Keys(chrometest.Value[map[string]any](tab, "results")))
	if len(names) == 0 {
		t.Fatal("there are no cases")
	}
	for _, name := range names {
		result := "results[" + literal(name) + "]"
		for !tab.Holds(result) { // each wait of a case has a limit of its own
			time.Sleep(100 * time.Millisecond)
		}
		t.Run(name, func(t *testing.T) {
			if outcome := chrometest.Value[string](tab, result); outcome != "passed" {
				t.Error(outcome)
			}
		})
	}
	if uncaught := chrometest.Value[[]string](tab, "uncaught"); !slices.Equal(uncaught, []string{"thrown by a callback"}) {
		t.Errorf("the page has the uncaught errors %q", uncaught)
	}
}

// answer serves a function of JSON.
func answer[T any](serve func(*http.Request, T) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked T
		var result any
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(body, &asked)
		}
		if err == nil {
			result, err = serve(r, asked)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(result) // fails only if the page has gone
	}
}
