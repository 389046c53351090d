package presence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

const grace = 2 * time.Second

// fixture is a table with its own clock. It plays the engine.
type fixture struct {
	*Table
	tb       testing.TB
	outboxes *outbox.Set
	watchers []*watcher
	now      time.Duration
	claims   map[[2]string]bool // what the mesh would announce
	spent    bool               // the budget always is
}

func (*fixture) Charge(int)    {}
func (f *fixture) Spent() bool { return f.spent }

func newFixture(tb testing.TB) *fixture {
	f := &fixture{tb: tb, claims: map[[2]string]bool{}}
	f.outboxes = outbox.NewSet(func(owner int64, b outbox.Breach) {
		f.watchers[owner].breach = b
		f.watchers[owner].Out.Abort()
	})
	f.Table = New(Options{
		Claim:    func(channel, user string, _ []byte) { f.claims[[2]string{channel, user}] = true },
		Withdraw: func(channel, user string) { delete(f.claims, [2]string{channel, user}) },
		OnDue:    func() {}, Now: func() time.Duration { return f.now }, Budget: f, Account: f.outboxes.Account(),
	})
	f.Grace = grace
	return f
}

func (f *fixture) pass(d time.Duration) {
	for f.now += d; f.ExpireOne(); {
	}
}

// tell sends all that is due.
func (f *fixture) tell() {
	for batches := f.TakeDue(); len(batches) > 0; batches = f.TakeDue() {
		for _, b := range batches {
			for b.Encode(); !f.HandOut(b); {
			}
		}
		f.outboxes.Commit(outbox.Gate{})
	}
}

func (f *fixture) users(channel string) []string {
	return slices.Sorted(maps.Keys(maps.Collect(f.Members(channel).All())))
}

// watcher is a client and its connection, which takes nothing until read is called.
type watcher struct {
	Client
	box    outbox.Outbox
	queue  socket.Buffer
	writes int
	breach outbox.Breach
}

func (w *watcher) Enqueue(b *socket.Buffer) { w.queue.Take(b); w.writes++ }
func (w *watcher) Pending() int64           { return int64(w.queue.Len()) }
func (w *watcher) Abort()                   { w.queue.Reset() }
func (*watcher) Written() int64             { return 0 }
func (*watcher) Finish()                    {}
func (*watcher) Flush()                     {}
func (*watcher) FlushSoon()                 {}

func (f *fixture) connect() *watcher {
	w := new(watcher)
	w.Out = &w.box
	f.outboxes.Open(w.Out, w, int64(len(f.watchers)))
	f.watchers = append(f.watchers, w)
	return w
}

func (f *fixture) join(channel, user string) (*watcher, *Seat) {
	w := f.connect()
	return w, f.Join(&w.Client, jsonpush.Events, channel, user, nil)
}

type event struct {
	Event, Channel, User string
	Info                 json.RawMessage
	Members              []event
}

func (f *fixture) read(w *watcher) (events []event) {
	for line := range bytes.Lines(w.queue.Joined()) {
		if data, found := bytes.CutPrefix(line, []byte("data: ")); found {
			var e event
			if err := json.Unmarshal(data, &e); err != nil {
				f.tb.Fatalf("%s: %v", data, err)
			}
			events = append(events, e)
		}
	}
	w.queue.Reset()
	return events
}

// expect takes events as "join one" or "presence one two", with commas between them.
func (f *fixture) expect(w *watcher, want string) {
	f.tb.Helper()
	f.tell()
	var got []string
	for _, e := range f.read(w) {
		text := strings.TrimSpace(e.Event + " " + e.User + string(e.Info))
		for _, m := range e.Members {
			text += " " + m.User + string(m.Info)
		}
		got = append(got, text)
	}
	if got := strings.Join(got, ", "); got != want {
		f.tb.Errorf("got %q, want %q", got, want)
	}
}

