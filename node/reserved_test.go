package node_test

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
)

func TestOnlyTheNodePublishesToItsEventsChannel(t *testing.T) {
	t.Parallel()
	const (
		events  = "__grapevine__:events"
		refusal = "-ERR channel '" + events + "' is reserved for the node's own events"
	)
	n := nodetest.Start(t)
	c, subscriber := n.Dial(), nodetest.Subscriber(t, n, "SUBSCRIBE "+events, "SSUBSCRIBE "+events, "PSUBSCRIBE *")
	c.Check(refusal, "PUBLISH", events, `{"event":"gap"}`)
	c.Check(refusal, "SPUBLISH", events, `{"event":"gap"}`)
	c.SendRaw([]byte("MULTI\r\nPUBLISH " + events + " x\r\nPUBLISH " + events + ":other x\r\nEXEC\r\n"))
	c.Expect("+OK", "+QUEUED", "+QUEUED", "*["+refusal+" :1]")
	subscriber.Expect(`*["pmessage" "*" "` + events + `:other" "x"]`)

	nodetest.Start(t, "name", "b", "join", n.MeshAddr())
	if event := subscriber.Next(); event.Items[0].Text != "message" || event.Items[1].Text != events {
		t.Errorf("got %s, want the node's own event", event)
	}
}
