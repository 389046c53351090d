package forward

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

func TestARoundReleasesNothingThatShowsAnUncommittedWrite(t *testing.T) {
	d := newHandDriven()
	before, write, after := d.submit("r"), d.submit("w"), d.submit("r")
	d.confirm()
	d.confirm()
	if len(before) != 1 || len(write)+len(after) != 0 {
		t.Fatalf("before the commit there are %d, %d and %d answers, want only the first", len(before), len(write), len(after))
	}
	if d.commit(); len(write)+len(after) != 2 {
		t.Error("the commit did not release the rest")
	}
}

func TestASlowLogHoldsBatchesBackAtTheirOrigin(t *testing.T) {
	d := newHandDriven()
	d.limits.uncommitted, d.limits.window = 4000, 8000
	var all []results
	for range 100 {
		all = append(all, d.submit(strings.Repeat("w", 1000)))
	}
	if queued := d.callers[0].attachment.queuedBytes; d.host.ran != 2 || queued > 9000 || !d.Congested() {
		t.Fatalf("%d batches ran, and the leader queues %d bytes", d.host.ran, queued)
	}
	for len(d.proposals) > 0 {
		d.commit()
	}
	if slices.ContainsFunc(all, func(r results) bool { return len(r) != 1 }) || d.host.ran != 100 {
		t.Errorf("%d batches ran, or some have no answer", d.host.ran)
	}
}

func TestASpentHoldLeavesTheOtherBatchesToLaterOnes(t *testing.T) {
	d := newHandDriven()
	d.host.spent = true
	d.host.hold(func() {
		for range 10 {
			d.Connect(make(results, 1)).Submit(Batch{Commands: []byte("w")})
		}
	})
	for holds := 1; holds <= 10; holds++ {
		if d.host.ran != holds {
			t.Fatalf("%d batches ran in %d holds", d.host.ran, holds)
		}
		d.Work()
	}
}

func TestAnOriginThatReadsNothingHoldsUpOnlyItself(t *testing.T) {
	d := newHandDriven()
	d.limits.output, d.limits.excess = 3000, 3000
	stream, wire := d.attach(2, 1)
	for number := range uint64(20) {
		stream.Receive(batchFrame(number, 0, strings.Repeat("r", 1000)))
		d.confirm()
	}
	other := d.submit("r")
	if d.confirm(); d.host.ran != 3+1 || len(other) != 1 {
		t.Fatalf("%d batches ran, and the other origin has %d answers", d.host.ran, len(other))
	}
	for i := 0; !wire.closed; i++ {
		if d.host.hold(func() { d.host.remotes[0].Notify(make([]byte, 1000)) }); i > 5 {
			t.Fatal("its notices pile up")
		}
	}
}

func TestAFaultyPeerIsClosedWithTheReason(t *testing.T) {
	attached := appendFrame(helloFrame(2), frameAttach, nil, 1, 1)
	for reason, input := range map[string][]byte{
		"forwards by protocol 2": appendFrame(nil, frameHello, nil, 2),
		"past the limit":         {0xff, 0, 0, 0, byte(frameBatch)},
		"not expected":           batchFrame(1, 0, "w"),
		"two batches":            slices.Concat(attached, batchFrame(1, 0, "w"), batchFrame(1, 0, "w")),
		"more than its window":   slices.Concat(attached, batchFrame(1, 0, strings.Repeat("w", 200)), batchFrame(2, 0, "w")),
	} {
		d, wire := newHandDriven(), new(keptWire)
		core, logs := observer.New(zap.ErrorLevel)
		d.config.Logger, d.limits.window = zap.New(core), 200
		d.Accept(wire).Receive(input)
		if !wire.closed || d.host.ran != 0 || logs.Len() != 1 || !strings.Contains(logs.All()[0].ContextMap()["error"].(string), reason) {
			t.Errorf("%s: closed is %v, %d batches ran, and the log has %v", reason, wire.closed, d.host.ran, logs.All())
		}
	}
}

