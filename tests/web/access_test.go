package web

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
)

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestOnlyHealthChecksAreServedWithoutThePassword(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "requirepass", password, "pprof", "yes", "history", "kept")
	s := visit(t, n.HTTPAddr())
	private := []string{"/", "/status.js", "/status.json", "/metrics", "/debug/pprof/", "/debug/pprof/heap", "/subscribe?channel=live", "/subscribe?channel=kept"}
	for _, wrong := range []string{"", "Bearer", "Bearer " + password + "x", basic(password), basic("default:")} {
		anonymous := s.with("Authorization", wrong)
		for _, path := range append(private, "/healthz/../metrics", "/missing") {
			anonymous.expect("GET "+path, "", http.StatusUnauthorized, "password")
		}
		anonymous.expect("POST /publish?channel=kept", "x", http.StatusUnauthorized, "password")
		anonymous.expect("GET /healthz", "", http.StatusOK, "ok")
		anonymous.expect("GET /readyz", "", http.StatusOK, "ok")
	}
	for _, right := range []string{"bearer " + password, basic(":" + password), basic("anyone:" + password)} {
		for _, path := range private {
			if status := s.with("Authorization", right).status(path); status != http.StatusOK {
				t.Errorf("%s with %q: status %d", path, right, status)
			}
		}
	}

	admin := n.Dial()
	admin.Check("+OK", "AUTH", password)
	admin.Check("+OK", "CONFIG", "SET", "requirepass", "next")
	s.with("Authorization", "Bearer "+password).expect("GET /", "", http.StatusUnauthorized, "")
	s.with("Authorization", "Bearer next").awaitMetric("messages_published_total", "0")
}

func TestNoCommandRunsWithoutThePassword(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "requirepass", password)
	admin, anonymous := n.Dial(), n.Dial()
	admin.Check("+OK", "AUTH", password)
	refused := 0
	for _, name := range admin.Do("COMMAND", "LIST").Items {
		if name.Text == "auth" || name.Text == "quit" || name.Text == "reset" {
			continue
		}
		// As in Redis, the number of arguments is checked first, so try each.
		for args := strings.Split(name.Text, "|"); len(args) < 7; args = append(args, "1") {
			reply := anonymous.Do(args...)
			if reply.Type != '-' {
				t.Fatalf("%q answered %s", args, reply)
			}
			if strings.Contains(reply.Text, "NOAUTH") {
				refused++
				break
			}
		}
	}
	if all := len(admin.Do("COMMAND", "LIST").Items); refused < all*9/10 {
		t.Errorf("only %d of %d commands were refused for the password", refused, all)
	}
}

func TestConfigSetCannotChangePaths(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	for name := range strings.FieldsSeq("dir dbfilename appenddirname appendfilename requirepass-file cluster-key-file tls-cert-file tls-key-file tls-ca-cert-file") {
		before := c.Do("CONFIG", "GET", name).String()
		if reply := c.Do("CONFIG", "SET", name, "elsewhere"); !strings.Contains(reply.Text, "immutable") {
			t.Errorf("%s: %s", name, reply)
		}
		c.Check(before, "CONFIG", "GET", name)
	}
}

func TestProfilesNeedTheirFlag(t *testing.T) {
	t.Parallel()
	off, on := visit(t, nodetest.Start(t).HTTPAddr()), visit(t, nodetest.Start(t, "pprof", "yes").HTTPAddr())
	for _, path := range []string{"", "goroutine", "trace?seconds=0.01"} {
		off.expect("GET /debug/pprof/"+path, "", http.StatusNotFound, "")
		on.expect("GET /debug/pprof/"+path, "", http.StatusOK, "")
	}
	on.expect("GET /debug/pprof/cmdline", "", http.StatusNotFound, "")
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	const app, other, publish = "https://app.example.com", "https://other.example.com", "POST /publish?channel=c"
	closed := visit(t, nodetest.Start(t).HTTPAddr())
	closed.with("Origin", closed.url).expect(publish, "", http.StatusOK, "0")
	closed.with("Origin", app, "Sec-Fetch-Site", "same-origin").expect(publish, "", http.StatusOK, "0")
	for _, foreign := range []site{closed.with("Origin", app), closed.with("Origin", "null"), closed.with("Sec-Fetch-Site", "cross-site"), closed.with("Host", "app.example.com")} {
		for _, request := range []string{publish, "GET /subscribe?channel=c", "OPTIONS /publish"} {
			foreign.expect(request, "", http.StatusForbidden, "--http-allow-origin")
		}
	}
	closed.awaitMetric("messages_published_total", "2")

	listed := visit(t, nodetest.Start(t, "http-allow-origin", " HTTPS://App.example.com:443/ ", "requirepass", password).HTTPAddr())
	_, header := listed.with("Origin", app).expect("OPTIONS /publish", "", http.StatusNoContent, "")
	if header.Get("Access-Control-Allow-Origin") != app || !strings.Contains(header.Get("Access-Control-Allow-Headers"), "Authorization") {
		t.Errorf("preflight: %v", header)
	}
	listed.with("Origin", app).expect(publish, "", http.StatusUnauthorized, "")
	listed = listed.with("Authorization", basic(":"+password))
	if _, header = listed.with("Origin", app).expect(publish, "", http.StatusOK, "0"); header.Get("Access-Control-Allow-Credentials") != "true" {
		t.Errorf("a listed origin: %v", header)
	}
	listed.with("Origin", other).expect(publish, "", http.StatusForbidden, other)
	closed.with("Host", "app.example.com").expect("GET /status.json", "", http.StatusForbidden, "")
	listed.with("Host", "node.example.com").expect(publish, "", http.StatusOK, "0")

	open := visit(t, nodetest.Start(t, "http-allow-origin", "*", "requirepass", password).HTTPAddr())
	open.with("Authorization", basic(":"+password)).expect(publish, "", http.StatusOK, "0")
	open.with("Origin", other, "Authorization", basic(":"+password)).expect(publish, "", http.StatusUnauthorized, "")
	if _, header = open.with("Origin", other, "Authorization", "Bearer "+password).expect(publish, "", http.StatusOK, "0"); header.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("any origin: %v", header)
	}
}

func TestStatusAndHealthCommands(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "requirepass", password)
	command := func(words ...string) []string {
		return append([]string{proctest.Binary(t), "--http-port", portOf(nodes[0].HTTPAddr())}, words...)
	}
	expectRun(t, command("health"), 0)
	expectRun(t, command("status"), 1, "password")
	expectRun(t, command("status", "--requirepass", password), 0, "NAME", "self", "\nb ", nodes[1].Addr(), nodes[1].MeshAddr(), "alive  direct")
	must(t, nodes[0].Close())
	expectRun(t, command("health"), 1, "no node answers")
}
