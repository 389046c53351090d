package top

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// fakeNode is a node whose peers are functions on the other end of a pipe.
type fakeNode struct {
	*testMeter
	members      []gossip.Member
	peers        map[string]func(net.Conn)
	dials, scans atomic.Int32
	workers      sync.WaitGroup
}

func newFakeNode(name string) *fakeNode {
	return &fakeNode{testMeter: newTestMeter(), members: []gossip.Member{{Name: name, State: gossip.StateSelf}}, peers: map[string]func(net.Conn){}}
}

func (n *fakeNode) link(name string, serve func(net.Conn)) {
	n.members = append(n.members, gossip.Member{Name: name, State: gossip.StateAlive, Facts: map[string]string{Service: "1"}})
	n.peers[name] = serve
}

func (n *fakeNode) collector() *Collector    { return NewCollector(n, n, &n.workers) }
func (n *fakeNode) Members() []gossip.Member { return n.members }

func (n *fakeNode) SlowestSubscribers() []Subscriber {
	n.scans.Add(1)
	return []Subscriber{{Client{ID: 7}, 1000}}
}

func (n *fakeNode) Dial(_ context.Context, member string) (net.Conn, error) {
	if n.dials.Add(1); n.peers[member] == nil {
		return nil, errors.New("refused")
	}
	here, there := net.Pipe()
	go func() {
		defer there.Close()
		n.peers[member](there)
	}()
	return here, nil
}

func await(r *Round) Report {
	<-r.Done()
	return r.Report(DefaultQuery)
}

func TestMembersThatDoNotAnswerAreNamedWithinTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newFakeNode("a"), newFakeNode("b")
		for range 3 {
			a.publish(client(1, ""), []byte("\xff\x1b"), 10)
			b.publish(client(1, ""), []byte("\xff\x1b"), 10)
		}
		a.members = append(a.members, gossip.Member{Name: "b", State: gossip.StateFailed}, // its earlier boot
			gossip.Member{Name: "down", State: gossip.StateFailed}, gossip.Member{Name: "old", State: gossip.StateAlive})
		a.link("b", b.collector().Serve)
		a.link("refusing", nil)
		a.link("frozen", func(stream net.Conn) { _, _ = io.Copy(io.Discard, stream) })
		a.link("endless", func(stream net.Conn) {
			for err := error(nil); err == nil; {
				_, err = stream.Write(bytes.Repeat([]byte(`{"x":`), 1000))
			}
		})
		began := time.Now()
		r := await(a.collector().Ask())
		want := []Missing{{"down", Unreachable}, {"old", TooOld}, {"refusing", Unreachable}, {"frozen", Silent}, {"endless", Malformed}}
		if !slices.Equal(r.Missing, want) || !slices.Equal(r.Nodes, []string{"a", "b"}) || time.Since(began) != answerTimeout {
			t.Errorf("after %v: %v answered, and %v did not", time.Since(began), r.Nodes, r.Missing)
		}
		if !slices.Equal(r.Channels, []Channel{{"\xff\x1b", false, Rate{2, 20}}}) || r.Publishers[1].Node != "b" || r.Subscribers[1].Node != "b" {
			t.Errorf("got %+v", r)
		}
	})
}

func TestManyWhoAskShareOneRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, c := newFakeNode("a"), newFakeNode("b"), newFakeNode("c")
		serve := b.collector().Serve
		a.link("b", serve)
		c.link("b", serve)
		collector := a.collector()
		var asking sync.WaitGroup
		for range 1000 {
			asking.Go(func() { await(collector.Ask()) })
		}
		await(c.collector().Ask())
		if asking.Wait(); a.dials.Load() != 1 || a.scans.Load() != 1 || b.scans.Load() != 1 {
			t.Errorf("%d dials, %d scans here and %d there", a.dials.Load(), a.scans.Load(), b.scans.Load())
		}
		time.Sleep(2 * reuseFor)
		if await(collector.Ask()); b.scans.Load() != 2 {
			t.Error("old figures were used again")
		}
	})
}

func TestTheLargestAnswerIsAccepted(t *testing.T) {
	name := Name(strings.Repeat("<", maxNameBytes)) // which takes six bytes in JSON
	who, rate := Client{ID: 1 << 62, Addr: name, Name: name, User: name}, Rate{maxRate / 3, maxRate / 3}
	f := Figures{rate, true, slices.Repeat([]Channel{{name, true, rate}}, maxAnswerRows),
		slices.Repeat([]Publisher{{who, 1, rate, name, 100}}, maxAnswerRows), slices.Repeat([]Subscriber{{who, 1 << 62}}, MaxRows)}
	if got, err := decodeAnswer(bytes.NewReader(encodeAnswer(f))); err != nil || !reflect.DeepEqual(got, f) {
		t.Errorf("it came back changed, with error %v", err)
	}
}

var badAnswers = []string{
	``, `[]`, `{"channels":1}`, `{"channels":-1}`, `{"publishers":1000000000}`, `{"messages_per_sec":-1}`,
	`{"channels":1} {"bytes_per_sec":1e300}`, `{"channels":1} {"name":"\\q"}`, `{"publishers":1} {"channel_percent":101}`,
	`{"subscribers":1} {"pending_bytes":-1}`, fmt.Sprintf(`{"subscribers":1} {"name":"%0300d"}`, 0),
}

func TestBadAnswersAreRefused(t *testing.T) {
	for _, answer := range badAnswers {
		if _, err := decodeAnswer(strings.NewReader(answer)); err == nil {
			t.Errorf("%s was accepted", answer)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"channels":1,"publishers":1} {"name":"a\\xff","messages_per_sec":2} {"id":1}`)
	for _, answer := range badAnswers {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		if figures, err := decodeAnswer(strings.NewReader(answer)); err == nil {
			if again, err := decodeAnswer(bytes.NewReader(encodeAnswer(figures))); err != nil || !reflect.DeepEqual(again, figures) {
				t.Errorf("%+v became %+v, %v", figures, again, err)
			}
		}
	})
}

func FuzzName(f *testing.F) {
	for _, name := range []string{"", `a "b" \x41 'é' 日本`, "\x1b[2J\r\n\t\x00\x7f", "\xff\xc3", "\u009b\u202e\ufffd"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		name, back := Name(shorten(raw)), Name("")
		text, _ := name.MarshalText()
		if !utf8.Valid(text) || bytes.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is not safe to show", text)
		}
		if err := back.UnmarshalText(text); err != nil || back != name {
			t.Errorf("%q became %q, %v", name, back, err)
		}
	})
}
