package browser

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/grapevine-pubsub/grapevine/examples/chat/app"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const secret = "the-secret-of-the-browser-tests-0123"

func TestMain(m *testing.M) {
	proctest.Parallel(4)
	proctest.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is the chat and three node processes, behind nginx with examples/nginx.conf.
type site struct {
	t     *testing.T
	addr  string
	nodes []*proctest.Node
	logs  string // nginx's folder
}

func startSite(t *testing.T, tokenLifetime time.Duration) *site {
	t.Helper()
	nginx := redistest.Tool(t, "nginx")
	s := &site{t: t, addr: fmt.Sprint("127.0.0.1:", redistest.FreePort(t)), logs: t.TempDir()}
	replacements := []string{"listen 8000", "listen " + s.addr, "/var/log/nginx", s.logs}
	for i, name := range []string{"a", "b", "c"} {
		port := strconv.Itoa(redistest.FreePort(t))
		flags := []string{"--name", name, "--public-port", port, "--token-secret", secret, "--history", app.KeptChannels}
		if i > 0 {
			flags = append(flags, "--join", s.nodes[0].Mesh)
		}
		s.nodes = append(s.nodes, proctest.StartNode(t, t.TempDir(), flags...))
		replacements = append(replacements, fmt.Sprint("127.0.0.1:", 8480+i), "127.0.0.1:"+port)
	}
	for _, n := range s.nodes {
		c := redistest.Dial(t, n.Address)
		redistest.Eventually(t, "the links", func() bool { return c.Do("MESH", "INFO").InfoField("mesh_links") == "2" })
	}

	publisher := redis.NewClient(&redis.Options{Addr: s.nodes[0].Address})
	t.Cleanup(func() { publisher.Close() })
	backend := httptest.NewServer(app.New(app.Options{Secret: secret, TokenLifetime: tokenLifetime, Publisher: publisher}))
	t.Cleanup(backend.Close)

	example, err := os.ReadFile("../../examples/nginx.conf")
	must(t, err)
	for i, replacements := 0, append(replacements, "http://127.0.0.1:8080", backend.URL); i < len(replacements); i += 2 {
		if !strings.Contains(string(example), replacements[i]) {
			t.Fatalf("examples/nginx.conf no longer has %s", replacements[i])
		}
		example = []byte(strings.ReplaceAll(string(example), replacements[i], replacements[i+1]))
	}
	// It is one process, with all of its files in its folder.
	config := filepath.Join(s.logs, "nginx.conf")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid; error_log error.log; events {}
		http { client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
		%s }`, example), 0o600))
	proctest.Start(t, nil, nginx, "-p", s.logs, "-c", config, "-e", "stderr")
	redistest.Eventually(t, "nginx to listen", func() bool {
		conn, err := redistest.Connect(s.addr)
		return err == nil && conn.Close() == nil
	})
	return s
}

// connectionOf returns the node that has a user's only connection, and the id of that connection there.
func (s *site) connectionOf(user string, among []*proctest.Node) (node *proctest.Node, id string) {
	s.t.Helper()
	line := regexp.MustCompile(`(?m)^id=(\d+) .* name=` + user + ` `)
	for _, n := range among {
		for _, found := range line.FindAllStringSubmatch(redistest.Dial(s.t, n.Address).Do("CLIENT", "LIST").Text, -1) {
			if node != nil {
				s.t.Fatalf("%s has several connections", user)
			}
			node, id = n, found[1]
		}
	}
	if node == nil {
		s.t.Fatalf("%s has no connection", user)
	}
	return node, id
}
