package web

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

type event struct{ id, name, data string }

// stream is an open response of /subscribe.
type stream struct {
	io.Closer
	t     testing.TB
	lines *bufio.Reader
}

func (s site) subscribe(query string) stream {
	s.t.Helper()
	response, err := s.send(http.MethodGet, "/subscribe?"+query, nil)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		s.t.Fatalf("%s: %s, %v", query, response.Status, response.Header)
	}
	return stream{response.Body, s.t, bufio.NewReader(response.Body)}
}

func (s stream) next() (e event) {
	s.t.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		must(s.t, err)
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			e.id = value
		case "event":
			e.name = value
		case "data":
			e.data = value
		case "":
			if e.data != "" {
				return e
			}
			if line == "\n" {
				e = event{}
			}
		}
	}
}

// nextBesidesCursors returns the next event that is more than a cursor.
func (s stream) nextBesidesCursors() event {
	s.t.Helper()
	for {
		if e := s.next(); e.name != "cursor" {
			return e
		}
	}
}

func (s stream) expect(data string) event {
	s.t.Helper()
	e := s.nextBesidesCursors()
	if e.name != "" || e.data != data {
		s.t.Fatalf("got  %.300q\nwant %.300q", e, data)
	}
	return e
}

func message(channel, payload string) string {
	return fmt.Sprintf(`{"channel":%q,"payload":%q}`, channel, payload)
}

func TestPayloadsArriveIntact(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "history", "kept")
	a, b := visit(t, nodes[0].HTTPAddr()), visit(t, nodes[1].HTTPAddr())
	large := strings.Repeat("\xff\x00\n", 400_000)
	for channel, count := range map[string]string{"live": "1\n", "kept": "0\n"} {
		events := b.subscribe("channel=" + channel)
		for payload, encoded := range map[string]string{
			"":                        `"payload":""`,
			" a\r\n\ndata: <b>é\x00 ": `"payload":" a\r\n\ndata: <b>é\u0000 "`,
			large:                     `"payload_base64":"` + base64.StdEncoding.EncodeToString([]byte(large)) + `"`,
		} {
			a.expect("POST /publish?channel="+channel, payload, http.StatusOK, count)
			if e := events.expect(`{"channel":"` + channel + `",` + encoded + `}`); (e.id != "") != (channel == "kept") {
				t.Errorf("the id on %s is %q", channel, e.id)
			}
		}
	}
}

func TestLiveStreamsAreSubscribers(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "history", "kept")
	a, c := visit(t, nodes[0].HTTPAddr()), nodes[0].Dial()
	events := visit(t, nodes[1].HTTPAddr()).subscribe("channel=kept&channel=kept&channel=%FF%0A&pattern=k*")
	c.Check(":2", "PUBLISH", "kept", "1")
	a.expect("POST /publish?channel=%FF%0A", "2", http.StatusOK, "1\n")
	events.expect(message("kept", "1"))
	events.expect(`{"pattern":"k*","channel":"kept","payload":"1"}`)
	events.expect(`{"channel_base64":"/wo=","payload":"2"}`)
	events.Close()
	redistest.Eventually(t, "the end of the subscriptions", func() bool { return c.Do("PUBLISH", "kept", "").Text == "0" })
}

func TestEveryIDResumesOnAnotherNode(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "history", "kept.*")
	a, b, c := visit(t, nodes[0].HTTPAddr()), visit(t, nodes[1].HTTPAddr()), nodes[0].Dial()
	c.Do("PUBLISH", "kept.1", "earlier")
	events := a.subscribe("pattern=kept.*&channel=kept.1")
	ids, payloads := []string{events.next().id}, []string{"one", "two", "three", "four"}
	c.Do("MULTI") // so that ids fall inside one record
	for _, payload := range payloads {
		c.Do("PUBLISH", "kept.1", payload)
	}
	c.Check("*[:0 :0 :0 :0]", "EXEC")
	for _, payload := range payloads {
		ids = append(ids, events.expect(message("kept.1", payload)).id)
	}
	c.Do("PUBLISH", "kept.1", "last")
	for i, id := range ids {
		// A browser sends the header with the URL that it first used.
		for _, resumed := range []stream{b.with("Last-Event-ID", id).subscribe("channel=kept.1&cursor=0"), b.subscribe("channel=kept.1&cursor=" + id)} {
			for _, payload := range append(payloads[i:], "last") {
				resumed.expect(message("kept.1", payload))
			}
			resumed.Close()
		}
	}
	b.subscribe("channel=kept.1&cursor=0").expect(message("kept.1", "earlier"))
	b.awaitMetric("clients", "1")
}

