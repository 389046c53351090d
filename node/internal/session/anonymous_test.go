package session_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

const noAuth = "-NOAUTH Authentication required.\r\n"

// withUnreadReplies runs a test on a simulated clock, with a client that has sent
// so many commands without the password and has read nothing.
func withUnreadReplies(t *testing.T, commands int, test func(*testing.T, *testClient)) {
	synctest.Test(t, func(t *testing.T) {
		settings := enginetest.Settings()
		settings.Password = "secret"
		test(t, startNode(t, t.TempDir(), settings).connect().send(slices.Repeat([]string{"PING"}, commands)...))
	})
}

func TestAnAnonymousClientIsNotReadWhileItsRepliesAreUnread(t *testing.T) {
	withUnreadReplies(t, 1000, func(t *testing.T, c *testClient) {
		var replies strings.Builder
		for c.next == session.Parked {
			if pending := int(c.Pending()); pending <= 4<<10 || pending > 4<<10+len(noAuth) {
				t.Fatalf("it is paused with %d bytes unread", pending)
			}
			replies.WriteString(c.read(1 << 20))
			time.Sleep(time.Second)
			c.runIfWoken()
		}
		if replies.Len() == 0 {
			t.Error("it was never paused")
		}
		if got := replies.String() + c.read(1<<20); got != strings.Repeat(noAuth, 1000) {
			t.Errorf("got %d bytes of replies", len(got))
		}
	})
}

func TestAnAnonymousClientIsClosedAfterFiveSecondsWithoutReading(t *testing.T) {
	withUnreadReplies(t, 1000, func(t *testing.T, c *testClient) {
		for range 3 {
			c.read(1)
			if time.Sleep(4900 * time.Millisecond); c.aborted.Load() {
				t.Fatal("closed early")
			}
		}
		time.Sleep(500 * time.Millisecond)
		if c.runIfWoken(); !c.aborted.Load() || c.next != session.Close {
			t.Errorf("it is still open, and its transport is told %d", c.next)
		}
	})
}
