package history_test

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestABusyRoomLeavesAQuietOneItsMessageOnEveryNode(t *testing.T) {
	t.Parallel()
	flags := []string{"--history", "room.*", "--history-bytes", "64kb"}
	first := start(t, nil, flags...)
	c := redistest.Dial(t, first.Address)
	cursor := c.Do("HISTORY", "$", "PATTERNS", "room.*").Items[0].Text
	c.Check(":0", "PUBLISH", "room.quiet", "hello")
	for range 300 {
		c.Check(":0", "PUBLISH", "room.busy", strings.Repeat("x", 1000))
	}
	c.Check(":0", "PUBLISH", "room.busy", "newest")

	for _, s := range []*server{first, start(t, nil, append(flags, "--join", first.Mesh)...)} {
		c := redistest.Dial(t, s.Address)
		for args, want := range map[string]string{
			cursor + " CHANNELS room.quiet": `*[*["room.quiet" "hello"]]`,
			cursor + " CHANNELS room.empty": `*[]`,
			"0 COUNT 1 PATTERNS room.*":     `*[*["room.quiet" "hello"]]`,
			"$ LAST 5 CHANNELS room.quiet":  `*[*["room.quiet" "hello"]]`,
			"$ LAST 1 PATTERNS room.*":      `*[*["room.busy" "newest"]]`,
		} {
			if reply := c.Do(strings.Fields("HISTORY " + args)...); len(reply.Items) != 2 || reply.Items[1].String() != want {
				t.Errorf("HISTORY %s: got %.200s, want %s", args, reply, want)
			}
		}
		if reply := c.Do("HISTORY", cursor, "CHANNELS", "room.busy"); !reply.IsError("GAP ") {
			t.Errorf("the busy room's reader got %.200s", reply)
		}
	}
}
