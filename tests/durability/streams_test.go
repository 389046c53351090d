package durability_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// ask reports false once the connection is broken.
func ask(t *testing.T, c *redistest.Conn, command string) (redistest.Frame, bool) {
	if c.Write(inline(command)) != nil {
		return redistest.Frame{}, false
	}
	reply, err := c.Read()
	if reply.Type == '-' {
		t.Errorf("%s: %s", command, reply)
	}
	return reply, err == nil && reply.Type != '-'
}

// consumer is what the node has told one consumer, over all its connections.
type consumer struct {
	name               string
	held, acknowledged []string
	// undecided entries have had an XACK that was not answered.
	undecided []string
}

// consumeUntilBroken keeps every other entry pending.
func (w *consumer) consumeUntilBroken(t *testing.T, c *redistest.Conn, reads *atomic.Int64) {
	for keep := true; ; keep = !keep {
		reply, ok := ask(t, c, "XREADGROUP GROUP g "+w.name+" COUNT 1 BLOCK 0 STREAMS jobs >")
		if !ok {
			return
		}
		reads.Add(1)
		if id := reply.Items[0].Items[1].Items[0].Items[0].Text; keep {
			w.held = append(w.held, id)
		} else if _, ok := ask(t, c, "XACK jobs g "+id); ok {
			w.acknowledged = append(w.acknowledged, id)
		} else {
			w.undecided = append(w.undecided, id)
		}
	}
}

func TestKillsLoseNoEntryDeliveryOrAcknowledgement(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	victim, consumers, added := start(t, dir, always...), []*consumer{{name: "ann"}, {name: "bob"}, {name: "eve"}}, []string{}
	run(t, victim.dial(), "XGROUP CREATE jobs g $ MKSTREAM")
	for range 15 {
		var load sync.WaitGroup
		var reads atomic.Int64
		producer, rewriter := victim.dial().Conn, victim.dial().Conn
		load.Go(func() { rewriteUntilBroken(rewriter) })
		load.Go(func() {
			for {
				id, ok := ask(t, producer, "XADD jobs * padding "+strings.Repeat("x", 500))
				if !ok {
					return
				}
				added = append(added, id.Text)
			}
		})
		for _, w := range consumers {
			c := victim.dial().Conn
			load.Go(func() { w.consumeUntilBroken(t, c, &reads) })
		}
		target := 1 + random.Int64N(40)
		redistest.Eventually(t, "some deliveries", func() bool { return reads.Load() >= target })
		victim.Crash()
		load.Wait()
		victim = start(t, dir, always...)
	}

	c, stored, owners, delivered := victim.dial(), map[string]bool{}, map[string]string{}, map[string]bool{}
	for _, entry := range c.Do("XRANGE", "jobs", "-", "+").Items {
		stored[entry.Items[0].Text] = true
	}
	for _, id := range added {
		if !stored[id] {
			t.Errorf("the entry %s is lost", id)
		}
	}
	for _, pending := range c.Do("XPENDING", "jobs", "g", "-", "+", "1000000").Items {
		owners[pending.Items[0].Text] = pending.Items[1].Text
	}
	for _, w := range consumers {
		for _, id := range w.held {
			if owners[id] != w.name {
				t.Errorf("%s was delivered to %s, and is pending for %q", id, w.name, owners[id])
			}
		}
		for _, id := range w.acknowledged {
			if owners[id] != "" {
				t.Errorf("%s was acknowledged, and is pending again", id)
			}
		}
		for _, id := range slices.Concat(w.held, w.acknowledged, w.undecided) {
			if delivered[id] || !stored[id] {
				t.Errorf("%s was delivered twice, or is lost", id)
			}
			delivered[id] = true
		}
	}
}
