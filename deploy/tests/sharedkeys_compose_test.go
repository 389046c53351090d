package tests

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// importHAProxy makes an image of the installed haproxy and its libraries, so that nothing is pulled.
func importHAProxy(t *testing.T) string {
	program := redistest.Tool(t, "haproxy")
	libraries := regexp.MustCompile(`/\S+`).FindAllString(mustRun(t, nil, redistest.Tool(t, "ldd"), program), -1)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range append(libraries, program) {
		content, err := os.ReadFile(path)
		if err == nil {
			err = w.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))})
		}
		if err == nil {
			_, err = w.Write(content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	name := runName + "-haproxy:latest"
	cmd := exec.Command("docker", "import", "-", name)
	cmd.Stdin = &archive
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { docker(t, "image", "rm", name) })
	return name
}

// awaitSpread waits until six connections in a row through the balancer are served, by so many nodes.
func awaitSpread(t *testing.T, balancer endpoint, nodes int) {
	t.Helper()
	await(t, fmt.Sprint("the balancer to use ", nodes, " nodes"), func() bool {
		seen := map[string]bool{}
		for range 6 {
			conn, err := redistest.Connect(balancer.addr)
			if err != nil {
				return false
			}
			_ = conn.Write(redistest.Encode("MESH", "INFO")) // the read meets any failure
			reply, err := conn.Read()
			if conn.Close(); err != nil {
				return false
			}
			seen[reply.InfoField("mesh_name")] = true
		}
		return len(seen) == nodes
	})
}

func TestComposeSharesKeysBehindABalancer(t *testing.T) {
	needImage(t)
	t.Parallel()
	port := redistest.FreePort(t)
	s := newStack(t, runName+"-shared", "COMPOSE_FILE=docker-compose.yml:docker-compose.shared-keys.yml",
		"HAPROXY_IMAGE="+importHAProxy(t), fmt.Sprint("BALANCER_PORT=", port))
	balancer, count := endpoint{name: "balancer", addr: fmt.Sprint("127.0.0.1:", port)}, 0
	countOn := func(nodes int) {
		t.Helper()
		awaitSpread(t, balancer, nodes)
		for range 6 {
			count++
			balancer.dial(t).Check(":"+strconv.Itoa(count), "INCR", "count")
		}
	}
	s.up(t)
	countOn(3)

	leader := s.container(t, balancer.dial(t).Do("MESH", "KEYS").Field("leader").Text)
	markedDown := func() int {
		log, _ := exec.Command("docker", "logs", s.container(t, "balancer")).CombinedOutput() // a failure ends in await
		return bytes.Count(log, []byte(" is DOWN"))
	}
	before := markedDown()
	docker(t, "kill", leader)
	// When the balancer marks a node as down, it closes the clients that it was still connecting to that node.
	await(t, "the balancer to mark the leader as down", func() bool { return markedDown() > before })
	countOn(2)
	docker(t, "start", leader)
	countOn(3)

	s.compose(t, "down")
	s.up(t)
	countOn(3)
}
