package web

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(4)
	proctest.Main(m)
}

const password = "sésame: open"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t testing.TB) string { return strconv.Itoa(redistest.FreePort(t)) }

// site is an HTTP port as one client sees it.
type site struct {
	t       testing.TB
	url     string
	client  *http.Client
	headers []string // names and values in turn
}

func visit(t testing.TB, addr string) site {
	return site{t: t, url: "http://" + addr, client: &http.Client{Timeout: redistest.Patience, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (s site) with(headers ...string) site {
	s.headers = slices.Concat(s.headers, headers)
	return s
}

func (s site) send(method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(s.headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	return s.client.Do(request)
}

// status returns that of a GET, or 0 if there is no answer.
func (s site) status(path string) int {
	response, err := s.send(http.MethodGet, path, nil)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func (s site) await(path string, status int) {
	s.t.Helper()
	redistest.Eventually(s.t, path+" to answer "+strconv.Itoa(status), func() bool { return s.status(path) == status })
}

// expect makes a request such as "GET /", and checks the status and a part of the body.
func (s site) expect(request, body string, status int, part string) (string, http.Header) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	response, err := s.send(method, path, strings.NewReader(body))
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !strings.Contains(string(text), part) {
		s.t.Fatalf("%.80s with %q: got %s, %.200q, error %v; want %d and %q", request, s.headers, response.Status, text, err, status, part)
	}
	return string(text), response.Header
}

// metric returns the value of a series, or "".
func (s site) metric(series string) string {
	s.t.Helper()
	text, _ := s.expect("GET /metrics", "", http.StatusOK, "")
	_, rest, _ := strings.Cut(text, "\ngrapevine_"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func (s site) awaitMetric(series, want string) {
	s.t.Helper()
	redistest.Eventually(s.t, series+" to be "+want, func() bool { return s.metric(series) == want })
}

// process is a node of its own process that is ready for clients.
type process struct {
	*proctest.Process
	Address, Mesh, HTTP string
}

// startProcess runs a command that ends in the program and its flags.
func startProcess(t testing.TB, command ...string) *process {
	t.Helper()
	const ready = "ready for clients"
	p := &process{Process: proctest.Start(t, nil, append(command, "--port", "0", "--gossip-port", "0", "--http-port", "0")...)}
	p.AwaitOutput(ready)
	for line := range strings.Lines(p.Output()) {
		if strings.Contains(line, ready) {
			must(t, json.Unmarshal([]byte(line), p))
		}
	}
	return p
}

// expectRun runs a command to its end, and checks the exit code and parts of the output.
func expectRun(t testing.TB, command []string, code int, parts ...string) {
	t.Helper()
	p := proctest.Start(t, nil, command...)
	if got := p.Wait(); got != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(p.Output(), part) }) {
		t.Fatalf("%q: exit code %d, want %d and the output %q", command, got, code, parts)
	}
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

// stall subscribes a client that never reads, and publishes more than the kernel holds for it.
func stall(t testing.TB, addr, name string) *redistest.Client {
	t.Helper()
	stuck := redistest.Dial(t, addr)
	stuck.Check("+OK", "CLIENT", "SETNAME", name)
	stuck.Do("SUBSCRIBE", "exports")
	publishMegabytes(redistest.Dial(t, addr), "exports", 12)
	return stuck
}

func publishMegabytes(publisher *redistest.Client, channel string, megabytes int) {
	payload := strings.Repeat("x", 256<<10)
	for range 4 * megabytes {
		publisher.Do("PUBLISH", channel, payload)
	}
}
