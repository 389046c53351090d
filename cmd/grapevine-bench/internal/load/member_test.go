package load

import (
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// secondRoom returns a member of the second of three rooms, and a maker of its messages.
func secondRoom() (*member, func(number uint64, cursor string) string) {
	protocol := wire.GrapevineWS{}
	s := newFrames(Workload{Payload: 128, Batch: 3, channels: 3}, protocol, 3)
	from := &source{window: newWindow(1, 1), tail: slices.Concat(s.filler, []byte("\"}\n"))}
	m := &member{conn: &conn{protocol: protocol}, deliveries: newChecker(s, 1, []*source{from})}
	return m, func(number uint64, cursor string) string {
		stamp := make([]byte, stampSize)
		putStamp(stamp, number)
		return `{"channel":"bench.0001","payload":"` + string(stamp) + string(s.filler) + `","cursor":"` + cursor + `"}`
	}
}

func (m *member) takeAll(lines ...string) error {
	for _, line := range lines {
		if err := m.take([]byte(line + "\n")); err != nil {
			return err
		}
	}
	return nil
}

func TestMemberKeepsItsLatestCursorAndKnowsWhatItLacks(t *testing.T) {
	m, message := secondRoom()
	if err := m.takeAll(`{"id":1,"cursor":"start"}`); err != nil || string(m.cursor) != "start" || !m.confirmed {
		t.Fatalf("got %+v, %v", m, err)
	}
	m.visit = visit{}
	if err := m.takeAll(message(1, "one"), `{"id":1,"cursor":"start"}`); err != nil || string(m.cursor) != "one" {
		t.Fatalf("got %+v, %v", m, err)
	}
	for sent, want := range map[int]int{0: 0, 4: 0, 5: 1, 7: 1, 8: 2} {
		if got := m.deliveries.lacks([]int{sent}); got != want {
			t.Errorf("lacks %d of %d messages, want %d", got, sent, want)
		}
	}
}

func TestMemberRefusesFaults(t *testing.T) {
	_, message := secondRoom()
	for want, line := range map[string]string{
		"repeated":  message(1, "b"),
		"lost":      message(7, "b"),
		"damaged":   `{"channel":"bench.0001","payload":"short","cursor":"b"}`,
		"no cursor": `{"channel":"bench.0001","payload":"short"}`,
		"gap":       `{"event":"gap","channels":["bench.0001"],"cursor":"b"}`,
		"forbidden": `{"id":1,"error":{"code":"forbidden"}}`,
		"join":      `{"event":"join","channel":"bench.0001","user":"before the list"}`,
	} {
		m, _ := secondRoom()
		wantError(t, m.takeAll(message(1, "a"), line), want)
	}
}
