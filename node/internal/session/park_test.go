package session_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// popFirst pops from the first of the lists that has an item, and answers "+key=item".
func popFirst(c *command.Context, keys [][]byte) (item string, found bool) {
	for _, key := range keys {
		if list := keyspace.Open[keyspace.List](c.DB(), key, keyspace.ForWriting); list != nil && list.Len() > 0 {
			item = string(list.Pop(keyspace.Head))
			c.DB().Commit(key, list, keyspace.Event{Class: keyspace.Lists, Name: "lpop"}, c.Effect([]byte("LPOP"), key))
			c.Reply.Status(string(key) + "=" + item)
			return item, true
		}
	}
	return "", false
}

// blockingPop is BPOP key [key ...] seconds.
func blockingPop(c *command.Context) {
	keys := c.Args[1 : len(c.Args)-1]
	timeout, ok := c.TimeoutSeconds(c.Args[len(c.Args)-1])
	if !ok {
		return
	}
	if _, found := popFirst(c, keys); !found && !c.Park(command.Wait{For: engine.KeyChange(keyspace.TypeList, keys...), Timeout: timeout}) {
		c.Reply.NullArray()
	}
}

// blockingMove is BMOVE source destination.
func blockingMove(c *command.Context) {
	if item, found := popFirst(c, c.Args[1:2]); found {
		c.Call(c.Table.Find([]byte("rpush")), [][]byte{[]byte("RPUSH"), c.Args[2], []byte(item)})
	} else if !c.Park(command.Wait{For: engine.KeyChange(keyspace.TypeList, c.Key())}) {
		c.Reply.NullArray()
	}
}

func blockingCommand(name string, run command.Handler) command.Spec {
	return command.Define(name, run, -3, command.Write|command.Blocking, command.OneKey, "", "")
}

// withPops runs a test on a simulated clock.
func withPops(t *testing.T, test func(*testNode)) {
	synctest.Test(t, func(t *testing.T) {
		test(startNode(t, t.TempDir(), enginetest.Settings(), blockingCommand("bpop", blockingPop), blockingCommand("bmove", blockingMove)))
	})
}

func TestWaitersAreServedInOrderAndBeforeThePushersNextCommand(t *testing.T) {
	withPops(t, func(n *testNode) {
		first, second, third := n.connect().send("BPOP l 0"), n.connect().send("BPOP l 0"), n.connect().send("BPOP l 0")
		n.expectBlocked(3)
		pusher := n.connect().send("RPUSH l a b", "LPOP l").expect(":2 $-1")
		third.expect("")
		second.expect("+l=b")
		first.expect("+l=a").send("BPOP l 0")
		pusher.send("RPUSH l c").expect(":1")
		third.expect("+l=c")
		first.expect("")
		n.expectBlocked(1)
	})
}

func TestCommandsBehindAParkedOneWaitForIt(t *testing.T) {
	withPops(t, func(n *testNode) {
		waiter := n.connect().send("ECHO 1", "BPOP l 0", "ECHO 2").send("BPOP l 0", "ECHO 3").expect("$1 1")
		pusher := n.connect().send("RPUSH l a")
		waiter.expect("+l=a $1 2")
		pusher.send("RPUSH l b")
		waiter.expect("+l=b $1 3")
	})
}

func TestWaitersSeeOnlyTheEndOfATransactionAndKeepTheirPlaces(t *testing.T) {
	withPops(t, func(n *testNode) {
		first, second := n.connect().send("BPOP l 0"), n.connect().send("BPOP l 0")
		pusher := n.connect().send("MULTI", "RPUSH l a", "DEL l", "EXEC").expect("+OK +QUEUED +QUEUED *2 :1 :1")
		first.expect("")
		pusher.send("MULTI", "RPUSH l b", "LPUSH l c", "LPOP l", "EXEC")
		first.expect("+l=b")
		second.expect("")
	})
}

func TestNothingParksInsideATransaction(t *testing.T) {
	withPops(t, func(n *testNode) {
		n.connect().send("MULTI", "BPOP l 0", "EXEC").expect("+OK +QUEUED *1 *-1")
		n.expectBlocked(0)
	})
}

func TestATimeoutCountsFromTheFirstWait(t *testing.T) {
	withPops(t, func(n *testNode) {
		waiter, other := n.connect().send("BPOP l 1.5", "BPOP l 0"), n.connect()
		time.Sleep(time.Second)
		other.send("MULTI", "RPUSH l a", "DEL l", "EXEC")
		time.Sleep(499 * time.Millisecond)
		synctest.Wait()
		waiter.expect("")
		time.Sleep(time.Millisecond)
		synctest.Wait()
		waiter.expect("*-1")
		time.Sleep(time.Minute)
		waiter.expect("")
		n.expectBlocked(1)
	})
}

func TestAWaiterForSeveralKeysIsServedOnce(t *testing.T) {
	withPops(t, func(n *testNode) {
		waiter := n.connect().send("BPOP x y y x 0")
		pusher := n.connect().send("RPUSH y a b", "RPUSH x c", "LLEN y", "LLEN x")
		pusher.expect(":2 :1 :1 :1")
		waiter.expect("+y=a")
	})
}

