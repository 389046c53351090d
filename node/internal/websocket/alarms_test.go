package websocket

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAlarmsStayInTheOrderInWhichTheyWereLastSet(t *testing.T) {
	a, random := newAlarms(time.Hour), rand.New(rand.NewPCG(1, 2))
	var all [5]connection
	var want []*connection
	for step := range 2000 {
		c := &all[random.IntN(len(all))]
		want = slices.DeleteFunc(want, func(other *connection) bool { return other == c })
		if random.IntN(2) == 0 {
			a.cancel(c)
		} else {
			a.set(c)
			want = append(want, c)
		}
		var forwards, backwards []*connection
		for c := a.first; c != nil; c = c.alarm.after {
			forwards = append(forwards, c)
		}
		for c := a.last; c != nil; c = c.alarm.before {
			backwards = append(backwards, c)
		}
		if slices.Reverse(backwards); !slices.Equal(forwards, want) || !slices.Equal(backwards, want) {
			t.Fatalf("after step %d the list is %v forwards and %v backwards, want %v", step, forwards, backwards, want)
		}
		if a.takeDue() != nil {
			t.Fatalf("after step %d an alarm was due early", step)
		}
	}
	for _, c := range want {
		a.cancel(c)
	}
	if a.timer.Stop() {
		t.Error("the timer ran on without an alarm")
	}
}
