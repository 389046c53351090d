package node_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkHistoryPage checks a reply's messages, each given as "channel=payload", and returns its cursor.
func checkHistoryPage(t *testing.T, reply redistest.Frame, want ...string) string {
	t.Helper()
	if len(reply.Items) != 2 {
		t.Fatalf("got %s, want a cursor and %q", reply, want)
	}
	var got []string
	for _, m := range reply.Items[1].Items {
		got = append(got, m.Items[0].Text+"="+m.Items[1].Text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	return reply.Items[0].Text
}

func askHistory(c *redistest.Client, cursor, rest string) redistest.Frame {
	return c.Do(append([]string{"HISTORY", cursor}, strings.Fields(rest)...)...)
}

// cursorAfterGap checks that a reply is a gap, and returns the cursor that it names.
func cursorAfterGap(t *testing.T, reply redistest.Frame) string {
	t.Helper()
	if !reply.IsError("GAP ") {
		t.Fatalf("got %.200s, want a gap", reply)
	}
	return reply.Text[strings.LastIndexByte(reply.Text, ' ')+1:]
}

func awaitBlockedClients(t *testing.T, c *redistest.Client, count int) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprint(count, " blocked clients"), func() bool {
		return c.Do("INFO", "clients").InfoField("blocked_clients") == strconv.Itoa(count)
	})
}

// rollHistory publishes several times what a buffer of 4kb holds.
func rollHistory(c *redistest.Client, channel string) {
	for range 20 {
		c.Check(":0", "PUBLISH", channel, strings.Repeat("x", 1000))
	}
}

func TestHistoryAnswersAlikeInBothProtocols(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		c := nodetest.Start(t, "history", "k.*,log").Dial()
		c.Do("HELLO", version)
		c.Check(":0", "PUBLISH", "k.a", "\x00\r\n\xff")
		c.Check(":0", "PUBLISH", "other", "unkept")
		c.Check(":0", "SPUBLISH", "k.a", "sharded")
		c.Check(":0", "PUBLISH", "log", "")
		reply := askHistory(c, "0", "channels log log")
		if want := fmt.Sprintf(`*[%q *[*["log" ""]]]`, reply.Items[0].Text); reply.String() != want {
			t.Errorf("got %s, want %s", reply, want)
		}
		cursor := checkHistoryPage(t, askHistory(c, "0", "PATTERNS * k.?"), "k.a=\x00\r\n\xff", "log=")
		now := checkHistoryPage(t, askHistory(c, "$", "PATTERNS *"))
		c.Check(":0", "PUBLISH", "k.b", "new")
		checkHistoryPage(t, askHistory(c, cursor, "CHANNELS k.a k.b"), "k.b=new")
		checkHistoryPage(t, askHistory(c, now, "PATTERNS k.*"), "k.b=new")
	}
}

func TestHistoryErrorsNameTheCause(t *testing.T) {
	c := nodetest.Start(t, "history", "k.*").Dial()
	for args, want := range map[string]string{
		"0 CHANNELS":                "ERR wrong number of arguments",
		"17 CHANNELS k.a":           "ERR malformed cursor",
		"0 CHANNELS k.a other":      "ERR channel 'other' is not kept",
		"0 PATTERNS other.*":        "ERR the channels of pattern 'other.*' are not kept",
		"0 COUNT 0 CHANNELS k.a":    "ERR COUNT must be",
		"0 COUNT many CHANNELS k.a": "ERR COUNT must be",
		"0 BLOCK -1 CHANNELS k.a":   "ERR timeout is negative",
		"0 BLOCK soon CHANNELS k.a": "ERR timeout is not an integer",
		"0 COUNT 1 CHANNELS":        "ERR syntax error, HISTORY needs CHANNELS or PATTERNS",
		"0 LAST 1 CHANNELS k.a":     "ERR LAST needs the cursor $",
		"$ LAST -1 CHANNELS k.a":    "ERR LAST must be",
		"$ LAST few CHANNELS k.a":   "ERR LAST must be",
		"0 STREAMS k.a":             "ERR syntax error",
	} {
		cursor, rest, _ := strings.Cut(args, " ")
		if reply := askHistory(c, cursor, rest); !reply.IsError(want) {
			t.Errorf("HISTORY %s: got %s, want %s", args, reply, want)
		}
	}
	if reply := askHistory(nodetest.Start(t).Dial(), "0", "CHANNELS k.a"); !reply.IsError("ERR no channels are kept") {
		t.Errorf("without history: %s", reply)
	}
}

func TestHistoryCountNeverSplitsATransaction(t *testing.T) {
	c := nodetest.Start(t, "history", "k").Dial()
	c.SendRaw([]byte("PUBLISH k 1\r\nPUBLISH k 2\r\nMULTI\r\nPUBLISH k 3\r\nPUBLISH k 4\r\nEXEC\r\nPUBLISH k 5\r\n"))
	c.Expect(":0", ":0", "+OK", "+QUEUED", "+QUEUED", "*[:0 :0]", ":0")
	cursor := checkHistoryPage(t, askHistory(c, "0", "COUNT 1 CHANNELS k"), "k=1")
	cursor = checkHistoryPage(t, askHistory(c, cursor, "COUNT 2 CHANNELS k"), "k=2", "k=3", "k=4")
	checkHistoryPage(t, askHistory(c, cursor, "COUNT 9223372036854775807 CHANNELS k"), "k=5")
}

