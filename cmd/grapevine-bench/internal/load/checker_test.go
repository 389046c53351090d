package load

import (
	"bytes"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// firstBatch returns a checker for subscriber 0, and what it is due from the
// first batch of publisher 0.
func firstBatch(name string, protocol wire.Protocol) (*checker, []byte) {
	w := Named(name)
	s := newFrames(w, protocol, len(w.subscribers([]string{"A", "B", "C"})))
	from := &source{window: newWindow(1, 1), tail: slices.Concat(s.filler, []byte(wire.CRLF))}
	var data []byte
	for number := 0; number < w.Batch; number += s.stride {
		stamp := make([]byte, stampSize)
		putStamp(stamp, uint64(number))
		data = append(data, slices.Concat(s.deliveryHeads[number%w.channels], stamp, from.tail)...)
	}
	return newChecker(s, 0, []*source{from}), data
}

func TestBatchCompletesOnItsLastByte(t *testing.T) {
	for _, protocol := range []wire.Protocol{wire.RESP{}, wire.NATS{}} {
		c, data := firstBatch("rooms", protocol)
		used := 0
		for end := 1; end <= len(data); end++ {
			n, err := c.check(data[used:end])
			if used += n; err != nil || (len(c.due[0].window.completed) == 1) != (end == len(data)) {
				t.Fatalf("%T, %d of %d bytes: used %d, %v", protocol, end, len(data), used, err)
			}
		}
	}
}

func TestNoChangedByteIsAccepted(t *testing.T) {
	c, data := firstBatch("patterns", wire.RESP{})
	frame := data[:len(data)/c.share]
	for i := range frame {
		frame[i] ^= 1
		if used, _ := c.check(frame); used != 0 {
			t.Fatalf("accepted %q", frame)
		}
		frame[i] ^= 1
	}
	if used, err := c.check(frame); used != len(frame) {
		t.Fatalf("refused the true frame: %v", err)
	}
}

func TestCheckingDoesNotAllocate(t *testing.T) {
	c, data := firstBatch("stream", wire.RESP{})
	allocations := testing.AllocsPerRun(10, func() {
		c.due[0].stamp = 0
		if used, err := c.check(data); used != len(data) {
			t.Fatal(used, err)
		}
	})
	if allocations != 0 {
		t.Fatalf("%v allocations for a batch", allocations)
	}
}

func TestWorkloadsDivideEvenly(t *testing.T) {
	for _, w := range Workloads() {
		s := newFrames(w, wire.NATS{}, len(w.subscribers([]string{"A", "B", "C"})))
		if w.Window%w.Batch != 0 || w.Batch > 1 && w.Batch%s.stride != 0 || w.channels%s.stride != 0 {
			t.Errorf("%s: subscribers would get unequal shares of a batch", w.Name)
		}
		if len(s.deliveryHeads[0]) != len(s.deliveryHeads[w.channels-1]) {
			t.Errorf("%s: deliveries differ in length", w.Name)
		}
	}
}

func FuzzCheckAcceptsOnlyWhatIsDue(f *testing.F) {
	c, due := firstBatch("stream", wire.NATS{})
	start := c.due[0]
	f.Add(due[:400])
	f.Fuzz(func(t *testing.T, data []byte) {
		c.due[0] = start
		if used, _ := c.check(data[:min(len(data), len(due))]); !bytes.HasPrefix(due, data[:used]) {
			t.Fatalf("accepted %q", data[:used])
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	c, data := firstBatch("fanout", wire.RESP{})
	for b.Loop() {
		c.due[0].stamp = 0
		if used, err := c.check(data); used != len(data) {
			b.Fatal(used, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*c.share), "ns/delivery")
}
