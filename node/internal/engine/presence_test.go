package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

func (c *client) awaitOutput(t *testing.T, e *engine.Engine, want string) {
	t.Helper()
	eventually(t, e, "the output "+want, func() bool { return strings.Join(c.output, "") == want })
	e.Do(func(*engine.State) { c.output = nil })
}

func TestAWatcherGetsTheMembersAndThenEachChange(t *testing.T) {
	t.Parallel()
	e, clients := start(t, enginetest.Settings(), 2)
	ada, bob := clients[0], clients[1]
	e.Do(func(s *engine.State) { s.JoinPresence(ada.Client, jsonpush.Events, "room", "u1", []byte(`{"n":1}`)) })
	ada.awaitOutput(t, e, "event: presence\ndata: "+`{"event":"presence","channel":"room","members":[{"user":"u1","info":{"n":1}}]}`+"\n\n")

	e.Do(func(s *engine.State) { s.JoinPresence(bob.Client, jsonpush.WebSocket, "room", `b"ob`, nil) })
	bob.awaitOutput(t, e, "\x81\x60"+`{"event":"presence","channel":"room","members":[{"user":"u1","info":{"n":1}},{"user":"b\"ob"}]}`)
	ada.awaitOutput(t, e, "event: join\ndata: "+`{"event":"join","channel":"room","user":"b\"ob"}`+"\n\n")

	e.Do(func(s *engine.State) {
		if s.MemoryOf(ada.Client) == 0 {
			t.Error("a seat does not count as its client's memory")
		}
		s.Finish(ada.Client)
		if bytes := s.MemoryOf(ada.Client); bytes != 0 {
			t.Errorf("a closed client still holds %d bytes", bytes)
		}
	})
	bob.awaitOutput(t, e, "\x81\x2f"+`{"event":"leave","channel":"room","user":"u1"}`)
}

func TestAKickClosesOneUsersClients(t *testing.T) {
	t.Parallel()
	e, clients := start(t, enginetest.Settings(), 4)
	var result <-chan engine.KickResult
	e.Do(func(s *engine.State) {
		for i, sub := range []string{"u1", "u1", "u1", "u2"} {
			s.AddHolder(clients[i].Client, sub)
		}
		if s.Finish(clients[0].Client); s.Holders("u1") != 3 {
			t.Errorf("%d holders are left of 3 while one is closing", s.Holders("u1"))
		}
		result = s.Kick("u1")
	})
	if got := <-result; got.Closed != 2 || got.Unreached != nil {
		t.Errorf("the kick gave %+v", got)
	}
	for _, c := range clients[:3] {
		e.Remove(c.Client)
	}
	e.Do(func(s *engine.State) {
		open := slices.IndexFunc(clients, func(c *client) bool { return !c.Closing() })
		if kicked := s.Figures().Stats.Closed["kicked"]; open != 3 || s.Holders("u1") != 0 || s.Holders("u2") != 1 || kicked != 2 {
			t.Errorf("client %d is the first open, u1 has %d, u2 %d, and %d were kicked", open, s.Holders("u1"), s.Holders("u2"), kicked)
		}
	})
}
