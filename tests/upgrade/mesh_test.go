package upgrade_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestVersionsMeshAndCarryEveryKindOfMessage(t *testing.T) {
	for name, flags := range map[string][]string{"no key": nil, "cluster key": {"--cluster-key", gossip.GenerateKey()}} {
		t.Run(name, func(t *testing.T) {
			inBothOrders(t, func(t *testing.T, first, second version) {
				a := first.start(t, flags...)
				early := subscribeToAll(a, "early") // which the link's opening table has to carry
				b := second.start(t, append([]string{"--join", a.Mesh}, flags...)...)
				awaitLinks(t, a, b)
				checkMessages(b, early, "early")
				checkMessages(a, subscribeToAll(b, "to-b"), "to-b")
				checkMessages(b, subscribeToAll(a, "to-a"), "to-a")
				expectNoGaps(t, a, b)
			})
		})
	}
}

func TestAReleasedNodeCarriesTheMessagesOfAVoter(t *testing.T) {
	t.Parallel()
	old := released.start(t)
	voter := present.start(t, "--name", "a", "--shared-keys", "a", "--join", old.Mesh)
	awaitLinks(t, old, voter)
	voter.AwaitOutput("nodes disagree on whether keys are shared")
	voter.run("SET k v")
	checkMessages(voter, subscribeToAll(old, "to-old"), "to-old")
	checkMessages(old, subscribeToAll(voter, "to-voter"), "to-voter")
	expectNoGaps(t, old, voter)
	if opened := old.meshFigure("links_opened"); opened > 2 { // both sides may dial at once
		t.Errorf("the released node opened %d links", opened)
	}
}

func TestAReleasedNodeTakesUnconfirmedWritesForAGap(t *testing.T) {
	t.Parallel()
	old := released.start(t)
	flags := []string{"--shared-keys", "a,b", "--shared-keys-timeout", "300ms", "--join", old.Mesh}
	nodes := map[string]*server{}
	for _, name := range []string{"a", "b"} {
		nodes[name] = present.start(t, append([]string{"--name", name}, flags...)...)
	}
	awaitLinks(t, old, nodes["a"], nodes["b"])
	redistest.Eventually(t, "a leader", func() bool { return nodes["a"].client.Do("SET", "k", "v").Type == '+' })
	leader, follower := nodes["a"], nodes["b"]
	if leader.client.Do("MESH", "KEYS").Field("leader").Text == "b" {
		leader, follower = follower, leader
	}
	events := old.dial()
	events.Do("SUBSCRIBE", "__grapevine__:events")
	must(t, follower.Signal(syscall.SIGKILL))
	follower.Wait()
	leader.client.Send("EVAL", "redis.call('set', 'k', 'w') redis.call('publish', 'c', 'm')", "0")
	if _, err := leader.client.Read(); err == nil {
		t.Skip("the leader stepped down before the write reached it")
	}
	leader.stop()
	for event := ""; !strings.Contains(event, `"overrun"`); {
		event = events.Next().Items[2].Text
	}
	if strings.Contains(old.Output(), "malformed") {
		t.Errorf("the released node refused a frame:\n%s", old.Output())
	}
}

func subscribeToAll(s *server, channel string) *redistest.Client {
	c := s.dial()
	c.Do("SUBSCRIBE", channel)
	c.Do("PSUBSCRIBE", "*"+channel[1:])
	c.Do("SSUBSCRIBE", channel)
	return c
}

// checkMessages publishes to a subscriber of subscribeToAll on another node, and unsubscribes it.
func checkMessages(from *server, subscriber *redistest.Client, channel string) {
	from.t.Helper()
	c, counted := from.client, func(count int) string { return fmt.Sprintf("*[%q :%d]", channel, count) }
	expectPublished := func(payload string) {
		from.t.Helper()
		subscriber.Expect(fmt.Sprintf(`*["message" %q %q]`, channel, payload), fmt.Sprintf(`*["pmessage" %q %q %q]`, "*"+channel[1:], channel, payload))
	}
	shardMessage := fmt.Sprintf(`*["smessage" %q "shard"]`, channel)
	c.Check(counted(1), "PUBSUB", "NUMSUB", channel)
	c.Check(counted(1), "PUBSUB", "SHARDNUMSUB", channel)
	c.Check(":1", "PUBSUB", "NUMPAT")
	for _, payload := range []string{"", "\x00\r\n\xff", strings.Repeat("in chunks ", 200_000)} {
		c.Check(":2", "PUBLISH", channel, payload)
		expectPublished(payload)
	}
	c.Check(":1", "SPUBLISH", channel, "shard")
	subscriber.Expect(shardMessage)

	from.run(fmt.Sprintf("MULTI; PUBLISH %[1]s one; PUBLISH unwanted x; SPUBLISH %[1]s shard; PUBLISH %[1]s two", channel))
	c.Check("*[:2 :0 :1 :2]", "EXEC")
	c.Check(":1", "WAIT", "1", "0")
	expectPublished("one")
	subscriber.Expect(shardMessage)
	expectPublished("two")

	for _, command := range []string{"UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE"} {
		subscriber.Do(command)
	}
	c.Check(":0", "PUBLISH", channel, "x")
	c.Check(counted(0), "PUBSUB", "SHARDNUMSUB", channel)
}

