package session_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// slowEcho is SLOWECHO text, which takes longer than a short turn unless the text is "quick".
func slowEcho(c *command.Context) {
	if !command.Is(c.Args[1], "quick") {
		time.Sleep(8 * budget.ShortSlice)
	}
	c.Reply.Status(string(c.Args[1]))
}

// afterALongCall runs a test on a simulated clock, once a client has called SLOWECHO.
func afterALongCall(t *testing.T, test func(*testNode)) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, t.TempDir(), enginetest.Settings(), command.Define("slowecho", slowEcho, 2, 0, command.NoKeys, "", ""))
		synctest.Wait()
		n.connect().send("SLOWECHO first").expect("+first")
		test(n)
	})
}

// expectTurn takes one turn, and checks what it asks for and what input is left.
func (c *testClient) expectTurn(next session.Next, left string) *testClient {
	c.t.Helper()
	result := c.session.Run(c.input, nil)
	if c.input = c.input[result.Consumed:]; result.Next != next || len(c.input) != len(left) {
		c.t.Fatalf("got next %d with %.40q left, want %d with %.40q", result.Next, c.input, next, left)
	}
	return c
}

func TestACommandThatRunsLongIsLeftOutOfAQuickTurn(t *testing.T) {
	for _, request := range []string{
		"*2\r\n$8\r\nSLOWECHO\r\n$3\r\na\"b\r\n",
		`SLOWECHO "a\"b"` + "\r\n", // which parsing rewrites
	} {
		afterALongCall(t, func(n *testNode) {
			c := n.connect()
			for range 2 { // its own call runs long too, so the next is left out again
				c.input = []byte(request)
				c.expectTurn(session.Yield, request).expect("")
				n.connect().send("ECHO other").expect("$5 other") // which reuses the parser's list
				c.expectTurn(session.MoreInput, "").expect(`+a"b`)
			}
		})
	}
}

func TestALargeCommandThatRunsLongIsLeftOutOfAQuickTurn(t *testing.T) {
	text := strings.Repeat("x", 100_000)
	request := "*2\r\n$8\r\nSLOWECHO\r\n$100000\r\n" + text + "\r\n"
	afterALongCall(t, func(n *testNode) {
		c := n.connect()
		c.input = []byte(request[:90_000])
		c.expectTurn(session.MoreInput, request[:90_000])
		c.input = []byte(request)
		c.expectTurn(session.Yield, request).expect("")
		c.expectTurn(session.MoreInput, "").expect("+" + text)
	})
}

func TestOtherCommandsKeepTheirPlaceBesideOneThatRunsLong(t *testing.T) {
	afterALongCall(t, func(n *testNode) {
		c := n.connect()
		c.input = []byte("SET k v\r\n")
		c.expectTurn(session.MoreInput, "").expect("+OK")
		c.send("PING", "SLOWECHO a", "PING", "SLOWECHO b").expect("+PONG +a +PONG +b")
	})
}

func TestAClientWhoseCallsAreQuickIsLeftOutOnce(t *testing.T) {
	const request = "SLOWECHO quick\r\n"
	afterALongCall(t, func(n *testNode) {
		c := n.connect()
		c.input = []byte(request)
		c.expectTurn(session.Yield, request).expectTurn(session.MoreInput, "").expect("+quick")
		n.connect().send("SLOWECHO again").expect("+again")
		c.input = []byte(request)
		c.expectTurn(session.MoreInput, "").expect("+quick")
	})
}

func TestACommandCountsAsLongForASecond(t *testing.T) {
	afterALongCall(t, func(n *testNode) {
		time.Sleep(time.Second + 10*time.Millisecond)
		c := n.connect()
		c.input = []byte("SLOWECHO late\r\n")
		c.expectTurn(session.MoreInput, "").expect("+late")
	})
}

func TestATurnThatOnlyPutsACommandOffChangesNoFigureOfMemory(t *testing.T) {
	const request = "SLOWECHO a\r\n"
	afterALongCall(t, func(n *testNode) {
		var before, after int64
		c := n.connect()
		n.Do(func(s *engine.State) { before = s.Figures().Memory.Clients })
		c.input = []byte(request)
		c.expectTurn(session.Yield, request)
		if n.Do(func(s *engine.State) { after = s.Figures().Memory.Clients }); after != before {
			t.Errorf("clients take %d bytes, want %d", after, before)
		}
	})
}
