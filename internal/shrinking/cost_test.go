package shrinking

import (
	"fmt"
	"testing"
)

// BenchmarkNamesInTurn looks up names in the order in which they came, as a publisher to many channels does.
func BenchmarkNamesInTurn(b *testing.B) {
	for _, size := range []int{3, 300, 3000, 1_000_000} {
		for _, prefix := range []string{"known", "other"} {
			b.Run(fmt.Sprint(size, "/", prefix), func(b *testing.B) {
				var names Names[*int]
				var asked [][]byte
				for i := range size {
					names.Put(fmt.Sprintf("known.%06d", i), nil)
					asked = append(asked, fmt.Appendf(nil, "%s.%06d", prefix, i))
				}
				b.ReportAllocs()
				next := 0
				for b.Loop() {
					names.Get(asked[next])
					if next++; next == size {
						next = 0
					}
				}
			})
		}
	}
}

// BenchmarkEmptying removes names in the order in which they came, as the end of a large subscriber does.
func BenchmarkEmptying(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			names := make([]string, size)
			for i := range names {
				names[i] = fmt.Sprintf("known.%06d", i)
			}
			for b.Loop() {
				b.StopTimer()
				var m Map[string, *int]
				for _, name := range names {
					m.Put(name, nil)
				}
				b.StartTimer()
				for _, name := range names {
					m.Delete(name)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/name")
		})
	}
}