func TestDroppedMessagesAreAGapEvent(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "kept", "history-bytes", "4kb")
	s, c := visit(t, n.HTTPAddr()), n.Dial()
	start := s.subscribe("channel=kept").next().id
	for i := range 200 {
		c.Do("PUBLISH", "kept", fmt.Sprint(i))
	}
	events := s.with("Last-Event-ID", start).subscribe("channel=kept")
	gap := events.next()
	if gap.name != "gap" {
		t.Fatalf("got %q", gap)
	}
	kept := len(c.Do("HISTORY", "0", "COUNT", "200", "CHANNELS", "kept").Items[1].Items)
	for _, events := range []stream{events, s.with("Last-Event-ID", gap.id).subscribe("channel=kept")} {
		for i := 200 - kept; i < 200; i++ {
			events.expect(message("kept", fmt.Sprint(i)))
		}
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "kept*", "proto-max-bulk-len", "1mb", "max-subscriptions", "2")
	s, long := visit(t, n.HTTPAddr()), strings.Repeat("x", 5000)
	for request, cause := range map[string]string{
		"GET /subscribe":                               "channel",
		"GET /subscribe?channel=%zz":                   "percent-encoded",
		"GET /subscribe?channel=" + long:               "max-channel-len",
		"GET /subscribe?pattern=kept" + long:           "max-pattern-len",
		"GET /subscribe?channel=a&channel=b&pattern=c": "max-subscriptions",
		"GET /subscribe?channel=kept&cursor=nonsense":  "cursor",
		"GET /subscribe?channel=live&cursor=0":         `covers "live"`,
		"POST /publish?channel=__grapevine__:events":   "reserved",
		"POST /publish":                                "one channel",
		"POST /publish?channel=a&channel=b":            "one channel",
		"POST /publish?channel=" + long:                "max-channel-len",
	} {
		s.expect(request, "", http.StatusBadRequest, cause)
	}
	s.expect("GET /publish?channel=c", "", http.StatusMethodNotAllowed, "POST")
	s.expect("POST /subscribe?channel=c", "", http.StatusMethodNotAllowed, "GET")

	// A body is refused on its announced length, and one that breaks off is not published.
	for length, status := range map[int]int{1<<20 + 1: http.StatusRequestEntityTooLarge, 5: http.StatusBadRequest} {
		if got := postAndHangUp(t, n, length, "four"); got != status {
			t.Errorf("4 bytes of %d: status %d, want %d", length, got, status)
		}
	}
	largest := strings.Repeat("x", 1<<20)
	chunked, err := s.send(http.MethodPost, "/publish?channel=c", io.MultiReader(strings.NewReader(largest+"x")))
	must(t, err)
	if chunked.Body.Close(); chunked.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body: %s", chunked.Status)
	}
	s.expect("POST /publish?channel=c", largest, http.StatusOK, "0")
	s.awaitMetric("messages_published_total", "1")
}

// postAndHangUp closes its side of the connection after the body, and returns the status.
func postAndHangUp(t testing.TB, n *nodetest.Node, length int, body string) int {
	c := redistest.Dial(t, n.HTTPAddr())
	c.SendRaw(fmt.Appendf(nil, "POST /publish?channel=c HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", length, body))
	must(t, c.Socket.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(c.Socket), nil)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestWholeBodyIsPublishedThoughItsSenderHangsUp(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	for range 50 {
		if status := postAndHangUp(t, n, 4, "four"); status != http.StatusOK {
			t.Fatalf("status %d", status)
		}
	}
	visit(t, n.HTTPAddr()).awaitMetric("messages_published_total", "50")
}

func TestStreamsCountTowardsMaxClients(t *testing.T) {
	t.Parallel()
	const full = "max number of clients"
	n := nodetest.Start(t, "history", "kept", "maxclients", "3")
	s, admin := visit(t, n.HTTPAddr()), n.Dial()
	admin.Check("+PONG", "PING")
	s.subscribe("channel=live")
	s.subscribe("channel=kept")
	n.Dial().Expect("-ERR " + full + " reached")
	s.expect("POST /publish?channel=live", "", http.StatusServiceUnavailable, full)
	s.expect("GET /subscribe?channel=live", "", http.StatusOK, ": "+full)
	s.expect("GET /subscribe?channel=kept", "", http.StatusOK, ": "+full)
	s.awaitMetric("connections_rejected_total", "4")

	admin.Check("+OK", "CONFIG", "SET", "maxclients", "103")
	for range 100 {
		s.subscribe("channel=live")
	}
	admin.Check(":101", "PUBLISH", "live", "")
}

// A blank line in a response without an id makes a browser forget its Last-Event-ID.
func TestRefusedStreamHasNoBlankLine(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "kept", "maxclients", "1")
	s := visit(t, n.HTTPAddr())
	id := s.subscribe("channel=kept").next().id
	for _, refused := range []struct {
		site
		channel string
	}{{s.with("Last-Event-ID", id), "kept"}, {s, "live"}} {
		text, header := refused.expect("GET /subscribe?channel="+refused.channel, "", http.StatusOK, "")
		if text != "retry: 1000\n: max number of clients reached\n" || header.Get("Content-Type") != "text/event-stream" {
			t.Errorf("%s: got %q, %v", refused.channel, text, header)
		}
	}
}

