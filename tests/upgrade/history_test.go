package upgrade_test

import (
	"strings"
	"testing"
)

// The released version takes a log to be whole above its floor, and the present one evicts from the middle.
func TestNoVersionHidesWhatTheOtherEvicted(t *testing.T) {
	inBothOrders(t, func(t *testing.T, first, second version) {
		flags := []string{"--history", "*", "--history-bytes", "16kb"}
		a := first.start(t, flags...)
		before := a.client.Do("HISTORY", "$", "PATTERNS", "*").Items[0].Text
		a.run("PUBLISH quiet old")
		within := a.client.Do("HISTORY", "0", "PATTERNS", "*").Items[0].Text
		a.run("PUBLISH quiet unread; PUBLISH busy " + strings.Repeat("x", 20<<10) + "; PUBLISH busy left")
		cursors := []string{before, within}
		if first == present { // this cursor passes the loss on its own node only
			cursors = append(cursors, a.client.Do("HISTORY", "0", "COUNT", "1", "PATTERNS", "*").Items[0].Text)
		}

		b := second.start(t, append(flags, "--join", a.Mesh)...)
		for _, cursor := range cursors {
			reply := b.client.Do("HISTORY", cursor, "CHANNELS", "busy")
			if !reply.IsError("GAP ") {
				t.Fatalf("got %.200s, want a gap", reply)
			}
			for _, s := range []*server{a, b} {
				next := s.client.Do("HISTORY", reply.Text[strings.LastIndexByte(reply.Text, ' ')+1:], "CHANNELS", "busy")
				if len(next.Items) != 2 || next.Items[1].String() != `*[*["busy" "left"]]` {
					t.Errorf("going on gave %.200s", next)
				}
			}
		}
	})
}
