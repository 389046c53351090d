package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
)

const manyClients = 1000

func withLog() engine.Settings {
	settings := enginetest.Settings()
	settings.Persistence.AppendOnly = true
	return settings
}

func frames(payloads ...string) string {
	var all strings.Builder
	for _, p := range payloads {
		fmt.Fprintf(&all, "*3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$%d\r\n%s\r\n", len(p), p)
	}
	return all.String()
}

// inSpentHold runs work in a hold that has no time left. It calls look as that hold's output is committed, after its loops.
func inSpentHold(e *engine.Engine, witness *client, work func(*engine.State), look func()) {
	e.Do(func(s *engine.State) {
		s.Budget().Exhaust()
		work(s)
		witness.onOutput = look
		witness.Out.BeginReply(false)
		witness.Out.Reply.OK()
		witness.Out.EndReply()
	})
}

func TestDurableMessagesLeaveInWholeTransactionsOverSeveralHolds(t *testing.T) {
	const transactions = 50_000
	e, clients := start(t, withLog(), 2)
	publisher, subscriber := clients[0], clients[1]
	var sent []string
	e.Do(func(s *engine.State) {
		s.Broker.Subscribe(&subscriber.Subscriber, gossip.Channel, []byte("c"))
		publisher.onOutput = func() {
			if s.Counters.Published != 2*transactions {
				t.Errorf("the replies left after %d messages", s.Counters.Published)
			}
		}
		for i := range transactions { // which all wait for the first one's write
			sent = append(sent, strconv.Itoa(i), "end")
			publisher.transact(i == 0, strconv.Itoa(i), "end")
		}
	})
	e.FlushLog(nil)
	eventually(t, e, "the replies", func() bool { return len(publisher.output) > 0 })
	if len(subscriber.output) < 2 {
		t.Error("all the messages left in one hold")
	}
	if slices.ContainsFunc(subscriber.output, func(hold string) bool { return !strings.HasSuffix(hold, frames("end")) }) {
		t.Error("a hold ended inside a transaction")
	}
	if strings.Join(subscriber.output, "") != frames(sent...) {
		t.Error("the messages are not those that were sent, in order")
	}
}

func TestAFailedDiskLetsNothingOutBetweenHolds(t *testing.T) {
	e, clients := start(t, withLog(), 3+manyClients)
	witness, subscriber, bystander, writers := clients[0], clients[1], clients[2], clients[3:]
	var kept []string
	inSpentHold(e, witness, func(s *engine.State) {
		s.Broker.Subscribe(&subscriber.Subscriber, gossip.Channel, []byte("c"))
		for i, writer := range writers {
			kept = append(kept, strconv.Itoa(i))
			writer.transact(true, "lost")
			bystander.transact(false, kept[i])
		}
		s.FailDisk(errors.New("no room"))
		writers[manyClients-1].transact(true, "after a lost one") // as if the disk had recovered at once
	}, func() {
		if closed := count(writers, isAborted); closed == manyClients || witness.state.Counters.Published == manyClients {
			t.Errorf("a hold without time closed %d clients and sent %d messages", closed, witness.state.Counters.Published)
		}
	})
	e.FlushLog(nil) // the disk's position moves past the lost writes, as it does after a failure
	eventually(t, e, "the bystander's replies", func() bool { return len(strings.Join(bystander.output, "")) == len("+OK\r\n")*manyClients })
	e.Do(func(*engine.State) {
		if open := count(writers, func(c *client) bool { return !c.aborted || len(c.output) > 0 }); open > 0 || bystander.aborted {
			t.Errorf("%d writers were answered or left open; the bystander was closed: %t", open, bystander.aborted)
		}
		if got := strings.Join(subscriber.output, ""); got != frames(kept...) {
			t.Errorf("the subscriber got %.300q", got)
		}
	})
}

func TestWaitersAreWokenInOrderOverSeveralHolds(t *testing.T) {
	for name, wait := range map[string]struct {
		event func(*engine.State, *client) engine.Event
		end   func(*engine.Engine, *engine.State)
	}{
		"pause": {
			func(s *engine.State, _ *client) engine.Event {
				s.Pause(engine.AllPaused, time.Hour)
				return s.Unpaused()
			},
			func(_ *engine.Engine, s *engine.State) { s.Unpause() },
		},
		"room to publish": {
			func(s *engine.State, _ *client) engine.Event { return s.RoomToPublish() },
			func(*engine.Engine, *engine.State) {},
		},
		"receipts": {
			func(s *engine.State, c *client) engine.Event { return s.MoreReceipts(c.Client, 1) },
			func(e *engine.Engine, _ *engine.State) { e.MeshHost().Report(gossip.Event{Type: gossip.EventJoin}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, clients := start(t, enginetest.Settings(), 2+manyClients)
			witness, moved, waiters := clients[0], clients[1], clients[2:]
			inSpentHold(e, witness, func(s *engine.State) {
				for _, c := range append(slices.Clone(waiters), moved) {
					s.Park(c.Client, wait.event(s, c), 0)
				}
				wait.end(e, s)
				s.Park(moved.Client, engine.On(func(func()) func() { return func() {} }), 0)
			}, func() {
				if n := count(waiters, isWoken); n == 0 || n == manyClients || count(waiters[:n], isWoken) != n {
					t.Errorf("a hold without time woke %d clients, of which %d came first", n, count(waiters[:n], isWoken))
				}
			})
			eventually(t, e, "all to be woken", func() bool { return count(waiters, isWoken) == manyClients })
			if e.Do(func(*engine.State) {}); moved.woken {
				t.Error("a client was woken for an event that it had stopped waiting for")
			}
		})
	}
}

func TestTheLargestClientsAreFoundOverSeveralHolds(t *testing.T) {
	// Client i holds 2i bytes, and the 600 smallest fit nine tenths of the limit.
	const spared = 600
	settings := enginetest.Settings()
	settings.MaxClientMemory = 400_000
	e, clients := start(t, settings, manyClients)
	inSpentHold(e, clients[0], func(s *engine.State) {
		for i, c := range clients {
			s.SetInput(c.Client, i, 0)
		}
	}, func() {
		if closed := count(clients, isAborted); closed > 0 {
			t.Errorf("a hold without time closed %d clients", closed)
		}
	})
	eventually(t, e, "the largest to be closed", func() bool { return count(clients[spared:], isAborted) == manyClients-spared })
	e.Do(func(*engine.State) {
		if closed := count(clients[:spared], isAborted); closed > 0 {
			t.Errorf("%d small clients were closed", closed)
		}
	})
}