func TestStreamOfManyNamesGetsEachMessageInOrder(t *testing.T) {
	t.Parallel()
	n := nodetest.Cluster(t, 2)[0]
	query := "pattern=&channel="
	for i := range 3000 {
		query += fmt.Sprintf("&channel=%d", i)
	}
	s, c := visit(t, n.HTTPAddr()), n.Dial()
	// With two subscribers, large payloads and runs of small ones lie in shared memory.
	streams := []stream{s.subscribe(query), s.subscribe(query)}
	payload := func(i int) string { return strings.Repeat("x", []int{0, 10, 3 << 10, 20 << 10}[i%4]) }
	c.Check(":4", "PUBLISH", "", "")
	for i := range 400 {
		c.Send("PUBLISH", fmt.Sprint(2999-i/7), payload(i))
	}
	for _, events := range streams {
		events.expect(message("", ""))
		events.expect(`{"pattern":"","channel":"","payload":""}`)
		for i := range 400 {
			events.expect(message(fmt.Sprint(2999-i/7), payload(i)))
		}
	}
}

func TestSlowReadersHoldUpNobody(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "kept", "history-bytes", "1mb", "client-output-buffer-limit", "pubsub 1mb 0 0")
	s, c := visit(t, n.HTTPAddr()), n.Dial()
	live, kept := s.subscribe("channel=live"), s.subscribe("channel=kept")
	publishMegabytes(c, "live", 12)
	s.awaitMetric(`clients_closed_total{reason="pending_messages"}`, "1")
	// A write that was waiting for the reader is broken off, and the response with it.
	if _, err := io.Copy(io.Discard, live.lines); !errors.Is(err, io.ErrUnexpectedEOF) {
		must(t, err)
	}

	publishMegabytes(c, "kept", 12)
	c.Do("PUBLISH", "kept", "last")
	gaps := 0
	for e := kept.next(); e.data != message("kept", "last"); e = kept.next() {
		if e.name == "gap" {
			gaps++
		}
	}
	if gaps == 0 {
		t.Error("a reader that fell behind history was not told")
	}
}

func TestStoppingEndsStreams(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "kept*")
	s, c := visit(t, n.HTTPAddr()), n.Dial()
	live, kept := s.subscribe("channel=live"), s.subscribe("channel=kept")
	s.subscribe("channel=kept.unread")
	publishMegabytes(c, "kept.unread", 8)
	c.Check(":1", "PUBLISH", "live", "last")
	must(t, n.Close())
	live.expect(message("live", "last"))
	for _, events := range []stream{live, kept} {
		_, err := io.Copy(io.Discard, events.lines)
		must(t, err)
	}
}

func TestStoppingWaitsForASlowLiveStream(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	s, c := visit(t, n.HTTPAddr()), n.Dial()
	events := s.subscribe("channel=live")
	publishMegabytes(c, "live", 12)
	c.Check(":1", "PUBLISH", "live", "last")
	c.Close()
	closed := make(chan error, 1)
	go func() { closed <- n.Close() }()
	time.Sleep(time.Second) // the reader is slower than other responses may be
	rest, err := io.ReadAll(events.lines)
	if err != nil || !strings.HasSuffix(string(rest), message("live", "last")+"\n\n") {
		t.Errorf("the stream ended after %d bytes, error %v", len(rest), err)
	}
	must(t, <-closed)
}
