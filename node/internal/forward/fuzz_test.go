package forward

import (
	"bytes"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func feed(s *Stream, input []byte, piece uint8, between func()) {
	for part := range slices.Chunk(input, 1+int(piece)) {
		s.Receive(part)
		between()
	}
}

// Whatever an origin sends, the leader's entries stay readable and it goes on serving others.
func FuzzLeader(f *testing.F) {
	f.Add(slices.Concat(batchFrame(1, 0, "w"), batchFrame(2, 0, "b"), appendFrame(nil, frameInterrupt, nil, 2, 2),
		appendFrame(nil, frameAcknowledge, nil, 1), appendFrame(nil, frameClose, nil, 1), batchFrame(3, flagDoubtful, "r")), uint8(7))
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		d, follower := newHandDriven(), newHandDriven()
		follower.Machine().Follow()
		settle := func() {
			follower.Machine().Apply(d.proposals)
			d.commit()
			d.confirm()
		}
		stream, _ := d.attach(2, 1)
		feed(stream, input, piece, settle)
		other := d.submit("w")
		if settle(); len(other) != 1 || !bytes.Equal(follower.host.effects, d.host.effects) {
			t.Errorf("%d answers; the leader wrote %q and a follower %q", len(other), d.host.effects, follower.host.effects)
		}
	})
}

// Whatever a leader sends, a batch ends exactly once.
func FuzzOrigin(f *testing.F) {
	f.Add(slices.Concat(heartbeat{term: 2, leads: true, leader: "b", voters: []consensus.Voter{{Name: "c"}}}.frame(),
		appendFrame(nil, frameBlocked, []byte("b"), 2, 1, 1), appendFrame(nil, frameNotice, []byte("n"), 2, 1),
		appendFrame(nil, frameAnswer, []byte("a"), 2, 1, 1, 0, 2), appendFrame(nil, frameEnded, nil, 2, 2, 2)), uint8(200))
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		d := newHandDriven()
		d.Machine().Follow()
		d.host.hold(func() { d.finder.want("b") })
		stream := d.finder.peers[1].stream
		stream.Receive(appendFrame(helloFrame(2), frameLead, nil, 1, 2, 0))
		done := make(results, 4)
		d.host.hold(func() {
			d.Connect(done).Submit(Batch{Blocking: true})
			d.Connect(done).Submit(Batch{})
		})
		feed(stream, input, piece, d.Tick)
		if d.Stop(); len(done) != 2 || d.View().InFlight != 0 {
			t.Errorf("two batches have %d results", len(done))
		}
	})
}

// Entries and snapshots are refused, or give records that a snapshot then carries unchanged.
func FuzzStored(f *testing.F) {
	save := func(r *records) []byte {
		var out bytes.Buffer
		_ = r.capture(savedEffects(nil)).Encode(&out)
		return out.Bytes()
	}
	e := entry{effects: []byte("w")}
	e.addRecord(1, 2, record{epoch: 3, answer: []byte("ok")})
	e.addRemoval(1, 1)
	data, sample := e.seal(), newRecords(&defaultLimits)
	_, _ = sample.applyEntry(data, 0)
	sample.noteTerm(1)
	f.Add(save(sample), data)
	f.Fuzz(func(t *testing.T, snapshot, entry []byte) {
		first, second := newRecords(&defaultLimits), newRecords(&defaultLimits)
		if first.decode(bytes.NewReader(snapshot), 0) != nil {
			first = newRecords(&defaultLimits)
		}
		if _, err := first.applyEntry(entry, 0); err != nil {
			return
		}
		saved := save(first)
		if err := second.decode(bytes.NewReader(saved), 0); err != nil || !bytes.Equal(save(second), saved) {
			t.Errorf("%x does not survive: %v", saved, err)
		}
	})
}
