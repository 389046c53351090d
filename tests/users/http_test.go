package users

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// visitor is a client of the HTTP port, with Basic authentication unless it has no user.
type visitor struct {
	t              *testing.T
	n              *nodetest.Node
	user, password string
}

// open makes a request such as "GET /", and checks its status.
func (v visitor) open(request string, status int) io.Reader {
	v.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, "http://"+v.n.HTTPAddr()+path, strings.NewReader("m"))
	if err != nil {
		v.t.Fatal(err)
	}
	if r.Close = true; v.user != "" {
		r.SetBasicAuth(v.user, v.password)
	}
	response, err := (&http.Client{Timeout: redistest.Patience}).Do(r)
	if err != nil {
		v.t.Fatal(err)
	}
	v.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status {
		v.t.Fatalf("%s as %q: got %s, want %d", request, v.user, response.Status, status)
	}
	return response.Body
}

func (v visitor) expect(request string, status int, part string) {
	v.t.Helper()
	if body, err := io.ReadAll(v.open(request, status)); err != nil || !strings.Contains(string(body), part) {
		v.t.Fatalf("%s as %q: got %.300q and %v, want %q in it", request, v.user, body, err, part)
	}
}

func TestRulesHoldForHTTP(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "requirepass", "root", "pprof", "yes", "history", "kept.*",
		"user", "app on >pw +@pubsub &kept.a &live.*\nlive on >pw +subscribe &*\nscraper on >pw +info")
	app, live, scraper := visitor{t, n, "app", "pw"}, visitor{t, n, "live", "pw"}, visitor{t, n, "scraper", "pw"}
	visitor{t, n, "anybody", "root"}.expect("GET /status.json", 200, "members")
	visitor{t, n, "app", "root"}.expect("GET /", 401, "password is required")
	visitor{t: t, n: n}.expect("GET /", 401, "password is required")
	scraper.expect("GET /metrics", 200, "grapevine_auth_failures_total 1\n")
	for _, path := range []string{"/metrics", "/status.json", "/top.json", "/debug/pprof/heap"} {
		app.expect("GET "+path, 403, "User app has no permissions to run")
	}
	app.expect("POST /publish?channel=live.a", 200, "0")
	scraper.expect("POST /publish?channel=live.a", 403, "'publish' command")
	for _, request := range []string{
		"POST /publish?channel=other", "GET /subscribe?channel=other", "GET /subscribe?channel=kept.b",
		"GET /subscribe?channel=live.a&pattern=*", "GET /subscribe?channel=kept.a&pattern=kept.*",
	} {
		app.expect(request, 403, "No permissions to access a channel")
	}
	admin := n.Dial()
	check(admin, "AUTH root", "+OK")
	live.expect("GET /subscribe?channel=kept.a&cursor="+say(admin, "HISTORY $ CHANNELS kept.a").Items[0].Text, 403, "'history' command")
	live.open("GET /subscribe?channel=kept.a", 200)

	streams := []io.Reader{app.open("GET /subscribe?channel=kept.a", 200), app.open("GET /subscribe?pattern=live.*", 200)}
	check(admin, "ACL SETUSER app resetchannels", "+OK")
	check(admin, "PUBLISH kept.a hidden", ":1")
	check(admin, "PUBLISH live.a hidden", ":0")
	for _, stream := range streams {
		// A stream may be cut off or ended, but must not last until the client's timeout.
		if body, err := io.ReadAll(stream); strings.Contains(string(body), "hidden") || err != nil && strings.Contains(err.Error(), "Timeout") {
			t.Errorf("a stream that lost its channel gave %q and %v", body, err)
		}
	}
}