// historyReader follows the channel "kept" with one cursor, on any node.
type historyReader struct {
	cursor string
	unread []string
}

func (r *historyReader) publish(s *server, payload string) {
	s.run("PUBLISH kept " + payload)
	r.unread = append(r.unread, payload)
}

// catchUp expects exactly what has been published since the last call.
func (r *historyReader) catchUp(s *server) {
	s.t.Helper()
	var got []string
	for len(got) < len(r.unread) {
		reply := s.client.Do("HISTORY", r.cursor, "BLOCK", "0", "CHANNELS", "kept")
		if reply.Type != '*' {
			s.t.Fatalf("HISTORY: %s", reply)
		}
		r.cursor = reply.Items[0].Text
		for _, message := range reply.Items[1].Items {
			got = append(got, message.Items[1].Text)
		}
	}
	// The messages of different nodes have no common order.
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(r.unread))) {
		s.t.Fatalf("history has %q, want %q", got, r.unread)
	}
	r.unread = nil
}

func TestVersionsFetchHistoryAndAcceptEachOthersCursors(t *testing.T) {
	inBothOrders(t, func(t *testing.T, first, second version) {
		a, reader := first.start(t, "--history", "kept"), historyReader{cursor: "0"}
		reader.publish(a, "read")
		reader.catchUp(a)
		reader.publish(a, "unread")
		b := second.start(t, "--history", "kept", "--join", a.Mesh)
		(&historyReader{cursor: "0", unread: []string{"read", "unread"}}).catchUp(b)
		for i, s := range []*server{b, a, b, a} {
			reader.publish(a, fmt.Sprint("a", i))
			reader.publish(b, fmt.Sprint("b", i))
			reader.catchUp(s)
		}
	})
}

func TestEventsForgedOnAReleasedNodeReachNoReader(t *testing.T) {
	t.Parallel()
	const events = "__grapevine__:events"
	old := released.start(t, "--history", "*")
	old.run("PUBLISH " + events + " fetched")
	s := present.start(t, "--history", "*", "--join", old.Mesh)
	awaitLinks(t, old, s)
	subscriber := s.dial()
	subscriber.Do("SUBSCRIBE", events)
	subscriber.Do("SUBSCRIBE", "c")
	old.run("MULTI; PUBLISH " + events + " linked; PUBLISH c real; EXEC")
	subscriber.Expect(`*["message" "c" "real"]`)
	for pattern, want := range map[string]string{"*": `*[*["c" "real"]]`, "__grapevine__:*": "*[]"} {
		if got := s.client.Do("HISTORY", "0", "PATTERNS", pattern).Items[1].String(); got != want {
			t.Errorf("the history of %s is %s, want %s", pattern, got, want)
		}
	}
}

func TestARollingUpgradeAndARollbackLeaveNoGap(t *testing.T) {
	t.Parallel()
	const size = 3
	var nodes [size]*server
	var subscribers [size]*redistest.Client
	key, dir, reader := gossip.GenerateKey(), t.TempDir(), historyReader{cursor: "0"}
	start := func(v version, i int) {
		flags := []string{"--name", fmt.Sprint("node", i), "--dir", fmt.Sprint(dir, "/", i), "--appendonly", "yes", "--cluster-key", key, "--history", "kept"}
		for _, peer := range nodes {
			if peer != nil {
				flags = append(flags, "--join", peer.Mesh)
			}
		}
		nodes[i] = v.start(t, flags...)
		subscribers[i] = nodes[i].dial()
		subscribers[i].Do("SUBSCRIBE", "live")
	}
	sent := 0
	// publish returns a function that expects the messages on every node that is running by then.
	publish := func(from *server) (expect func()) {
		var want []string
		for range 50 {
			sent++
			from.run(fmt.Sprint("PUBLISH live ", sent))
			want = append(want, fmt.Sprintf(`*["message" "live" "%d"]`, sent))
		}
		reader.publish(from, strconv.Itoa(sent))
		return func() {
			for i, s := range nodes {
				if s != nil {
					subscribers[i].Expect(want...)
				}
			}
		}
	}

	for i := range size {
		start(released, i)
		nodes[i].run("SET runs 1")
	}
	awaitLinks(t, nodes[:]...)
	for round, v := range []version{present, released} {
		for i := range size {
			expectLast := publish(nodes[i])
			expectNoGaps(t, nodes[i])
			nodes[i].stop()
			nodes[i] = nil
			expectLast()
			// These two arrive everywhere before the restart, and so are history to the new run.
			publish(nodes[(i+1)%size])()
			publish(nodes[(i+2)%size])()
			start(v, i)
			awaitLinks(t, nodes[:]...)
			nodes[i].client.Check(fmt.Sprint(":", round+2), "INCR", "runs")
			for _, s := range nodes {
				publish(s)()
			}
			reader.catchUp(nodes[i])
		}
	}
	expectNoGaps(t, nodes[:]...)
}