func TestHistoryBlocksUntilAMessageATimeoutOrADisconnect(t *testing.T) {
	nodes := nodetest.Cluster(t, 2, "history", "k.*")
	reader, observer, publisher := nodes[0].Dial(), nodes[0].Dial(), nodes[1].Dial()
	cursor := checkHistoryPage(t, askHistory(reader, "$", "BLOCK 20 CHANNELS k.a"))

	reader.SendRaw([]byte("HISTORY " + cursor + " BLOCK 0 CHANNELS k.a\r\nPING\r\n"))
	awaitBlockedClients(t, observer, 1)
	publisher.Check(":0", "PUBLISH", "k.b", "other")
	publisher.Check(":0", "PUBLISH", "k.a", "wanted")
	checkHistoryPage(t, reader.Next(), "k.a=wanted")
	reader.Expect("+PONG")

	reader.Send("HISTORY", "$", "BLOCK", "0", "PATTERNS", "k.*")
	awaitBlockedClients(t, observer, 1)
	reader.Close()
	awaitBlockedClients(t, observer, 0)
}

func TestHistoryDoesNotBlockInsideMulti(t *testing.T) {
	c := nodetest.Start(t, "history", "k").Dial()
	c.SendRaw([]byte("PUBLISH k 1\r\nMULTI\r\nHISTORY $ BLOCK 0 CHANNELS k\r\nHISTORY 0 CHANNELS k\r\nPUBLISH k 2\r\n"))
	c.Expect(":0", "+OK", "+QUEUED", "+QUEUED", "+QUEUED")
	replies := c.Do("EXEC").Items
	checkHistoryPage(t, replies[1], "k=1")
	checkHistoryPage(t, askHistory(c, checkHistoryPage(t, replies[0]), "CHANNELS k"), "k=2")
}

func TestHistoryInsideMultiNeitherSeesNorPassesItsMessages(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "history", "k").Dial()
	c.SendRaw([]byte("PUBLISH k 1\r\nMULTI\r\nPUBLISH k 2\r\nHISTORY $ CHANNELS k\r\nHISTORY $ LAST 1 CHANNELS k\r\nPUBLISH k 3\r\n"))
	c.Expect(":0", "+OK", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED")
	replies := c.Do("EXEC").Items
	for _, cursor := range []string{checkHistoryPage(t, replies[1]), checkHistoryPage(t, replies[2], "k=1")} {
		checkHistoryPage(t, askHistory(c, cursor, "CHANNELS k"), "k=2", "k=3")
	}
}

func TestHistoryStartsWithTheLastMessages(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "history", "*").Dial()
	for i, channel := range []string{"a", "b", "a", "c", "a"} {
		c.Check(":0", "PUBLISH", channel, fmt.Sprint(i))
	}
	checkHistoryPage(t, askHistory(c, "$", "LAST 0 CHANNELS a"))
	checkHistoryPage(t, askHistory(c, "$", "LAST 2 PATTERNS *"), "c=3", "a=4")
	checkHistoryPage(t, askHistory(c, "$", "LAST 9223372036854775807 CHANNELS b c"), "b=1", "c=3")
	checkHistoryPage(t, askHistory(c, "$", "LAST 5 BLOCK 1 CHANNELS empty"))
	cursor := checkHistoryPage(t, askHistory(c, "$", "LAST 3 COUNT 2 CHANNELS a b"), "b=1", "a=2")
	c.Check(":0", "PUBLISH", "b", "5")
	checkHistoryPage(t, askHistory(c, cursor, "CHANNELS a b"), "a=4", "b=5")
}

func TestHistoryWaitsOnAQuietChannelWhileOthersRollTheBuffer(t *testing.T) {
	n := nodetest.Start(t, "history", "*", "history-bytes", "4kb")
	reader, publisher := n.Dial(), n.Dial()
	reader.Send("HISTORY", "$", "BLOCK", "0", "CHANNELS", "quiet")
	awaitBlockedClients(t, publisher, 1)
	rollHistory(publisher, "busy")
	publisher.Check(":0", "PUBLISH", "quiet", "at last")
	checkHistoryPage(t, reader.Next(), "quiet=at last")
}

func TestHistoryGapSaysHowToGoOn(t *testing.T) {
	c := nodetest.Start(t, "history", "*", "history-bytes", "4kb").Dial()
	cursor := checkHistoryPage(t, askHistory(c, "$", "CHANNELS k"))
	c.Check(":0", "PUBLISH", "k", "dropped")
	c.Check(":0", "PUBLISH", "k", strings.Repeat("x", 5000))
	c.Check(":0", "PUBLISH", "k", "left")
	cursorAfterGap(t, askHistory(c, cursor, "CHANNELS k")) // asking again gives the gap again
	cursor = cursorAfterGap(t, askHistory(c, cursor, "BLOCK 0 CHANNELS k"))
	checkHistoryPage(t, askHistory(c, cursor, "CHANNELS k"), "k=left")
	checkHistoryPage(t, askHistory(c, "0", "CHANNELS k"), "k=left")
}