func TestAWaiterFollowsItsDatabaseThroughASwap(t *testing.T) {
	withPops(t, func(n *testNode) {
		waiter := n.connect().send("SELECT 1", "BPOP l 0").expect("+OK")
		other := n.connect().send("FLUSHALL", "RPUSH l a")
		waiter.expect("")
		other.send("SWAPDB 0 1")
		waiter.expect("+l=a")
	})
}

func TestAClosedWaiterTakesNothing(t *testing.T) {
	withPops(t, func(n *testNode) {
		gone, killed, last := n.connect().send("BPOP l 5"), n.connect().send("BPOP l 0"), n.connect().send("BPOP l 0")
		gone.session.Finish()
		gone.session.Remove()
		n.connect().send("CLIENT KILL ID 2", "RPUSH l a b", "LLEN l").expect(":1 :2 :1")
		if killed.expect(""); killed.next != session.Close {
			n.t.Errorf("the killed client's transport is told %d", killed.next)
		}
		last.expect("+l=a")
		n.expectBlocked(0)
	})
}

func TestAWaitersWriteServesOtherWaiters(t *testing.T) {
	withPops(t, func(n *testNode) {
		popper, mover := n.connect().send("BPOP y 0"), n.connect().send("BMOVE x y")
		n.connect().send("RPUSH x a", "EXISTS x y").expect(":1 :0")
		mover.expect("+x=a :1")
		popper.expect("+y=a")
	})
}

func TestAMutedCommandStaysMutedWhenItResumes(t *testing.T) {
	withPops(t, func(n *testNode) {
		waiter := n.connect().send("CLIENT REPLY SKIP", "BPOP l 0", "LLEN l")
		n.connect().send("RPUSH l a b")
		waiter.expect(":1")
	})
}

func TestAPushRunsFewOfManyWaiters(t *testing.T) {
	runs := 0
	n := startNode(t, t.TempDir(), enginetest.Settings(), blockingCommand("bpop", func(c *command.Context) { runs++; blockingPop(c) }))
	for range 1000 {
		n.connect().send("BPOP l 0")
	}
	runs = 0
	other := n.connect()
	if other.send("SET l text", "APPEND l more", "DEL l"); runs != 0 {
		t.Errorf("writes of another type ran %d commands", runs)
	}
	if other.send("RPUSH l a"); runs != 1 {
		t.Errorf("one item ran %d commands", runs)
	}
	n.expectBlocked(999)
}

func TestAServedPopIsLogged(t *testing.T) {
	dir, settings := t.TempDir(), enginetest.Settings()
	settings.Persistence = persist.Settings{AppendOnly: true, AppendFsync: persist.FsyncAlways}
	t.Run("before the restart", func(t *testing.T) {
		n := startNode(t, dir, settings, blockingCommand("bpop", blockingPop))
		waiter := n.connect().send("BPOP l 0")
		n.connect().send("RPUSH l a b")
		redistest.Eventually(t, "the reply", func() bool { return waiter.Pending() > 0 })
		waiter.expect("+l=a")
	})
	startNode(t, dir, settings).connect().send("LRANGE l 0 -1").expect("*1 $1 b")
}

func TestALongCommandKeepsItsArgumentsAndLetsOthersRun(t *testing.T) {
	n := startNode(t, t.TempDir(), enginetest.Settings(), command.Define("each", func(c *command.Context) {
		c.Each(c.Args[1:], func(arg []byte) bool {
			c.Reply.Status(string(arg))
			for !c.State.Budget().Spent() {
			}
			return true
		}, nil)
	}, -2, 0, command.NoKeys, "", ""))
	c, other, input := n.connect(), n.connect(), []byte("EACH a b c\r\n")
	for i, want := range []session.Next{session.Yield, session.Yield, session.MoreInput} {
		result := c.session.Run(input, nil)
		if input = input[result.Consumed:]; result.Next != want {
			t.Fatalf("turn %d ends with %d, want %d", i, result.Next, want)
		}
		c.expect(fmt.Sprintf("+%c", 'a'+i))
		other.send("EXISTS x y z").expect(":0")
		n.expectBlocked(0)
	}
}

func TestACommandBetweenTurnsWaitsForItsCloseOnceTheNodeStops(t *testing.T) {
	n := startNode(t, t.TempDir(), enginetest.Settings(), command.Define("endless", func(c *command.Context) {
		c.Repeat(func() bool { return true }, nil)
	}, 1, 0, command.NoKeys, "", ""))
	c := n.connect()
	if next := c.session.Run([]byte("ENDLESS\r\n"), nil).Next; next != session.Yield {
		t.Fatalf("the first turn ends with %d", next)
	}
	n.StopCommands(t.Context())
	if next := c.session.Run(nil, nil).Next; next != session.Parked {
		t.Fatalf("a turn during the stop ends with %d", next)
	}
	n.FinishClients()
	if c.runIfWoken(); c.next != session.Close {
		t.Errorf("after the close the transport is told %d", c.next)
	}
}
