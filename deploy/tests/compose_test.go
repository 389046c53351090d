package tests

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// stack is docker-compose.yml, running on free ports.
type stack struct {
	project string
	env     []string
	nodes   []endpoint
	pages   []string // each node's status page
}

func newStack(t *testing.T, project string, env ...string) *stack {
	s := &stack{project: project, env: append(env, "COMPOSE_PROJECT_NAME="+project)}
	for i := 1; i <= 3; i++ {
		port, httpPort := redistest.FreePort(t), redistest.FreePort(t)
		s.env = append(s.env, fmt.Sprintf("NODE%d_PORT=%d", i, port), fmt.Sprintf("NODE%d_HTTP_PORT=%d", i, httpPort))
		s.nodes = append(s.nodes, endpoint{name: fmt.Sprint("node", i), addr: fmt.Sprint("127.0.0.1:", port)})
		s.pages = append(s.pages, fmt.Sprintf("http://127.0.0.1:%d/", httpPort))
	}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := compose(s.env, "logs", "--no-color", "--tail", "60")
			t.Log(log)
		}
		s.compose(t, "down", "--volumes", "--timeout", "0")
	})
	return s
}

func (s *stack) compose(t *testing.T, args ...string) string {
	t.Helper()
	out, err := compose(s.env, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (s *stack) container(t *testing.T, service string) string {
	t.Helper()
	return docker(t, "ps", "--all", "--quiet",
		"--filter", "label=com.docker.compose.project="+s.project, "--filter", "label=com.docker.compose.service="+service)
}

// up returns once Docker finds every node healthy and the mesh is whole.
func (s *stack) up(t *testing.T) {
	t.Helper()
	s.compose(t, "up", "--detach")
	for _, node := range s.nodes {
		s.awaitHealthy(t, node)
	}
	awaitMesh(t, s.nodes...)
}

func (s *stack) awaitHealthy(t *testing.T, node endpoint) {
	t.Helper()
	container := s.container(t, node.name)
	await(t, node.name+" to be healthy", func() bool { return inspect(t, container, "{{.State.Health.Status}}") == "healthy" })
}

func (s *stack) clusterKey(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	docker(t, "cp", s.container(t, "node1")+":/secrets/cluster-key", path)
	key, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(key)
}

// checkKeys finds on each node the key that was stored there, and no other.
func (s *stack) checkKeys(t *testing.T) {
	t.Helper()
	for _, node := range s.nodes {
		c := node.dial(t)
		c.Check(fmt.Sprintf("*[%q]", node.name), "KEYS", "*")
		c.Check(`"stored"`, "GET", node.name)
	}
}

func httpStatus(url string) int {
	response, err := (&http.Client{Timeout: redistest.Patience}).Get(url)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

// The steps share one stack and build on each other.
func TestComposeKeepsMessagesAndKeys(t *testing.T) {
	needImage(t)
	t.Parallel()
	s := newStack(t, runName)
	s.up(t)
	key := s.clusterKey(t)
	for i, node := range s.nodes {
		node.dial(t).Check("+OK", "SET", node.name, "stored")
		if status := httpStatus(s.pages[i]); status != http.StatusOK {
			t.Errorf("the status page of %s answered %d", node.name, status)
		}
		for line := range strings.Lines(docker(t, "port", s.container(t, node.name))) {
			if !strings.Contains(line, "-> 127.0.0.1:") {
				t.Errorf("%s publishes a port beyond loopback: %s", node.name, line)
			}
		}
	}
	_ = t.Run("publish across", s.publishAcross) && t.Run("kill one", s.killOne) &&
		t.Run("cut one off", s.cutOneOff) && t.Run("restart all with a password", s.restartAll)
	if !t.Failed() && s.clusterKey(t) != key {
		t.Error("the second start replaced the cluster key")
	}
}

func (s *stack) publishAcross(t *testing.T) {
	exact, pattern := s.nodes[1].dial(t), s.nodes[2].dial(t)
	exact.Check(`*["subscribe" "news" :1]`, "SUBSCRIBE", "news")
	pattern.Check(`*["psubscribe" "n*" :1]`, "PSUBSCRIBE", "n*")
	s.nodes[0].dial(t).Check(":2", "PUBLISH", "news", "hello")
	exact.Expect(`*["message" "news" "hello"]`)
	pattern.Expect(`*["pmessage" "n*" "news" "hello"]`)
}

func (s *stack) attachAll(t *testing.T) (load *traffic, one, two, three *nodeClients) {
	load = newTraffic(t)
	one, two, three = load.attach(s.nodes[0]), load.attach(s.nodes[1]), load.attach(s.nodes[2])
	load.check()
	return load, one, two, three
}

func (s *stack) killOne(t *testing.T) {
	load, one, two, three := s.attachAll(t)
	container := s.container(t, "node3")
	load.expectEnd(three, true)
	docker(t, "kill", container)
	load.awaitEvent(one, "fail", three)
	s.nodes[0].dial(t).Check(`*["load" :2]`, "PUBSUB", "NUMSUB", loadChannel)
	load.check()

	docker(t, "start", container)
	s.awaitHealthy(t, s.nodes[2])
	load.attach(s.nodes[2])
	load.awaitEvent(one, "gap", three)
	load.awaitEvent(two, "gap", three)
	load.check()
	awaitMesh(t, s.nodes...)
	s.checkKeys(t)
}

// cutOneOff drops the mesh's packets inside one container. Disconnecting it from
// its network would also close the clients whose messages are to be checked.
func (s *stack) cutOneOff(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("filtering a container's packets needs root")
	}
	enter := []string{redistest.Tool(t, "nsenter"), "--net", "--target", inspect(t, s.container(t, "node2"), "{{.State.Pid}}")}
	nft := func(script string) { mustRun(t, nil, append(enter, redistest.Tool(t, "nft"), script)...) }

	load, one, two, _ := s.attachAll(t)
	nft(`add table inet cut
		add chain inet cut input { type filter hook input priority 0; }
		add chain inet cut output { type filter hook output priority 0; }
		add rule inet cut input meta l4proto { tcp, udp } th dport 7946 drop
		add rule inet cut input meta l4proto { tcp, udp } th sport 7946 drop
		add rule inet cut output meta l4proto { tcp, udp } th dport 7946 drop
		add rule inet cut output meta l4proto { tcp, udp } th sport 7946 drop`)
	load.awaitEvent(one, "fail", two)
	load.awaitEvent(two, "fail", one)
	load.advance() // both sides go on taking messages

	nft("delete table inet cut")
	load.check()
	load.checkNoGaps()
	awaitMesh(t, s.nodes...)
}

func (s *stack) restartAll(t *testing.T) {
	s.compose(t, "stop")
	for _, node := range s.nodes {
		if code := inspect(t, s.container(t, node.name), "{{.State.ExitCode}}"); code != "0" {
			t.Errorf("%s stopped with code %s", node.name, code)
		}
	}
	s.compose(t, "down")

	const password = "two words, $one #sign"
	s.env = append(s.env, "GRAPEVINE_REQUIREPASS="+password)
	for i := range s.nodes {
		s.nodes[i].password = password
	}
	s.up(t)
	s.checkKeys(t)
	s.publishAcross(t)
	for i, node := range s.nodes {
		if reply := redistest.Dial(t, node.addr).Do("GET", node.name); !reply.IsError("NOAUTH") {
			t.Errorf("%s answered %s without the password", node.name, reply)
		}
		if status := httpStatus(s.pages[i] + "metrics"); status != http.StatusUnauthorized {
			t.Errorf("the metrics of %s answered %d without the password", node.name, status)
		}
	}
	if table := s.compose(t, "exec", "-T", "node1", "grapevine", "status"); strings.Count(table, "alive") != 2 {
		t.Errorf("grapevine status printed:\n%s", table)
	}
}
