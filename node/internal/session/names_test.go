package session_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/commands/server"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

type noSettings struct{}

func (noSettings) Draft() ([]setting.Setting, func(*engine.State) (string, error)) { return nil, nil }

func TestALongListOfNamesTakesSeveralTurns(t *testing.T) {
	const names = 100_000
	settings := enginetest.Settings()
	settings.MaxInput = 1 << 30
	table := command.NewTable(server.Commands())
	e := enginetest.Start(t, t.TempDir(), settings, table)
	n := &testNode{e, t, session.NewDispatcher(e, table, noSettings{})}
	for name, want := range map[string]string{"CONFIG GET": "*0", "COMMAND DOCS": "*0", "COMMAND INFO": "*100000" + strings.Repeat(" $-1", names)} {
		c := n.connect()
		input := redistest.Encode(append(strings.Fields(name), slices.Repeat([]string{"no*such"}, names)...)...)
		first := c.session.Run(input, nil)
		if first.Next != session.Yield || c.Pending() > 0 {
			t.Errorf("%s ran in one turn", name)
		}
		c.input = input[first.Consumed:]
		c.run()
		c.expect(want)
	}
}
