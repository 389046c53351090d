package tests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	loadChannel   = "load"
	eventsChannel = "__grapevine__:events"

	publishInterval = 2 * time.Millisecond
	maxMessages     = 200_000 // of one publisher
	// messagesPerCheck is how many messages a publisher adds between two checks.
	messagesPerCheck = 100
)

// traffic keeps a publisher of numbered messages and a subscriber on each node,
// and checks that every subscriber gets every publisher's messages once and in order.
type traffic struct {
	t       *testing.T
	running sync.WaitGroup

	mu        sync.Mutex // guards the rest, and the clients' fields
	clients   []*nodeClients
	faults    []string
	delivered int
}

// nodeClients is the publisher and the subscriber on one run of one node.
type nodeClients struct {
	id           int // its index, which its messages carry
	name         string
	acknowledged int  // the number of its last message that the node confirmed
	ending       bool // its connections are expected to break
	crashed      bool // its last messages may be lost
	// from holds, by publisher, the number after which the subscriber must get
	// every message; last holds the last one that it got.
	from, last map[int]int
	events     []string
}

func newTraffic(t *testing.T) *traffic {
	load := &traffic{t: t}
	// This runs after the cleanups that close the connections.
	t.Cleanup(func() {
		load.running.Wait()
		t.Logf("checked %d deliveries", load.delivered)
	})
	return load
}

// attach starts a publisher and a subscriber on a node.
func (l *traffic) attach(node endpoint) *nodeClients {
	l.t.Helper()
	publisher, subscriber := node.dial(l.t), node.dial(l.t)
	subscriber.Send("SUBSCRIBE", eventsChannel, loadChannel)
	subscriber.Expect(`*["subscribe" "`+eventsChannel+`" :1]`, `*["subscribe" "`+loadChannel+`" :2]`)

	l.mu.Lock()
	defer l.mu.Unlock()
	s := &nodeClients{id: len(l.clients), name: node.name, from: map[int]int{}, last: map[int]int{}}
	for _, other := range l.clients {
		s.from[other.id] = other.acknowledged + 1 // the one under way may precede the subscription
	}
	l.clients = append(l.clients, s)
	l.running.Go(func() { l.ended(s, l.publish(s, publisher.Conn)) })
	l.running.Go(func() { l.ended(s, l.receive(s, subscriber.Conn)) })
	return s
}

func (l *traffic) publish(s *nodeClients, conn *redistest.Conn) error {
	for n := 1; n <= maxMessages; n++ {
		if err := conn.Write(redistest.Encode("PUBLISH", loadChannel, fmt.Sprint(s.id, n))); err != nil {
			return err
		}
		if reply, err := conn.Read(); err != nil {
			return err
		} else if reply.Type != ':' {
			return fmt.Errorf("PUBLISH answered %s", reply)
		}
		l.mu.Lock()
		s.acknowledged = n
		l.mu.Unlock()
		time.Sleep(publishInterval)
	}
	return fmt.Errorf("the test outlasted %d messages", maxMessages)
}

func (l *traffic) receive(s *nodeClients, conn *redistest.Conn) error {
	for {
		frame, err := conn.Read()
		if err != nil {
			return err
		}
		l.mu.Lock()
		if channel, payload := frame.Items[1].Text, frame.Items[2].Text; channel == eventsChannel {
			s.events = append(s.events, payload)
		} else {
			l.recordLocked(s, payload)
		}
		l.mu.Unlock()
	}
}

func (l *traffic) recordLocked(s *nodeClients, payload string) {
	idText, nText, _ := strings.Cut(payload, " ")
	id, _ := strconv.Atoi(idText)
	n, _ := strconv.Atoi(nText)
	// The first message may be earlier than the first one required.
	if last := s.last[id]; n < 1 || last > 0 && n != last+1 || last == 0 && n > s.from[id]+1 {
		l.faults = append(l.faults, fmt.Sprintf("%s got %q after number %d, and is owed all after %d", s.name, payload, last, s.from[id]))
	}
	s.last[id] = n
	l.delivered++
}

func (l *traffic) ended(s *nodeClients, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !s.ending {
		l.faults = append(l.faults, fmt.Sprintf("a client of %s ended: %v", s.name, cause))
	}
}

// expectEnd must precede the stop, or the crash, of the clients' node.
func (l *traffic) expectEnd(s *nodeClients, crash bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.ending, s.crashed = true, crash
}

// await waits for a condition, which it tests under the lock, and fails on any fault.
func (l *traffic) await(what string, holds func() bool) {
	l.t.Helper()
	redistest.Eventually(l.t, what, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.faults) > 0 {
			l.t.Fatalf("while waiting for %s: %s", what, l.faults[0])
		}
		return holds()
	})
}

// advance waits until each running publisher has added some messages, and
// returns the clients as they then stand.
func (l *traffic) advance() (clients []nodeClients) {
	l.t.Helper()
	targets := map[*nodeClients]int{}
	l.await("the publishers to advance", func() bool {
		clients = nil
		behind := false
		for _, s := range l.clients {
			if targets[s] == 0 {
				targets[s] = s.acknowledged + messagesPerCheck
			}
			behind = behind || !s.ending && s.acknowledged < targets[s]
			clients = append(clients, *s)
		}
		return !behind
	})
	return clients
}

// check waits until each running subscriber has all required messages, from every
// node that did not crash.
func (l *traffic) check() {
	l.t.Helper()
	clients := l.advance()
	for _, to := range clients {
		for _, from := range clients {
			l.await(fmt.Sprintf("%s to get message %d of %s", to.name, from.acknowledged, from.name), func() bool {
				return to.ending || from.crashed || max(to.last[from.id], to.from[from.id]) >= from.acknowledged
			})
		}
	}
}

// awaitEvent waits until one node has reported an event about another.
func (l *traffic) awaitEvent(at *nodeClients, event string, about *nodeClients) {
	l.t.Helper()
	l.await(fmt.Sprintf("%s to report a %s of %s", at.name, event, about.name), func() bool {
		return slices.ContainsFunc(at.events, func(payload string) bool {
			return strings.HasPrefix(payload, fmt.Sprintf(`{"event":%q,"node":%q`, event, about.name))
		})
	})
}

// checkNoGaps fails if any node has reported possible loss.
func (l *traffic) checkNoGaps() {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.clients {
		for _, event := range s.events {
			if strings.Contains(event, `"event":"gap"`) {
				l.t.Errorf("%s reported %s", s.name, event)
			}
		}
	}
}
