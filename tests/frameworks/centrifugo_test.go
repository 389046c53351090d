package frameworks

import (
	"slices"
	"testing"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// TestCentrifugo runs two Centrifugos that know of each other only through the server.
func TestCentrifugo(t *testing.T) {
	t.Parallel()
	program := redistest.Tool(t, "centrifugo")
	server := startServer(t)
	first, second := startCentrifugo(t, program, server), startCentrifugo(t, program, server)
	redistest.Eventually(t, "the two to meet", func() bool { return len(first.call(t, "info", `{}`).Nodes) == 2 })

	// publish sends each of some numbers to a channel. In a new channel that is also its offset.
	publish := func(t *testing.T, channel string, from, to int) {
		t.Helper()
		for n := from; n <= to; n++ {
			if offset := first.call(t, "publish", `{"channel": %q, "data": %d}`, channel, n).Offset; offset != n {
				t.Fatalf("publication %d got the offset %d", n, offset)
			}
		}
	}

	t.Run("delivery", func(t *testing.T) {
		reader := second.connect(t, "ann")
		reader.subscribe("live", position{})
		publish(t, "live", 1, 3)
		var got []publication
		for range 3 {
			got = append(got, *reader.await("a publication", func(f frame) bool { return f.Push.Pub != nil }).Push.Pub)
		}
		expectPublications(t, got, 1, 2, 3)
	})

	t.Run("history", func(t *testing.T) {
		publish(t, "past", 1, 8)
		all := second.call(t, "history", `{"channel": "past", "limit": 10}`)
		expectPublications(t, all.Publications, 4, 5, 6, 7, 8)
		expectPublications(t, second.call(t, "history", `{"channel": "past", "limit": 2, "reverse": true}`).Publications, 8, 7)
		since := second.call(t, "history", `{"channel": "past", "limit": 2, "since": {"offset": 5, "epoch": %q}}`, all.Epoch)
		expectPublications(t, since.Publications, 6, 7)
		first.call(t, "history_remove", `{"channel": "past"}`)
		expectPublications(t, second.call(t, "history", `{"channel": "past", "limit": 10}`).Publications)
	})

	t.Run("idempotent publish", func(t *testing.T) {
		for _, c := range []centrifugo{first, second} {
			c.call(t, "publish", `{"channel": "once", "data": 1, "idempotency_key": "same"}`)
		}
		expectPublications(t, first.call(t, "history", `{"channel": "once", "limit": 10}`).Publications, 1)
	})

	t.Run("recovery", func(t *testing.T) {
		publish(t, "missed", 1, 2)
		seen := first.connect(t, "ann").subscribe("missed", position{}).position
		publish(t, "missed", 3, 5)
		expectPublications(t, second.connect(t, "ann").subscribe("missed", seen).Publications, 3, 4, 5)
		publish(t, "missed", 6, 8)
		if second.connect(t, "ann").subscribe("missed", seen).Recovered {
			t.Error("a reader recovered from before the start of the history")
		}
	})

	t.Run("presence", func(t *testing.T) {
		ann, bob := first.connect(t, "ann"), second.connect(t, "bob")
		ann.subscribe("room", position{})
		bob.subscribe("room", position{})
		ann.await("the join", func(f frame) bool { return f.Push.Join.Info.User == "bob" })
		second.connect(t, "ann").subscribe("room", position{})
		expectPresent(t, first, "room", "ann", "ann", "bob")
		if stats := first.call(t, "presence_stats", `{"channel": "room"}`); stats.Clients != 3 || stats.Users != 2 {
			t.Errorf("%d clients of %d users are present, want 3 of 2", stats.Clients, stats.Users)
		}
		must(t, bob.socket.Close(websocket.StatusNormalClosure, ""))
		ann.await("the leave", func(f frame) bool { return f.Push.Leave.Info.User == "bob" })
		expectPresent(t, first, "room", "ann", "ann")
	})
}

func expectPublications(t *testing.T, got []publication, numbers ...int) {
	t.Helper()
	if !slices.EqualFunc(got, numbers, func(p publication, n int) bool { return p == publication{Offset: n, Data: n} }) {
		t.Fatalf("got the publications %+v, want %v", got, numbers)
	}
}

func expectPresent(t *testing.T, c centrifugo, channel string, want ...string) {
	t.Helper()
	var users []string
	for _, m := range c.call(t, "presence", `{"channel": %q}`, channel).Presence {
		users = append(users, m.User)
	}
	if slices.Sort(users); !slices.Equal(users, want) {
		t.Fatalf("%q are present, want %q", users, want)
	}
}
