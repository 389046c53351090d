package resp

import (
	"math"
	"testing"
)

func appendEveryType(b []byte, v Version) []byte {
	b = AppendStatus(b, "O\nK")
	b = AppendError(b, "ERR a\r\nb")
	b = AppendInt(b, math.MinInt64)
	b = AppendBulk(b, []byte("a\r\n"))
	b = AppendBulkString(b, "")
	b = AppendArray(b, 12)
	b = AppendNull(b, v)
	b = AppendNullArray(b, v)
	b = AppendMap(b, v, 7)
	b = AppendSet(b, v, 0)
	b = AppendPush(b, v, 3)
	b = AppendVerbatim(b, v, "a\nb")
	b = AppendDouble(b, v, -math.MaxFloat64)
	return AppendDouble(b, v, math.NaN())
}

func TestEncodersWriteEachVersionWithoutAllocating(t *testing.T) {
	const shared = "+O K\r\n-ERR a  b\r\n:-9223372036854775808\r\n$3\r\na\r\n\r\n$0\r\n\r\n*12\r\n"
	for v, want := range map[Version]string{
		RESP2: shared + "$-1\r\n*-1\r\n*14\r\n*0\r\n*3\r\n$3\r\na\nb\r\n$24\r\n-1.7976931348623157e+308\r\n$3\r\nnan\r\n",
		RESP3: shared + "_\r\n_\r\n%7\r\n~0\r\n>3\r\n=7\r\ntxt:a\nb\r\n,-1.7976931348623157e+308\r\n,nan\r\n",
	} {
		got := make([]byte, 0, len(want))
		if allocs := testing.AllocsPerRun(10, func() { got = appendEveryType(got[:0], v) }); allocs != 0 {
			t.Errorf("RESP%d: %v allocations", v, allocs)
		}
		if string(got) != want {
			t.Errorf("RESP%d:\ngot  %q\nwant %q", v, got, want)
		}
	}
}