func TestAUserJoinsWithTheFirstClaimAndLeavesAGracePeriodAfterTheLast(t *testing.T) {
	f := newFixture(t)
	w, _ := f.join("room", "w")
	f.expect(w, "presence w")
	_, first := f.join("room", "one")
	_, second := f.join("room", "one")
	f.AddPeer("room", "one", nil)
	f.expect(w, "join one")

	f.Leave(first)
	f.Leave(first)
	f.RemovePeer("room", "one", time.Hour)
	f.pass(time.Hour)
	f.Leave(second)
	f.pass(grace - 1)
	f.AddPeer("room", "one", []byte("2"))
	f.pass(time.Hour)
	f.expect(w, "")
	late, _ := f.join("room", "w")
	f.expect(late, "presence one2 w")

	f.RemovePeer("room", "one", grace/2)
	f.pass(grace/2 - 1)
	f.expect(w, "")
	f.pass(1)
	f.expect(w, "leave one")
}

func TestASnapshotNeverChanges(t *testing.T) {
	f := newFixture(t)
	f.AddPeer("room", "one", []byte(`"old"`))
	f.AddPeer("room", "t\n\u00e9", nil)
	members := f.Members("room")
	f.UpdatePeer("room", "one", []byte(`"new"`))
	f.RemovePeer("room", "t\n\u00e9", grace)
	if got := string(members.AppendJSON(nil)); got != `[{"user":"one","info":"old"},{"user":"t\né"}]` || members.Len() != 2 {
		t.Errorf("got %s", got)
	}
	if got := string(f.Members("other").AppendJSON(nil)); got != "[]" {
		t.Errorf("an empty channel gives %s", got)
	}
}

// view is what one seat's client makes of its events.
type view struct {
	*watcher
	seat          *Seat
	channel, user string
	members       map[string]bool // nil until the list has come
}

func (v *view) apply(f *fixture) {
	for _, e := range f.read(v.watcher) {
		switch {
		case e.Channel != v.channel || (e.Event == "presence") != (v.members == nil) || v.members[e.User] != (e.Event == "leave"):
			f.tb.Fatalf("%+v cannot follow %v", e, v.members)
		case e.Event == "presence":
			v.members = map[string]bool{}
			for _, m := range e.Members {
				v.members[m.User] = true
			}
		case e.Event == "join":
			v.members[e.User] = true
		default:
			delete(v.members, e.User)
		}
		if !v.members[v.user] {
			f.tb.Fatalf("%s is not among %v", v.user, v.members)
		}
	}
}

// Here the lock is released after each client that is served, and anything may happen meanwhile.
func TestEveryWatcherFollowsTheMembersWithoutAHole(t *testing.T) {
	for seed := range uint64(30) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		f.spent = true
		var views, ended []*view
		var onPeers [][2]string
		var batches []*Batch
		serve := func() {
			if len(batches) == 0 {
				batches = f.TakeDue()
				for _, b := range batches {
					b.Encode()
				}
			} else if f.HandOut(batches[0]) {
				batches = batches[1:]
			}
			f.outboxes.Commit(outbox.Gate{})
		}
		for range 1500 {
			channel, user := fmt.Sprint(random.IntN(2)), fmt.Sprint(random.IntN(25))
			switch roll := random.IntN(20); {
			case roll < 2:
				w, seat := f.join(channel, user)
				views = append(views, &view{watcher: w, seat: seat, channel: channel, user: user})
			case roll < 4 && len(views) > int(seed%8):
				i := random.IntN(len(views))
				views[i].apply(f)
				f.Leave(views[i].seat)
				ended = append(ended, views[i])
				views = slices.Delete(views, i, i+1)
			case roll == 4:
				f.AddPeer(channel, user, nil)
				onPeers = append(onPeers, [2]string{channel, user})
			case roll == 5 && len(onPeers) > 0:
				f.RemovePeer(onPeers[0][0], onPeers[0][1], time.Duration(random.IntN(3))*time.Second)
				onPeers = onPeers[1:]
			case roll == 6:
				f.pass(time.Second)
			default:
				serve()
			}
		}
		for f.pass(grace); len(batches) > 0; {
			serve()
		}
		f.tell()

		want, claims := map[string]map[string]bool{"0": {}, "1": {}}, map[[2]string]bool{}
		for _, v := range views {
			want[v.channel][v.user], claims[[2]string{v.channel, v.user}] = true, true
		}
		for _, p := range onPeers {
			want[p[0]][p[1]] = true
		}
		for _, v := range views {
			if v.apply(f); !maps.Equal(v.members, want[v.channel]) || len(f.users(v.channel)) != len(v.members) {
				t.Fatalf("seed %d: a watcher has %v and the table %v, want %v", seed, v.members, f.users(v.channel), want[v.channel])
			}
		}
		if !maps.Equal(f.claims, claims) || slices.ContainsFunc(ended, func(v *view) bool { return v.Pending() > 0 }) {
			t.Fatalf("seed %d: the claims are %v, want %v, or an ended seat was sent something", seed, f.claims, claims)
		}

		for _, v := range views {
			f.LeaveAny(&v.Client)
		}
		for _, p := range onPeers {
			f.RemovePeer(p[0], p[1], 0)
		}
		f.pass(grace)
		f.tell()
		if s := f.Stats(); s != (Stats{Joins: s.Leaves, Leaves: s.Joins}) || int64(f.rooms.Len())+f.Bytes()+f.absent.bytes+f.outboxes.Account().Bytes() != 0 {
			t.Fatalf("seed %d: an empty table has %+v, %d rooms, and some bytes", seed, s, f.rooms.Len())
		}
	}
}

