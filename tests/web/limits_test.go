package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

// awaitMessage reads as far as the start of a message, and no further.
func (s stream) awaitMessage() {
	s.t.Helper()
	for {
		text, err := s.lines.ReadString('"')
		if must(s.t, err); strings.HasSuffix(text, `data: {"`) {
			return
		}
	}
}

// It is not parallel, since it measures the heap of the whole process.
func TestUnreadStreamsShareOneMessage(t *testing.T) {
	const size = 12 << 20
	for _, c := range []struct{ name, query, channel, filler string }{
		{"text", "channel=live", "live", "x"},
		{"escaped text by pattern", "pattern=li*", "live", "\x00"},
		{"bytes", "channel=live", "live", "\xff"},
		{"kept", "channel=kept", "kept", "x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := nodetest.Start(t, "history", "kept")
			var streams []stream
			for range 10 {
				streams = append(streams, visit(t, n.HTTPAddr()).subscribe(c.query))
			}
			before := liveHeap()
			n.Dial().Do("PUBLISH", c.channel, strings.Repeat(c.filler, size))
			for _, s := range streams {
				s.awaitMessage()
			}
			// The publisher's input, the replay log and the deliveries may have a copy each.
			if grown := liveHeap() - before; grown > 5*size {
				t.Errorf("the heap grew by %d times the message", grown/size)
			}
		})
	}
}

func (s site) awaitClientMemory(what string, holds func(bytes float64) bool) {
	s.t.Helper()
	redistest.Eventually(s.t, "the memory of clients "+what, func() bool {
		bytes, err := strconv.ParseFloat(s.metric("clients_bytes"), 64)
		return err == nil && holds(bytes)
	})
}

func TestKilledStreamIsReleasedThoughItIsNotRead(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	s, admin := visit(t, n.HTTPAddr()), n.Dial()
	events := s.subscribe("channel=live")
	admin.Check(":1", "PUBLISH", "live", strings.Repeat("x", 16<<20))
	events.awaitMessage()
	s.awaitClientMemory("to include the message", func(bytes float64) bool { return bytes >= 16<<20 })
	admin.Check(":1", "CLIENT", "KILL", "TYPE", "pubsub")
	s.awaitClientMemory("to be given back", func(bytes float64) bool { return bytes < 1<<20 })
	s.awaitMetric("clients", "1")
}

func TestUnfinishedBodiesCountAsClientMemory(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "maxmemory-clients", "8mb")
	s, sender := visit(t, n.HTTPAddr()), redistest.Dial(t, n.HTTPAddr())
	s.awaitMetric("clients_limit_bytes", fmt.Sprint(float64(8<<20)))
	sender.SendRaw(fmt.Appendf(nil, "POST /publish?channel=c HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", 30<<20))
	sender.SendRaw(make([]byte, 2<<20))
	s.awaitClientMemory("to follow what arrived", func(bytes float64) bool { return bytes >= 4<<20 && bytes < 8<<20 })

	// The node closes the request while it waits for more of the body.
	n.Dial().Check("+OK", "CONFIG", "SET", "maxmemory-clients", "1mb")
	response, err := http.ReadResponse(bufio.NewReader(sender.Socket), nil)
	must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusServiceUnavailable || !response.Close {
		t.Errorf("got %s, %v", response.Status, response.Header)
	}
	s.awaitMetric(`clients_closed_total{reason="client_memory"}`, "1")
	s.awaitMetric("messages_published_total", "0")
}

func TestIdleConnectionsLockNobodyOut(t *testing.T) {
	t.Parallel()
	for name, sent := range map[string]string{
		"silent":           "",
		"half a request":   "GET /healthz HTTP/1.1\r\n",
		"kept alive":       "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"without its body": "POST /publish?channel=c HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startProcess(t, redistest.Tool(t, "prlimit"), "--nofile=256", proctest.Binary(t), "--requirepass", "secret")
			s := visit(t, p.HTTP).with("Authorization", "Bearer secret")
			events := s.subscribe("channel=live")
			for range 250 {
				_, _ = io.WriteString(redistest.Dial(t, p.HTTP).Socket, sent) // it may have made room already
			}
			s.expect("GET /healthz", "", http.StatusOK, "ok")
			c := redistest.Dial(t, p.Address)
			c.Check("+OK", "AUTH", "secret")
			c.Check(":1", "PUBLISH", "live", "still open")
			events.expect(message("live", "still open"))
		})
	}
}

func TestSilentConnectionsToTheMeshPortLeaveFilesForTheRest(t *testing.T) {
	t.Parallel()
	p := startProcess(t, redistest.Tool(t, "prlimit"), "--nofile=256", proctest.Binary(t), "--link-timeout", "1h")
	c := redistest.Dial(t, p.Address)
	mesh := c.Do("MESH", "NODES").Items[0].Field("mesh-addr").Text
	var silent []*redistest.Client
	for range 250 {
		silent = append(silent, redistest.Dial(t, mesh))
	}
	silent[len(silent)-33].ExpectClosed() // the last that has to make room
	visit(t, p.HTTP).expect("GET /healthz", "", http.StatusOK, "ok")
	redistest.Dial(t, p.Address).Check("+PONG", "PING")
	c.Check("+OK", "SAVE")
}

func TestConnectionWithoutARequestIsClosed(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	events := visit(t, n.HTTPAddr()).subscribe("channel=live")
	silent, slow := redistest.Dial(t, n.HTTPAddr()), redistest.Dial(t, n.HTTPAddr())
	slow.SendRaw([]byte("GET /healthz HTTP/1.1\r\n"))
	silent.ExpectClosed()
	slow.ExpectClosed()
	n.Dial().Check(":1", "PUBLISH", "live", "still open")
	events.expect(message("live", "still open"))
}

func TestSenderOfASlowBodyIsNotIdle(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "timeout", "2")
	body, sender := io.Pipe()
	go func() {
		defer sender.Close()
		for range 40 {
			time.Sleep(100 * time.Millisecond)
			_, _ = io.WriteString(sender, "x") // the status tells of a failure
		}
	}()
	response, err := visit(t, n.HTTPAddr()).send(http.MethodPost, "/publish?channel=c", body)
	must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Error(response.Status)
	}
}
