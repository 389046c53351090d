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
	e.Do(func(s *engine.State) { s.JoinPresence(ada.Client, jsonpush.Events, "room", "ada", []byte(`{"n":1}`)) })
	ada.awaitOutput(t, e, "event: presence\ndata: "+`{"event":"presence","channel":"room","members":[{"user":"ada","info":{"n":1}}]}`+"\n\n")

	e.Do(func(s *engine.State) { s.JoinPresence(bob.Client, jsonpush.WebSocket, "room", `b"ob`, nil) })
	bob.awaitOutput(t, e, "\x81\x60"+`{"event":"presence","channel":"room","members":[{"user":"ada","info":{"n":1}},{"user":"b\"ob"}]}`)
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
	bob.awaitOutput(t, e, "\x81\x2f"+`{"event":"leave","channel":"room","user":"ada"}`)
}

func TestAKickClosesOneUsersClients(t *testing.T) {
	t.Parallel()
	e, clients := start(t, enginetest.Settings(), 4)
	var result <-chan engine.KickResult
	e.Do(func(s *engine.State) {
		for i, sub := range []string{"ada", "ada", "ada", "bob"} {
			s.AddHolder(clients[i].Client, sub)
		}
		if s.Finish(clients[0].Client); s.Holders("ada") != 2 {
			t.Errorf("%d holders are left of 3 after one has closed", s.Holders("ada"))
		}
		result = s.Kick("ada")
	})
	if got := <-result; got.Closed != 2 || got.Unreached != nil {
		t.Errorf("the kick gave %+v", got)
	}
	e.Do(func(s *engine.State) {
		open := slices.IndexFunc(clients, func(c *client) bool { return !c.Closing() })
		if kicked := s.Figures().Stats.Closed["kicked"]; open != 3 || s.Holders("ada") != 0 || s.Holders("bob") != 1 || kicked != 2 {
			t.Errorf("client %d is the first open, ada has %d, bob %d, and %d were kicked", open, s.Holders("ada"), s.Holders("bob"), kicked)
		}
	})
}
