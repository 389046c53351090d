package keytest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Observed is a client of one server, and a subscriber to all its keyspace events.
type Observed struct{ Client, listener *redistest.Client }

// Observe connects in a version of the protocol, and sets notify-keyspace-events.
func Observe(t testing.TB, addr string, protocol uint64, events string) Observed {
	o := Observed{redistest.Dial(t, addr), redistest.Dial(t, addr)}
	o.Client.Do("HELLO", fmt.Sprint(protocol))
	o.Client.Check("+OK", "CONFIG", "SET", "notify-keyspace-events", events)
	o.listener.Do("PSUBSCRIBE", "*")
	return o
}

// Close closes both connections.
func (o Observed) Close() {
	o.Client.Close()
	o.listener.Close()
}

// Pipeline sends commands in one write. It returns their replies, and their events as "channel payload".
func (o Observed) Pipeline(commands ...[]string) (replies []redistest.Frame, events []string) {
	var pipeline []byte
	for _, args := range commands {
		pipeline = append(pipeline, redistest.Encode(args...)...)
	}
	o.Client.SendRaw(slices.Concat(pipeline, redistest.Encode("PUBLISH", "end", "")))
	for range commands {
		replies = append(replies, o.Client.Next())
	}
	o.Client.Expect(":1")
	return replies, o.eventsUntilEnd()
}

// Watching runs one command, and also reports whether it broke a WATCH on a key.
func (o Observed) Watching(key string, args []string) (reply redistest.Frame, events []string, broken bool) {
	replies, events := o.Pipeline([]string{"WATCH", key}, args, []string{"MULTI"}, []string{"EXEC"})
	return replies[1], events, replies[3].Null
}

// EventsFrom returns the events that another node of the cluster has published so far.
// Only one node's messages keep their order, so Pipeline does not wait for those.
func (o Observed) EventsFrom(other *redistest.Client) []string {
	other.Check(":1", "PUBLISH", "end", "")
	return o.eventsUntilEnd()
}

func (o Observed) eventsUntilEnd() (events []string) {
	for message := o.listener.Next().Items; message[2].Text != "end"; message = o.listener.Next().Items {
		events = append(events, message[2].Text+" "+message[3].Text)
	}
	return events
}
