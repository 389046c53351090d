package resp

import (
	"math"
	"strconv"
	"strings"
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

func TestDoublesPrintAsInRedis72(t *testing.T) {
	for want, f := range map[string]float64{
		"0": 0, "-0": math.Copysign(0, -1), "1.1": 1.1, "-0.1": -0.1, "0.30000000000000004": 0.30000000000000004,
		"1700000000.123456": 1700000000.123456, "1.7000000001234567e+9": 1700000000.1234567,
		"0.000001": 1e-6, "1e-7": 1e-7, "0.0012345678": 0.0012345678, "-1.2345678e-4": -0.00012345678, "5e-324": 5e-324,
		"100000000000000000": 1e17, "4611686018427387904": 1 << 62, "9223372036854776000": 1 << 63, "1e+20": 1e20,
		"inf": math.Inf(1), "-inf": math.Inf(-1),
	} {
		if got := string(AppendDouble(nil, RESP3, f)); got != ","+want+"\r\n" {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestABulkOfAnyLengthHasItsHeader(t *testing.T) {
	value := strings.Repeat("x", 1100)
	for n := range len(value) {
		want := "before$" + strconv.Itoa(n) + "\r\n" + value[:n] + "\r\n"
		if got := AppendBulk([]byte("before"), []byte(value[:n])); string(got) != want {
			t.Fatalf("got %.20q, want %.20q", got, want)
		}
	}
}
