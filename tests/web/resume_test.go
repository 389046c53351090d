package web

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/wstest"
)

func keptMessage(channel, payload string) string {
	return strings.TrimSuffix(message(channel, payload), "}") + `,"cursor":"CURSOR"}`
}

const confirmed, confirmedInPart = `{"id":1,"cursor":"CURSOR"}`, `{"id":1,"cursor":"CURSOR","live":true}`

func TestEveryCursorOfAWebSocketResumesOnAnotherNode(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, withTokens("history", "kept.*")...)
	c, backend := openSocket(t, nodes[0], "u"), nodes[0].Dial()
	backend.Do("PUBLISH", "kept.1", "earlier")
	cursors, payloads := []string{c.Check(`{"id":1,"op":"subscribe","channels":["kept.1"]}`, confirmed)}, []string{"one", "two", "three"}
	backend.Do("MULTI")
	for _, payload := range payloads {
		backend.Do("PUBLISH", "kept.1", payload)
		backend.Do("PUBLISH", "kept.2", "other")
	}
	backend.Do("EXEC")
	for _, payload := range payloads {
		cursors = append(cursors, c.Expect(keptMessage("kept.1", payload)))
	}
	afterAll := c.Check(`{"id":1,"op":"ping"}`, confirmed)
	backend.Do("PUBLISH", "kept.1", "last")
	for i, cursor := range append(cursors, afterAll) {
		resumed := openSocket(t, nodes[1], "u")
		resumed.Check(`{"id":1,"op":"subscribe","channels":["kept.1"],"last":1,"cursor":"`+cursor+`"}`, confirmed)
		for _, payload := range append(payloads[min(i, 3):], "last") {
			resumed.Expect(keptMessage("kept.1", payload))
		}
	}
}

func TestJoiningABusyRoomLeavesNoHoleOrRepeat(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, withTokens("history", "room")...)
	backend, stop := nodes[0].Dial(), make(chan struct{})
	for i := range 5 {
		backend.Do("PUBLISH", "room", strconv.Itoa(i))
	}
	backend.Check(":1", "WAIT", "1", "0")
	var publisher sync.WaitGroup
	defer publisher.Wait()
	defer close(stop)
	publisher.Go(func() {
		for i := 5; i < 200_000; i++ {
			select {
			case <-stop:
				return
			default:
				backend.Do("PUBLISH", "room", strconv.Itoa(i))
			}
		}
	})
	for round := range 20 {
		c := openSocket(t, nodes[round%2], strconv.Itoa(round))
		c.Check(`{"id":1,"op":"subscribe","channels":["room"],"last":5}`, confirmed)
		first, _ := strconv.Atoi(c.Next().Payload)
		for i := range 50 {
			c.Expect(keptMessage("room", strconv.Itoa(first+1+i)))
		}
		must(t, c.Conn.CloseNow())
	}
}

func TestLastMessagesComeBeforeTheLiveOnes(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("history", "kept.*")...)
	c, backend := openSocket(t, n, "u"), n.Dial()
	for i := range 5 {
		backend.Do("PUBLISH", "kept.1", strconv.Itoa(i))
		backend.Do("PUBLISH", "kept.2", "other")
	}
	c.Check(`{"id":1,"op":"subscribe","channels":["kept.1"],"last":2}`, confirmed, keptMessage("kept.1", "3"), keptMessage("kept.1", "4"))
	events := visit(t, n.HTTPAddr()).subscribe("channel=kept.1&last=1&cursor=$&token=" + wstest.Token(t, "u", "kept.1"))
	backend.Do("PUBLISH", "kept.1", "5")
	c.Expect(keptMessage("kept.1", "5"))
	events.expect(message("kept.1", "4"))
	events.expect(message("kept.1", "5"))
}