func TestAStormCostsEachClientOneWriteAndAllOneEncoding(t *testing.T) {
	const each = 1000
	f := newFixture(t)
	var clients []*watcher
	for i := range 2 * each {
		if i == each {
			f.tell()
			for _, w := range clients {
				w.queue.Reset()
				w.writes = 0
			}
		}
		w, _ := f.join("room", fmt.Sprint(i))
		clients = append(clients, w)
	}
	f.tell()
	old, fresh := clients[0], clients[each]
	if memory, sent := f.outboxes.Account().Bytes(), old.Pending()+fresh.Pending(); memory > 2*sent {
		t.Errorf("%d bytes hold output of which there are %d distinct ones", memory, sent)
	}
	if slices.ContainsFunc(clients, func(w *watcher) bool { return w.writes != 1 }) {
		t.Error("a client did not get exactly one write")
	}
	if joins, list := f.read(old), f.read(fresh); len(joins) != each || joins[1].User != "1001" || len(list) != 1 || len(list[0].Members) != 2*each {
		t.Errorf("got %d joins and %d lists", len(joins), len(list))
	}
}

func TestAListThatIsUsedAgainIsNeverStale(t *testing.T) {
	f := newFixture(t)
	long := `"` + strings.Repeat("x", minKeptList) + `"`
	for _, info := range []string{long, long, "1", long} {
		f.AddPeer("room", "one", []byte(info))
		w, seat := f.join("room", "w")
		f.expect(w, "presence one"+info+" w")
		f.Leave(seat)
	}
}

func TestTheOutputLimitPassesALargeListAndClosesAStuckWatcher(t *testing.T) {
	f := newFixture(t)
	f.outboxes.SetLimits(outbox.Limits{Messages: outbox.Limit{Hard: 4 << 10}})
	for i := range 1000 {
		f.AddPeer("room", fmt.Sprint(i), nil)
	}
	healthy, _ := f.join("room", "healthy")
	stuck, _ := f.join("room", "stuck")
	looping := f.connect()
	for i := range 100 {
		seat := f.Join(&looping.Client, jsonpush.WebSocket, "room", "looping", nil)
		f.tell()
		healthy.queue.Reset()
		f.Leave(seat)
		f.RemovePeer("room", fmt.Sprint(i), grace)
	}
	if healthy.breach != "" || stuck.breach != outbox.BreachMessages || looping.breach != outbox.BreachMessages {
		t.Errorf("the breaches are %q, %q and %q", healthy.breach, stuck.breach, looping.breach)
	}
}

func TestMembersThatOnlyGraceKeepsAreBounded(t *testing.T) {
	f, info := newFixture(t), make([]byte, 1<<20)
	w := f.connect()
	for i := range 200 {
		f.now++
		f.Leave(f.Join(&w.Client, jsonpush.Events, fmt.Sprint(i), "stranger", info))
	}
	if members := f.Stats().Members; members != maxAbsentBytes>>20-1 || len(f.users("0")) != 0 || len(f.users("199")) != 1 {
		t.Errorf("%d members are left, or not the latest", members)
	}
}
