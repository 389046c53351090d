//go:build unix

package history_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestAFirstNodeWithoutJoinIsReadyOnlyWithItsPeersHistory(t *testing.T) {
	first := start(t, nil, "--name", "a", "--history", "k")
	second := start(t, nil, "--name", "b", "--history", "k", "--join", first.Mesh)
	redistest.Dial(t, second.Address).Check(":0", "PUBLISH", "k", "kept")
	must(t, first.Signal(syscall.SIGTERM))
	first.Wait()

	_, port, _ := strings.Cut(first.Mesh, ":")
	first = start(t, nil, "--name", "a", "--history", "k", "--gossip-port", port)
	second.Crash()
	if reply := redistest.Dial(t, first.Address).Do("HISTORY", "0", "CHANNELS", "k"); !strings.Contains(reply.String(), `"kept"`) {
		t.Errorf("got %s", reply)
	}
}

func TestNowIsWhenTheCallArrivesEvenDuringAFetch(t *testing.T) {
	a := start(t, nil, "--name", "a", "--history", "k")
	stalled := start(t, nil, "--name", "b", "--history", "k", "--join", a.Mesh)
	start(t, nil, "--name", "c", "--history", "k", "--join", a.Mesh).Crash()
	reader, c := redistest.Dial(t, a.Address), redistest.Dial(t, a.Address)
	fetching := func() bool {
		c.Do("MULTI")
		c.Do("HISTORY", "$", "CHANNELS", "k")
		return c.Do("EXEC").Items[0].IsError("LOADING")
	}
	redistest.Eventually(t, "the first fetch to end", func() bool { return !fetching() })

	// The successor makes a ask its peers for the last messages of c, and one does not answer.
	must(t, stalled.Signal(syscall.SIGSTOP))
	defer stalled.Crash()
	launch(t, nil, "--name", "c", "--history", "k", "--join", a.Mesh)
	redistest.Eventually(t, "a fetch", fetching)

	reader.Send("HISTORY", "$", "BLOCK", "60000", "CHANNELS", "k")
	redistest.Eventually(t, "the call to wait", func() bool { return c.Do("INFO", "clients").InfoField("blocked_clients") == "1" })
	c.Check(":0", "PUBLISH", "k", "meanwhile")
	if reply := reader.Next(); !strings.Contains(reply.String(), `"meanwhile"`) {
		t.Errorf("got %s", reply)
	}
}