func TestMixedSubscriptionsResumeTheirKeptChannels(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "history", "kept.*")
	a, b, backend := visit(t, nodes[0].HTTPAddr()), visit(t, nodes[1].HTTPAddr()), nodes[1].Dial()
	for query, prefix := range map[string]string{"channel=kept.1&channel=live.1": "{", "pattern=*.1": `{"pattern":"*.1",`} {
		sent := func(channel, payload string) string { return prefix + message(channel, payload)[1:] }
		events := a.subscribe(query)
		for _, start := range []string{"retry: ", "id: ", "\n"} { // and no data, which could pass for a message
			if line, err := events.lines.ReadString('\n'); err != nil || !strings.HasPrefix(line, start) {
				t.Fatalf("got %q and %v, want %q", line, err, start)
			}
		}
		backend.Check(":1", "PUBLISH", "kept.1", "seen")
		backend.Check(":1", "PUBLISH", "live.1", "seen")
		id := events.expect(sent("kept.1", "seen")).id
		if e := events.expect(sent("live.1", "seen")); id == "" || e.id != "" {
			t.Fatalf("%s: the ids are %q and %q", query, id, e.id)
		}
		events.Close()
		backend.Do("PUBLISH", "live.1", "missed")
		backend.Do("PUBLISH", "kept.1", "caught up")
		events = b.with("Last-Event-ID", id).subscribe(query)
		events.expect(sent("kept.1", "caught up"))
		backend.Do("PUBLISH", "live.1", "live")
		events.expect(sent("live.1", "live"))
		events.Close()
		redistest.Eventually(t, "the end of the streams", func() bool { return backend.Do("PUBLISH", "live.1", "").Text == "0" })
	}
}

func TestSlowWebSocketIsClosedOrFallsBehind(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("history", "kept", "client-output-buffer-limit", "pubsub 1mb 0 0")...)
	live, kept, backend := openSocket(t, n, "live"), openSocket(t, n, "kept"), n.Dial()
	live.Check(`{"id":1,"op":"subscribe","channels":["live"]}`, `{"id":1}`)
	kept.Check(`{"id":1,"op":"subscribe","channels":["kept"]}`, confirmed)
	publishMegabytes(backend, "live", 16)
	visit(t, n.HTTPAddr()).awaitMetric(`clients_closed_total{reason="pending_messages"}`, "1")

	payload := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 20<<10)) }
	for i := range 800 {
		backend.Check(":1", "PUBLISH", "kept", payload(i))
	}
	for i := range 801 {
		if i == 800 { // it has caught up, and is served with the others again
			backend.Do("PUBLISH", "kept", payload(i))
		}
		kept.Expect(keptMessage("kept", payload(i)))
	}
}

func TestOnlyTheRoomThatLostMessagesGetsAGap(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("history", "room.*", "history-bytes", "8kb")...)
	c, backend := openSocket(t, n, "u"), n.Dial()
	cursor := backend.Do("HISTORY", "$", "CHANNELS", "room.quiet").Items[0].Text
	backend.Do("PUBLISH", "room.quiet", "only")
	for i := range 300 {
		backend.Do("PUBLISH", "room.busy", strconv.Itoa(i))
	}
	c.Check(`{"id":1,"op":"subscribe","channels":["room.quiet"],"cursor":"`+cursor+`"}`, confirmed, keptMessage("room.quiet", "only"))
	c.Check(`{"id":1,"op":"subscribe","channels":["room.busy"],"cursor":"`+cursor+`"}`, confirmed, `{"event":"gap","channels":["room.busy"],"cursor":"CURSOR"}`)
	for i, _ := strconv.Atoi(c.Next().Payload); i < 299; i++ {
		c.Expect(keptMessage("room.busy", strconv.Itoa(i+1)))
	}
}

func TestSubscriptionThatIsBehindStarvesNoOther(t *testing.T) {
	t.Parallel()
	const busy = 1500
	n := nodetest.Start(t, withTokens("history", "room.*")...)
	c, backend := openSocket(t, n, "u"), n.Dial()
	backend.Do("PUBLISH", "room.quiet", "only")
	for range busy {
		backend.Do("PUBLISH", "room.busy", strings.Repeat("x", 20<<10))
	}
	c.Send(`{"id":1,"op":"subscribe","channels":["room.busy"],"cursor":"0"}`)
	c.Send(`{"id":2,"op":"subscribe","channels":["room.quiet"],"cursor":"0"}`)
	redistest.Eventually(t, "both subscriptions", func() bool { return backend.Do("PUBSUB", "NUMSUB", "room.quiet").Items[1].Text == "1" })
	for read := 0; c.Next().Channel != "room.quiet"; read++ {
		if read == busy-1 { // far more than the sockets hold
			t.Fatal("the quiet room waited for all of the busy one")
		}
	}
}
