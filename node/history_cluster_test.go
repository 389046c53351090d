package node_test

import (
	"fmt"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestKeptChannelsCountAsNoSubscriber(t *testing.T) {
	nodes := nodetest.Cluster(t, 2, "history", "k*")
	c := nodes[0].Dial()
	c.Check(":0", "PUBLISH", "k", "1")
	c.Check(":0", "PUBSUB", "NUMPAT")
	c.Check("*[]", "PUBSUB", "CHANNELS")

	// A subscriber to the very pattern comes and goes, and the keeping stays.
	subscriber := nodetest.Subscriber(t, nodes[1], "PSUBSCRIBE k*")
	c.Check(":1", "PUBSUB", "NUMPAT")
	c.Check(":1", "PUBLISH", "k", "2")
	subscriber.Close()
	redistest.Eventually(t, "the subscriber to go", func() bool { return c.Do("PUBSUB", "NUMPAT").Text == "0" })
	c.Check(":0", "PUBLISH", "k", "3")
	c.Check(":1", "WAIT", "1", "0")
	checkHistoryPage(t, askHistory(nodes[1].Dial(), "0", "CHANNELS k"), "k=1", "k=2", "k=3")
}

func TestNodesWarnOfDifferingHistoryPatterns(t *testing.T) {
	const warning = "keeps the history of other channels"
	a := nodetest.Start(t, "history", "x,y")
	alike := nodetest.Start(t, "history", "y x y", "join", a.MeshAddr())
	for _, n := range []*nodetest.Node{nodetest.Start(t, "join", a.MeshAddr()), a, alike} {
		redistest.Eventually(t, "a warning", func() bool { return n.Logs.FilterMessageSnippet(warning).Len() > 0 })
	}
	// Logs keep their order, so a warning about the same patterns in another order would be there by now.
	for _, n := range []*nodetest.Node{a, alike} {
		if count := n.Logs.FilterMessageSnippet(warning).Len(); count != 1 {
			t.Errorf("%d warnings, and only one node differs", count)
		}
	}
}

func TestANewNodeFetchesHistoryBeforeItAnswers(t *testing.T) {
	nodes := nodetest.Cluster(t, 2, "history", "k")
	c := nodes[0].Dial()
	cursor := checkHistoryPage(t, askHistory(c, "$", "CHANNELS k"))
	var want []string
	for i := range 300 { // several parts of a fetch
		payload := fmt.Sprintf("%02000d", i)
		c.Check(":0", "PUBLISH", "k", payload)
		want = append(want, "k="+payload)
	}
	if err := nodes[0].Close(); err != nil {
		t.Fatal(err)
	}
	late := nodetest.Start(t, "history", "k", "join", nodes[1].MeshAddr())
	checkHistoryPage(t, askHistory(late.Dial(), cursor, "CHANNELS k"), want...)
}

func TestANodeThatLagsACursorRepeatsNothing(t *testing.T) {
	// It lags by everything, until a third node brings the two together.
	lagging, ahead := nodetest.Start(t, "history", "k"), nodetest.Start(t, "history", "k")
	publisher, reader := ahead.Dial(), lagging.Dial()
	publisher.Check(":0", "PUBLISH", "k", "1")
	cursor := checkHistoryPage(t, askHistory(publisher, "0", "CHANNELS k"), "k=1")
	publisher.Check(":0", "PUBLISH", "k", "2")
	cursor = checkHistoryPage(t, askHistory(reader, cursor, "CHANNELS k"))
	reader.Send("HISTORY", cursor, "BLOCK", "0", "CHANNELS", "k")
	nodetest.Start(t, "history", "k", "join", lagging.MeshAddr()+","+ahead.MeshAddr())
	checkHistoryPage(t, reader.Next(), "k=2")
}

func TestRestartingTheWholeClusterIsAGap(t *testing.T) {
	var cursor string
	t.Run("before", func(t *testing.T) {
		c := nodetest.Cluster(t, 2, "history", "k")[0].Dial()
		cursor = checkHistoryPage(t, askHistory(c, "$", "CHANNELS k"))
		c.Check(":0", "PUBLISH", "k", "lost")
	})
	nodes := nodetest.Cluster(t, 2, "history", "k")
	nodes[0].Dial().Check(":0", "PUBLISH", "k", "new")
	cursor = cursorAfterGap(t, askHistory(nodes[1].Dial(), cursor, "CHANNELS k"))
	checkHistoryPage(t, askHistory(nodes[0].Dial(), cursor, "CHANNELS k"), "k=new")
}
