package engine_test

import (
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

func TestNoCommandBeginsOnceScriptsHaveADeadline(t *testing.T) {
	e, clients := start(t, enginetest.Settings(), 1)
	e.StopScripts()
	e.Do(func(s *engine.State) {
		turn := s.BeginTurn(clients[0].Client, time.Now())
		if !s.Stopping() {
			t.Error("the turn may start a script")
		}
		s.EndTurn(turn, 0)
	})
}