func TestANewStreamFencesTheOld(t *testing.T) {
	d, late := newHandDriven(), new(keptWire)
	old := d.Accept(late)
	old.Receive(helloFrame(2))
	current, _ := d.attach(2, 2, 1)
	current.Receive(batchFrame(1, flagDoubtful, "w"))
	d.commit()
	current.Receive(appendFrame(nil, frameAcknowledge, nil, 1))
	current.Closed()
	old.Receive(append(appendFrame(nil, frameAttach, nil, 1, 1), batchFrame(1, 0, "w")...))
	if d.host.ran != 1 || !late.closed || d.View().RecordBytes != 0 {
		t.Errorf("the batch ran %d times, and %d bytes of records are left", d.host.ran, d.View().RecordBytes)
	}
}

func TestABatchWhoseRecordWasDroppedNeverRunsAgain(t *testing.T) {
	for name, test := range map[string]struct {
		drop func(*records)
		want Outcome
	}{
		"kept":      {func(*records) {}, Answered},
		"by age":    {func(r *records) { r.expire(2 * defaultLimits.recordAge) }, Unknown},
		"by memory": {func(r *records) { r.forgetOldest(r.origins[2]) }, Unknown},
	} {
		d := newHandDriven()
		stream, _ := d.attach(2, 1)
		stream.Receive(batchFrame(1, 0, "w"))
		d.commit()
		test.drop(d.replica.records)
		var snapshot bytes.Buffer
		if err := d.Machine().Snapshot(func() {}).Encode(&snapshot); err != nil {
			t.Fatal(err)
		}
		d.Machine().Follow()
		if err := d.Machine().Restore(&snapshot); err != nil {
			t.Fatal(err)
		}
		d.Machine().Lead(1)

		stream, wire := d.attach(2, 2, 1)
		stream.Receive(batchFrame(1, flagDoubtful, "w"))
		d.confirm()
		if got := wire.outcomes(); d.host.ran != 1 || !slices.Equal(got, []Outcome{test.want}) {
			t.Errorf("%s: it ran %d times, with outcomes %v", name, d.host.ran, got)
		}
	}
}

func TestRecordsStayWithinTheirBounds(t *testing.T) {
	bounds := limits{originRecords: 2000, allRecords: 5000, origins: 8}
	kept := newRecords(&bounds)
	for number := uint64(1); number < 2000; number++ {
		boot := number * number % 23
		kept.add(boot, number, record{position: number, epoch: 1, answer: make([]byte, number%300)}, 0)
		if kept.bytes > bounds.allRecords || kept.origins[boot].bytes > bounds.originRecords || len(kept.origins) > bounds.origins {
			t.Fatalf("%d origins have %d bytes", len(kept.origins), kept.bytes)
		}
	}
	for number := uint64(1); number < 2000; number++ {
		boot := number * number % 23
		if _, found := kept.find(boot, number); !found && !kept.mayHaveForgotten(boot, number-1) {
			t.Fatalf("record %d is gone without a trace", number)
		}
	}
}

func TestAnEntryOfAnotherFormatStopsTheVoter(t *testing.T) {
	d := newHandDriven()
	d.Machine().Follow()
	d.Machine().Apply([]consensus.Entry{{Term: 2, Index: 7, Data: []byte{formatVersion + 1}}})
	err := d.Machine().Restore(nil)
	if d.rebuilds != 1 || err == nil || !strings.Contains(err.Error(), "entry 7 of the log cannot be applied: it has format 2") {
		t.Errorf("%d rebuilds, and Restore says %v", d.rebuilds, err)
	}
}

// BenchmarkWrite is this package's cost for a write, on the origin and the leader together.
func BenchmarkWrite(b *testing.B) {
	d, done := newHandDriven(), make(results, 1)
	conn, batch := d.Connect(done), Batch{State: []byte("state"), Commands: bytes.Repeat([]byte("w"), 160)}
	b.ReportAllocs()
	for b.Loop() {
		d.host.hold(func() { conn.Submit(batch) })
		d.commit()
		<-done
		d.host.effects = d.host.effects[:0]
	}
}
