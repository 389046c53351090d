package presence_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestThreeTabsOnThreeNodesJoinOnceAndLeaveOnce(t *testing.T) {
	a, b, c := cluster(t, "--presence-grace", "100ms")
	watcher := a.enter("w", "w")
	first, second, third := a.enter("one", "one w"), b.enter("one", "one w"), c.enter("one", "one w")
	watcher.expect("join one")
	first.close()
	second.send(`{"id":2,"op":"unsubscribe","channels":["room"]}`)
	second.expect("reply 2")
	watcher.expectNoLeave(b, "one visitor w")
	third.close()
	watcher.expect("leave one")
	watcher.expectNoLeave(a, "visitor w")
}

func TestAReconnectWithinTheGracePeriodShowsNothing(t *testing.T) {
	a, b, c := cluster(t)
	watcher := a.enter("w", "w")
	for range 2 {
		b.enter("one", "one w").close()
		redistest.Eventually(t, "the close", func() bool { return b.backend.Do("INFO").InfoField("presence_subscriptions") == "0" })
	}
	c.enter("one", "one w")
	watcher.expect("join one")
	watcher.expectNoLeave(b, "one visitor w")
}

func TestOnlyThoseWhoDoNotReconnectLeaveWithANodeThatStops(t *testing.T) {
	a, b, c := cluster(t)
	watcher := a.enter("w", "w")
	one := b.enter("one", "one w")
	b.enter("two", "one two w")
	watcher.expect("join one", "join two")
	must(t, b.Signal(syscall.SIGTERM))
	one.expectClose(websocket.StatusServiceRestart)
	c.subscribe("one")
	watcher.expect("leave two")
	b.Wait()
	watcher.expectNoLeave(a, "one visitor w")
}

func TestACrashedNodesUsersLeaveWithinTenSeconds(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]bool{"for good": false, "with a restart": true} {
		t.Run(name, func(t *testing.T) {
			a, b, c := cluster(t)
			watchers := []*tab{a.enter("w", "w"), b.enter("w", "w")}
			c.enter("one", "one w")
			c.enter("two", "one two w")
			crashed := time.Now()
			c.Crash()
			a.enter("two", "one two w")
			if restarts {
				start(t, "c", "--join", a.Mesh)
			}
			for _, w := range watchers {
				w.expect("join one", "join two", "leave one")
			}
			took := time.Since(crashed)
			if t.Logf("the user left after %v", took); took > 10*time.Second {
				t.Fail()
			}
			b.backend.Check(`*["two" $-1 "w" $-1]`, "PRESENCE", "room")
		})
	}
}

func TestEveryNodeShowsAUserOnceItsSubscriptionIsConfirmed(t *testing.T) {
	a, b, c := cluster(t)
	a.backend.Check("*[]", "PRESENCE", "room")
	a.enter("one", "one")
	b.enter("two", "one two")
	for _, s := range []*server{c, a, b} {
		s.backend.Check(`*["one" "{\"name\":\"one\"}" "two" $-1]`, "PRESENCE", "room")
		s.backend.Check(":2", "PRESENCE", "room", "count")
	}
	for path, want := range map[string]string{
		"/presence?channel=room":         `{"channel":"room","count":2,"members":[{"user":"one","info":{"name":"one"}},{"user":"two"}]}`,
		"/presence?channel=room&count=1": `{"channel":"room","count":2}`,
	} {
		if got, err := io.ReadAll(c.get("third", path, http.StatusOK).Body); strings.TrimSpace(string(got)) != want { //nolint:bodyclose // get does
			t.Errorf("%s gave %s, %v", path, got, err)
		}
	}
	c.get("third", "/presence?channel=other", http.StatusForbidden) //nolint:bodyclose // get does
	c.backend.Check(`*["room" :2]`, "PUBSUB", "NUMSUB", "room")
	c.backend.Check(`*["room"]`, "PUBSUB", "CHANNELS")
	if info := c.backend.Do("INFO", "presence"); info.InfoField("presence_members") != "2" || info.InfoField("presence_channels") != "1" {
		t.Errorf("got %s", info)
	}
}

func TestAKickClosesAUsersConnectionsOnEveryNodeThatAnswers(t *testing.T) {
	const kicked = 4003
	a, b, c := cluster(t, "--presence-grace", "0")
	watcher := a.enter("w", "w")
	tabs := []*tab{a.enter("one", "one w"), b.enter("one", "one w"), b.enter("one", "one w")}
	stream := bufio.NewScanner(c.get("one", "/subscribe?channel=room&presence=1", http.StatusOK).Body) //nolint:bodyclose // get does
	for stream.Text() != "event: presence" {
		if !stream.Scan() {
			t.Fatal("the stream has no presence event: ", stream.Err())
		}
	}
	a.backend.Check(":4", "MESH", "KICK", "one")
	for _, tab := range tabs {
		tab.expectClose(kicked)
	}
	for stream.Scan() {
	}
	must(t, stream.Err())
	watcher.expect("join one", "leave one")
	a.backend.Check(":0", "MESH", "KICK", "one")

	c.Crash()
	b.backend.Check("-UNREACHABLE closed 1, but got no answer from: c", "MESH", "KICK", "w")
	watcher.expectClose(kicked)
}

func TestTheCommandsRefuseWhatTheyMust(t *testing.T) {
	t.Parallel()
	c := start(t, "a").backend
	c.Check("-ERR syntax error", "PRESENCE", "room", "ALL")
	c.Check("-ERR a token's sub has at most 256 bytes, and this has 257", "MESH", "KICK", strings.Repeat("x", 257))
	c.Check("+OK", "ACL", "SETUSER", "app", "on", "nopass", "+@pubsub", "&room.*")
	c.Check("+OK", "AUTH", "app", "any")
	c.Check(":0", "PRESENCE", "room.7", "COUNT")
	for _, args := range [][]string{{"PRESENCE", "lobby"}, {"MESH", "KICK", "one"}} {
		if reply := c.Do(args...); !reply.IsError("NOPERM") {
			t.Errorf("%v gave %s", args, reply)
		}
	}
}
