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
