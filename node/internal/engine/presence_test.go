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
	one, two := clients[0], clients[1]
	e.Do(func(s *engine.State) { s.JoinPresence(one.Client, jsonpush.Events, "room", "one", []byte(`{"n":1}`)) })
	one.awaitOutput(t, e, "event: presence\ndata: "+`{"event":"presence","channel":"room","members":[{"user":"one","info":{"n":1}}]}`+"\n\n")

	e.Do(func(s *engine.State) { s.JoinPresence(two.Client, jsonpush.WebSocket, "room", `t"wo`, nil) })
	two.awaitOutput(t, e, "\x81\x60"+`{"event":"presence","channel":"room","members":[{"user":"one","info":{"n":1}},{"user":"t\"wo"}]}`)
	one.awaitOutput(t, e, "event: join\ndata: "+`{"event":"join","channel":"room","user":"t\"wo"}`+"\n\n")

	e.Do(func(s *engine.State) {
		if s.MemoryOf(one.Client) == 0 {
			t.Error("a seat does not count as its client's memory")
		}
		s.Finish(one.Client)
		if bytes := s.MemoryOf(one.Client); bytes != 0 {
			t.Errorf("a closed client still holds %d bytes", bytes)
		}
	})
	two.awaitOutput(t, e, "\x81\x2f"+`{"event":"leave","channel":"room","user":"one"}`)
}

func TestAKickClosesOneUsersClients(t *testing.T) {
	t.Parallel()
	e, clients := start(t, enginetest.Settings(), 4)
	var result <-chan engine.KickResult
	e.Do(func(s *engine.State) {
		for i, sub := range []string{"one", "one", "one", "two"} {
			s.AddHolder(clients[i].Client, sub)
		}
		if s.Finish(clients[0].Client); s.Holders("one") != 3 {
			t.Errorf("%d holders are left of 3 while one is closing", s.Holders("one"))
		}
		result = s.Kick("one")
	})
	if got := <-result; got.Closed != 2 || got.Unreached != nil {
		t.Errorf("the kick gave %+v", got)
	}
	for _, c := range clients[:3] {
		e.Remove(c.Client)
	}
	e.Do(func(s *engine.State) {
		open := slices.IndexFunc(clients, func(c *client) bool { return !c.Closing() })
		if kicked := s.Figures().Stats.Closed["kicked"]; open != 3 || s.Holders("one") != 0 || s.Holders("two") != 1 || kicked != 2 {
			t.Errorf("client %d is the first open, one has %d, two %d, and %d were kicked", open, s.Holders("one"), s.Holders("two"), kicked)
		}
	})
}
