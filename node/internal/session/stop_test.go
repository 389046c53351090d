package session_test

import (
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/commands/pubsub"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

// A stop has a deadline, which the release of millions of subscriptions would outlast.
func TestOnlyARunningNodeReleasesEverySubscription(t *testing.T) {
	const channels = 100_000
	n := startNode(t, t.TempDir(), enginetest.Settings(), pubsub.Commands()...)
	lines := make([]string, channels)
	for i := range lines {
		lines[i] = "SUBSCRIBE " + strconv.Itoa(i)
	}
	subscriptions := func() (count int) {
		n.Do(func(s *engine.State) { count = s.Broker.Subscriptions() })
		return count
	}

	n.connect().send(lines...).session.Finish()
	if left := subscriptions(); left != 0 {
		t.Fatalf("a running node kept %d subscriptions", left)
	}
	c := n.connect().send(lines...)
	n.StopCommands(t.Context())
	if c.session.Finish(); subscriptions() == 0 {
		t.Fatal("a stopping node took the time to release every subscription")
	}
}
