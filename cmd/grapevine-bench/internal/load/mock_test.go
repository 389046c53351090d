package load

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// mock is a small NATS server whose listeners stand for the nodes of a cluster.
type mock struct {
	// fault, if set, returns what to deliver in place of a workload's message.
	// They are numbered from 0.
	fault func(number int, payload []byte) [][]byte
	// lag is how long a subscription takes to be known on other nodes.
	lag time.Duration

	mu        sync.Mutex
	interest  map[string][]mockSubscription
	published int
}

type mockSubscription struct {
	socket net.Conn
	id     string
	node   int
	since  time.Time
}

// start runs three nodes until the test ends.
func (m *mock) start(t *testing.T) Target {
	m.interest = map[string][]mockSubscription{}
	target := Target{Protocol: wire.NATS{}}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	for node := range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		target.Addrs = append(target.Addrs, listener.Addr().String())
		serving.Go(func() {
			for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
				serving.Go(func() { m.serve(socket, node) })
			}
		})
	}
	return target
}

func (m *mock) serve(socket net.Conn, node int) {
	defer socket.Close()
	fmt.Fprint(socket, "INFO {}\r\n")
	for reader := bufio.NewReader(socket); ; {
		line, err := reader.ReadString('\n')
		if err != nil {
			return
		}
		switch words := strings.Fields(line); words[0] {
		case "PING":
			fmt.Fprint(socket, "PONG\r\n")
		case "SUB":
			m.mu.Lock()
			m.interest[words[1]] = append(m.interest[words[1]], mockSubscription{socket, words[2], node, time.Now()})
			m.mu.Unlock()
		case "PUB":
			size, _ := strconv.Atoi(words[2])
			body := make([]byte, size+2)
			if _, err := io.ReadFull(reader, body); err != nil {
				return
			}
			m.publish(node, words[1], body[:size])
		}
	}
}

func (m *mock) publish(node int, subject string, payload []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	payloads, aside := [][]byte{payload}, ""
	if !strings.Contains(subject, "probe") {
		if m.fault != nil {
			payloads = m.fault(m.published, payload)
		}
		if m.published++; m.published%7 == 0 {
			aside = "PING\r\nINFO {}\r\n"
		}
	}
	lastWild := subject[:strings.LastIndex(subject, ".")] + ".*"
	names := []string{subject, lastWild}
	if rest, ok := strings.CutPrefix(lastWild, "r.eu."); ok {
		names = append(names, "r.*."+rest)
	}
	for _, name := range names {
		for _, s := range m.interest[name] {
			if s.node != node && time.Since(s.since) < m.lag {
				continue
			}
			for _, payload := range payloads {
				fmt.Fprintf(s.socket, "%sMSG %s %s %d\r\n%s\r\n", aside, subject, s.id, len(payload), payload)
			}
		}
	}
}
