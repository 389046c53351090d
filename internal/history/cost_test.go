package history

import (
	"fmt"
	"runtime"
	"testing"
)

var costPayload = make([]byte, 100)

// publisher returns a function that keeps one message.
func publisher(n *testNode) func(channel []byte) {
	var seq uint64
	return func(channel []byte) {
		seq++
		n.Keep(1, seq, channel, costPayload)
		n.Evict()
	}
}

func channelNames(prefix string, count int) (names [][]byte) {
	for i := range count {
		names = append(names, fmt.Append(nil, prefix, i))
	}
	return names
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheHeapHoldsAboutWhatIsCounted(t *testing.T) {
	const bound, fill = 1 << 20, 6000
	for name, channelOf := range map[string]func(i int) int{
		"one channel":                func(int) int { return 0 },
		"a channel for each":         func(i int) int { return i },
		"a quiet one among the busy": func(i int) int { return min(i%100, 1) },
		"bursts that fade to a trickle": func(i int) int {
			if i%50 == 0 {
				return i / 50 % (i/fill + 1)
			}
			return i / fill
		},
	} {
		before, n := liveHeap(), newTestNode(1, bound)
		publish := publisher(n)
		for i := range 20 * fill {
			publish(fmt.Append(nil, "k", channelOf(i)))
		}
		held := liveHeap() - before
		if _, counted := n.Size(); counted > bound || held > counted+counted/5 {
			t.Errorf("%s: %d bytes are counted and %d held", name, counted, held)
		}
	}
}

func BenchmarkKeep(b *testing.B) {
	for _, c := range []struct {
		prefix   string
		channels int
	}{{"unkept", 1}, {"kept", 1}, {"kept", 10_000}} {
		b.Run(fmt.Sprintf("%s/channels=%d", c.prefix, c.channels), func(b *testing.B) {
			publish, names := publisher(newTestNode(1, 64<<20)), channelNames(c.prefix, c.channels)
			for i := range 1_000_000 { // so that each message evicts one
				publish(names[i%len(names)])
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				publish(names[i%len(names)])
			}
		})
	}
}

// Each read returns ten messages, from the oldest on.
func BenchmarkRead(b *testing.B) {
	for _, size := range []int{1000, 300_000} {
		n := newTestNode(1, 64<<20)
		publish, names := publisher(n), channelNames("k.busy.", 1000)
		for i := range size {
			if publish(names[i%len(names)]); i%(size/10) == 0 {
				publish([]byte("k.rare"))
			}
		}
		for _, c := range []struct {
			name      string
			selection *Selection
		}{
			{"all", Select(nil, []string{"*"})}, {"channel", Select([]string{"k.rare"}, nil)},
			{"prefix", Select(nil, []string{"k.r*"})}, {"suffix", Select(nil, []string{"*.rare"})},
		} {
			b.Run(fmt.Sprintf("%s/kept=%d", c.name, size), func(b *testing.B) {
				for b.Loop() {
					if page := n.Read(Cursor{}, c.selection, 10); len(page.Messages) != 10 {
						b.Fatal(len(page.Messages))
					}
				}
			})
		}
	}
}
