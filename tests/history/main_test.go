// Package history_test checks HISTORY on real processes.
package history_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// server is a node that is ready for clients.
type server struct {
	*proctest.Process
	Address, Mesh string
}

func launch(t testing.TB, env []string, flags ...string) *proctest.Process {
	t.Helper()
	return proctest.Start(t, env, append([]string{proctest.Binary(t), "--port", "0", "--gossip-port", "0", "--http-port", "0"}, flags...)...)
}

func start(t testing.TB, env []string, flags ...string) *server {
	t.Helper()
	const ready = "ready for clients"
	s := &server{Process: launch(t, env, flags...)}
	s.AwaitOutput(ready)
	for line := range strings.Lines(s.Output()) {
		if strings.Contains(line, ready) {
			must(t, json.Unmarshal([]byte(line), s))
		}
	}
	return s
}

func meshFigure(t testing.TB, c *redistest.Client, name string) int {
	t.Helper()
	figure, err := strconv.Atoi(c.Do("MESH", "INFO").InfoField(name))
	must(t, err)
	return figure
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPatternsComeFromRepeatedFlagsOrTheEnvironment(t *testing.T) {
	for _, s := range []*server{
		start(t, nil, "--history", "a.*", "--history", `b\,c,[, ]d`),
		start(t, []string{"GRAPEVINE_HISTORY= a.*, b\\,c [, ]d\n"}),
	} {
		c := redistest.Dial(t, s.Address)
		for channel, kept := range map[string]bool{"a.1": true, "b,c": true, " d": true, "c": false} {
			c.Check(":0", "PUBLISH", channel, "m")
			if reply := c.Do("HISTORY", "0", "CHANNELS", channel); kept != strings.Contains(reply.String(), `"m"`) {
				t.Errorf("%q: %s", channel, reply)
			}
		}
	}
}
