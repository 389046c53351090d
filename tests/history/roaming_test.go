package history_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// busyCluster is three nodes that each publish a count on a channel of that boot's own,
// and a reader that moves to a random one at every call.
type busyCluster struct {
	*testing.T
	members [3]*member
	boots   []*member
	random  *rand.Rand
	cursor  string
	read    map[string]int // by channel
	gaps    int
}

type member struct {
	*server
	channel   string
	reader    *redistest.Client
	published atomic.Int64 // and acknowledged
	pause     func()       // ends the publishing
}

func newBusyCluster(t *testing.T) *busyCluster {
	c := &busyCluster{T: t, random: rand.New(rand.NewPCG(1, 0)), cursor: "0", read: map[string]int{}}
	for slot := range c.members {
		c.boot(slot)
	}
	return c
}

func (c *busyCluster) boot(slot int) {
	flags := []string{"--name", fmt.Sprint("n", slot), "--history", "k.*"}
	for _, other := range c.members {
		if other != nil {
			flags = append(flags, "--join", other.Mesh)
		}
	}
	m := &member{server: start(c, nil, flags...), channel: fmt.Sprint("k.", len(c.boots))}
	m.reader = redistest.Dial(c, m.Address)
	c.members[slot], c.boots = m, append(c.boots, m)

	conn, err := redistest.Connect(m.Address)
	must(c, err)
	var paused atomic.Bool
	var publishing sync.WaitGroup
	publishing.Go(func() {
		defer conn.Close()
		for !paused.Load() && conn.Write(redistest.Encode("PUBLISH", m.channel, fmt.Sprint(m.published.Load()))) == nil {
			if reply, err := conn.Read(); err != nil || reply.Type != ':' {
				return
			}
			m.published.Add(1)
			time.Sleep(time.Millisecond)
		}
	})
	m.pause = func() { paused.Store(true); publishing.Wait() }
	c.Cleanup(m.pause)
}

// call reads once, and checks that each boot's count goes up by one.
func (c *busyCluster) call() {
	m := c.members[c.random.IntN(len(c.members))]
	if m == nil {
		return
	}
	reply := m.reader.Do("HISTORY", c.cursor, "COUNT", fmt.Sprint(1+c.random.IntN(100)), "BLOCK", "5", "PATTERNS", "k.*")
	if reply.IsError("GAP ") {
		c.cursor = reply.Text[strings.LastIndexByte(reply.Text, ' ')+1:]
		c.gaps++
		return
	} else if reply.Type != '*' {
		c.Fatal(reply)
	}
	c.cursor = reply.Items[0].Text
	for _, message := range reply.Items[1].Items {
		channel, payload := message.Items[0].Text, message.Items[1].Text
		if payload != strconv.Itoa(c.read[channel]) {
			c.Fatalf("%s: got message %s, want %d", channel, payload, c.read[channel])
		}
		c.read[channel]++
	}
}

func (c *busyCluster) readUntil(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(redistest.Patience); !holds(); c.call() {
		if time.Now().After(deadline) {
			c.Fatalf("timed out waiting for %s; read %v with %d gaps", what, c.read, c.gaps)
		}
	}
}

// readFromEveryNode reads until every running node has given some more.
func (c *busyCluster) readFromEveryNode() {
	for _, m := range c.members {
		if m != nil {
			goal := c.read[m.channel] + 50
			c.readUntil("more of "+m.channel, func() bool { return c.read[m.channel] >= goal })
		}
	}
}

// restart signals a node in the midst of publishing, and reads on while it goes and returns.
func (c *busyCluster) restart(slot int, signal syscall.Signal) {
	c.readFromEveryNode()
	m := c.members[slot]
	c.members[slot] = nil
	must(c, m.Signal(signal))
	c.readFromEveryNode()
	m.Wait()
	m.pause()
	c.boot(slot)
}

// drain ends the publishing and reads all that these boots acknowledged.
func (c *busyCluster) drain(boots []*member) {
	for _, m := range boots {
		m.pause()
		c.readUntil("the rest of "+m.channel, func() bool { return c.read[m.channel] >= int(m.published.Load()) })
	}
}

func TestAReaderThatChangesNodesGetsEveryMessageOnceThroughARollingRestart(t *testing.T) {
	c := newBusyCluster(t)
	for slot := range c.members {
		c.restart(slot, syscall.SIGTERM)
	}
	c.readFromEveryNode()
	c.drain(c.boots)
	c.Logf("read %v; the cursor has %d characters", c.read, len(c.cursor))

	// No node that saw the first messages is left, and they are all still there.
	c.cursor, c.read = "0", map[string]int{}
	if c.drain(c.boots); c.gaps > 0 {
		t.Errorf("%d gaps", c.gaps)
	}
}

func TestAKilledNodeIsAGapAndWhatItSentStays(t *testing.T) {
	c := newBusyCluster(t)
	killed := c.members[0].channel
	c.restart(0, syscall.SIGKILL)
	c.readUntil("a gap", func() bool { return c.gaps > 0 })
	c.readFromEveryNode()
	c.drain(c.boots[1:])

	seen := c.read[killed]
	c.cursor, c.read = "0", map[string]int{}
	c.members = [3]*member{c.members[0]}
	c.readUntil("the killed node's messages, on its successor", func() bool { return c.read[killed] >= seen })
}
