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
	// stride is how many messages a publisher adds between two checks.
	stride = 100
)

// traffic keeps a publisher of numbered messages and a subscriber on each node,
// and checks that every subscriber gets every publisher's messages once and in order.
type traffic struct {
	t       *testing.T
	running sync.WaitGroup

	mu        sync.Mutex // guards the rest, and the stations' fields
	stations  []*station
	faults    []string
	delivered int
}

// station is the publisher and the subscriber on one run of one node.
type station struct {
	id           int // its index, which its messages carry
	name         string
	acknowledged int  // the number of its last message that the node confirmed
	ending       bool // its connections are expected to break
	crashed      bool // its last messages may be lost
	// from holds, by publisher, the number after which the subscriber is owed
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

// attach starts a station on a node.
func (l *traffic) attach(node endpoint) *station {
	l.t.Helper()
	publisher, subscriber := node.dial(l.t), node.dial(l.t)
	subscriber.Send("SUBSCRIBE", eventsChannel, loadChannel)
	subscriber.Expect(`*["subscribe" "`+eventsChannel+`" :1]`, `*["subscribe" "`+loadChannel+`" :2]`)

	l.mu.Lock()
	defer l.mu.Unlock()
	s := &station{id: len(l.stations), name: node.name, from: map[int]int{}, last: map[int]int{}}
	for _, other := range l.stations {
		s.from[other.id] = other.acknowledged + 1 // the one under way may precede the subscription
	}
	l.stations = append(l.stations, s)
	l.running.Go(func() { l.ended(s, l.publish(s, publisher.Conn)) })
	l.running.Go(func() { l.ended(s, l.receive(s, subscriber.Conn)) })
	return s
}

func (l *traffic) publish(s *station, conn *redistest.Conn) error {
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

func (l *traffic) receive(s *station, conn *redistest.Conn) error {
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

func (l *traffic) recordLocked(s *station, payload string) {
	idText, nText, _ := strings.Cut(payload, " ")
	id, _ := strconv.Atoi(idText)
	n, _ := strconv.Atoi(nText)
	// The first message may be earlier than the first one owed.
	if last := s.last[id]; n < 1 || last > 0 && n != last+1 || last == 0 && n > s.from[id]+1 {
		l.faults = append(l.faults, fmt.Sprintf("%s got %q after number %d, and is owed all after %d", s.name, payload, last, s.from[id]))
	}
	s.last[id] = n
	l.delivered++
}

func (l *traffic) ended(s *station, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !s.ending {
		l.faults = append(l.faults, fmt.Sprintf("a client of %s ended: %v", s.name, cause))
	}
}

// expectEnd must precede the stop, or the crash, of a station's node.
func (l *traffic) expectEnd(s *station, crash bool) {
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
// returns the stations as they then stand.
func (l *traffic) advance() (stations []station) {
	l.t.Helper()
	targets := map[*station]int{}
	l.await("the publishers to advance", func() bool {
		stations = nil
		behind := false
		for _, s := range l.stations {
			if targets[s] == 0 {
				targets[s] = s.acknowledged + stride
			}
			behind = behind || !s.ending && s.acknowledged < targets[s]
			stations = append(stations, *s)
		}
		return !behind
	})
	return stations
}

// check waits until each running subscriber has all that it is owed, from every
// node that did not crash.
func (l *traffic) check() {
	l.t.Helper()
	stations := l.advance()
	for _, to := range stations {
		for _, from := range stations {
			l.await(fmt.Sprintf("%s to get message %d of %s", to.name, from.acknowledged, from.name), func() bool {
				return to.ending || from.crashed || max(to.last[from.id], to.from[from.id]) >= from.acknowledged
			})
		}
	}
}

// awaitEvent waits until a station's node has reported an event about another's.
func (l *traffic) awaitEvent(at *station, event string, about *station) {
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
	for _, s := range l.stations {
		for _, event := range s.events {
			if strings.Contains(event, `"event":"gap"`) {
				l.t.Errorf("%s reported %s", s.name, event)
			}
		}
	}
}
