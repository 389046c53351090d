package differential_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// observed is a server under comparison.
type observed struct {
	keytest.Observed
	// leader is a client of the node that publishes the events, if that is another one.
	leader *redistest.Client
}

func observe(t *testing.T, addr string, protocol uint64) observed {
	return observed{Observed: keytest.Observe(t, addr, protocol, "KEAmn")}
}

// outcome is the normalized replies of a step, and its events.
type outcome struct{ replies, events []string }

func (o observed) run(s step) (result outcome) {
	replies, events := o.Pipeline(s.sent...)
	for i, args := range s.sent {
		reply := replies[i]
		if reply.IsError("ERR Unbalanced") {
			args = []string{"XREAD"} // whose error, which 7.2 has reworded, may be a script's too
		}
		if i < len(s.sent)-1 || len(s.inner) == 0 || len(reply.Items) != len(s.inner) {
			result.replies = append(result.replies, keytest.Normalize(args, reply))
			continue
		}
		for j, item := range reply.Items {
			if args[0] != "EXEC" {
				item = withSortedMaps(item)
			}
			result.replies = append(result.replies, keytest.Normalize(s.inner[j], item))
		}
	}
	if result.events = events; o.leader != nil {
		result.events = append(events, o.EventsFrom(o.leader)...)
	}
	return result
}

// withSortedMaps is for replies that have been Lua tables, whose fields have no order.
func withSortedMaps(reply redistest.Frame) redistest.Frame {
	for i, item := range reply.Items {
		reply.Items[i] = withSortedMaps(item)
	}
	if reply.Type == '%' {
		byName := func(a, b []redistest.Frame) int { return strings.Compare(a[0].Text, b[0].Text) }
		reply.Items = slices.Concat(slices.SortedFunc(slices.Chunk(reply.Items, 2), byName)...)
	}
	return reply
}

func compareStep(t *testing.T, number int, s step, node, redis observed) {
	got := node.run(s)
	if strings.HasSuffix(got.replies[0], "current max_deleted_entry_id") {
		return // Redis 7.0's XSETID lacks this check
	}
	switch want := redis.run(s); {
	case !slices.Equal(got.replies, want.replies):
		t.Fatalf("step %d: %q\ngot  %q\nwant %q", number, s.sent, got.replies, want.replies)
	case !slices.Equal(got.events, want.events):
		t.Fatalf("step %d: %q\nannounced %q\nwant      %q", number, s.sent, got.events, want.events)
	}
}
