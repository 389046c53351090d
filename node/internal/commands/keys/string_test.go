package keys

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestWritesToAPartOfAStringDoNotCopyIt(t *testing.T) {
	const size, rounds = 512 << 10, 100
	for _, format := range []string{"APPEND k %d", "SETRANGE k %d x", "SETBIT k %d0 1", "BITFIELD k INCRBY u8 #%d 1"} {
		for _, start := range []int{0, size} {
			s := newSession(t)
			s.run("SETRANGE", "k", strconv.Itoa(size), "x")
			snapshot := s.Store.Snapshot()
			want := dump(snapshot)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for i := range rounds {
				s.run(strings.Fields(fmt.Sprintf(format, start+i))...)
			}
			runtime.ReadMemStats(&after)
			if copies := (after.TotalAlloc - before.TotalAlloc) / size; copies > 3 {
				t.Errorf("%s from %d: %d copies", format, start, copies)
			}
			if dump(snapshot) != want {
				t.Errorf("%s from %d changed a snapshot", format, start)
			}
		}
	}
}

func TestStringsStayWithinTheirLimit(t *testing.T) {
	const tooLong, tooFar = "-ERR string exceeds maximum allowed size (proto-max-bulk-len)", "-ERR bit offset is not an integer or out of range"
	s := newSession(t)
	s.Store.Limits.StringBytes = 64
	s.check(":64", "SETRANGE k 63 x")
	s.check(tooLong, "SETRANGE k 63 xy")
	s.check(":0", "SETBIT k 511 1")
	s.check(tooFar, "SETBIT k 512 1")
	s.check(tooFar, "BITFIELD k SET i64 #288230376151711744 1")
	s.check("-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len", "LCS k k")
	s.run("RPUSH", "l", "")
	s.check(":4", "SORT l STORE out"+strings.Repeat(" GET k*", 4))
	s.check("-ERR the GETs of SORT would store more than 8 times proto-max-bulk-len", "SORT l STORE out"+strings.Repeat(" GET k*", 8))
	s.Store.SetLoading(true)
	s.check(":0", "SETBIT k 512 1")
	s.check(tooLong, "SETRANGE k 9000000000000 x")
}

func TestBitFieldEdges(t *testing.T) {
	s := newSession(t)
	s.check("*[:0 :-128]", "BITFIELD k OVERFLOW SAT SET i8 0 -9223372036854775808 GET i8 0")
	s.run("BITFIELD", "grown", "OVERFLOW", "FAIL", "SET", "u2", "8", "4")
	if s.changes[len(s.changes)-1].Effect == nil {
		t.Error("a string that grew for a failed write is not logged")
	}
	s.check(":2", "STRLEN grown")
}

func TestExpireTimeIsToTheNearestUnit(t *testing.T) {
	s := newSession(t)
	for at, seconds := range map[string]string{"7000000000499": "7000000000", "7000000000500": "7000000001", "9223372036854775807": "9223372036854776"} {
		s.check("+OK", "SET k v PXAT "+at)
		s.check(":"+at, "PEXPIRETIME k")
		s.check(":"+seconds, "EXPIRETIME k")
	}
}

func TestSortWindowIsAPartOfTheWholeSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		items := random.Perm(random.IntN(60))
		end := random.IntN(len(items) + 1)
		start, want := random.IntN(end+1), slices.Sorted(slices.Values(items))
		if sortWindow(items, start, end, func(a, b int) int { return a - b }); !slices.Equal(items[start:end], want[start:end]) {
			t.Fatalf("%d to %d of %v", start, end, items)
		}
	}
}
