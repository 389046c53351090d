//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func httpPortOf(n *nodetest.Node) string {
	_, port, _ := net.SplitHostPort(n.HTTPAddr())
	return port
}

func printTop(t *testing.T, n *nodetest.Node, flags ...string) string {
	t.Helper()
	p := launch(t, nil, append([]string{"top", "--http-port", httpPortOf(n)}, flags...)...)
	if code := p.Wait(); code != 0 {
		t.Fatalf("exit code %d after %q", code, p.Output())
	}
	return p.Output()
}

func TestTopNamesTheFlooderAmongAThousandFromAnyNode(t *testing.T) {
	t.Parallel()
	proctest.Binary(t) // so that building it is no part of a wait
	nodes := nodetest.Cluster(t, 3)
	var others []*redistest.Client
	for i := range 999 {
		others = append(others, nodes[i%3].Dial())
	}
	flooder := nodes[1].Dial()
	flooder.Check("+OK", "CLIENT", "SETNAME", "flooder")
	id := flooder.Do("CLIENT", "ID").Text
	flooder.Send("CLIENT", "REPLY", "OFF")

	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer flooder.Close()
	flooding.Go(func() {
		// The pause leaves the machine to the other tests.
		for batch := bytes.Repeat(redistest.Encode("PUBLISH", "flood", "x"), 200); flooder.Write(batch) == nil; {
			time.Sleep(5 * time.Millisecond)
		}
	})
	first := regexp.MustCompile(`(?s)on 3 of 3 nodes.*  CHANNEL\n[^\n]* flood\n.*USER\n[^\n]* flooder +flood +b +` + id + ` +` +
		regexp.QuoteMeta(flooder.Socket.LocalAddr().String()) + ` +default\n[^\n]* calm\.`)
	for _, n := range nodes {
		redistest.Eventually(t, "the flooder to come first on "+n.Addr(), func() bool {
			for i, c := range others {
				c.Send("PUBLISH", fmt.Sprint("calm.", i), "x")
			}
			for _, c := range others {
				c.Expect(":0")
			}
			return first.MatchString(printTop(t, n))
		})
	}
}

func TestTopPrintsNamesAsText(t *testing.T) {
	t.Parallel()
	proctest.Binary(t) // so that building it is no part of a wait
	n := nodetest.Start(t, "requirepass", "secret")
	c := n.Dial()
	c.Check("+OK", "AUTH", "secret")
	var output string
	redistest.Eventually(t, "the channels to be listed", func() bool {
		c.Do("PUBLISH", "\x1b]0;title\a\t\n\xff\u009bé", "x")
		c.Do("PUBLISH", strings.Repeat("n", 4000), "x")
		output = printTop(t, n, "--requirepass", "secret", "--by", "Bytes")
		return strings.Contains(output, `\x1b]0;title\a\t\n\xff\u009bé`+"\n") && strings.Contains(output, "n…")
	})
	if strings.Contains(output, "\x1b") || len(output) > 2000 {
		t.Errorf("got %q", output)
	}
	expectRefusal(t, launch(t, nil, "top", "--http-port", httpPortOf(n)), "401")
	expectRefusal(t, launch(t, nil, "top", "--http-port", httpPortOf(n), "--requirepass", "secret", "--count", "0"), "between 1 and 100")
}

func TestTopFitsEveryTableOnTheScreen(t *testing.T) {
	row := `{"name":"begin` + strings.Repeat("-", 100) + `\u001b[2Jend","addr":"a"}`
	rows := "[" + strings.Repeat(row+",", 9) + row + "]"
	var report topReport
	if err := json.Unmarshal(fmt.Appendf(nil, `{"missing":[{"node":"c","reason":"unreachable"}],"channels":%[1]s,"publishers":%[1]s,"subscribers":%[1]s}`, rows), &report); err != nil {
		t.Fatal(err)
	}
	for height, wantRows := range map[int]int{100: 30, 24: 15, 3: 0} {
		screen := topCommand{Count: 10}.screen(report, net.ErrClosed, 80, height)
		if strings.Count(screen, "\n") >= height || strings.Count(screen, "begin-----…--\ufffd[2Jend") != wantRows ||
			!strings.Contains(screen, "OLD: "+net.ErrClosed.Error()) || !strings.Contains(screen, "MISSING: c (unreachable)") {
			t.Errorf("in %d lines: %q", height, screen)
		}
	}
}
