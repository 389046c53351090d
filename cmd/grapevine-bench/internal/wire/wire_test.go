package wire

import (
	"strings"
	"testing"
)

func TestScan(t *testing.T) {
	for _, c := range []struct {
		protocol     Protocol
		taken, left  string
		replies      int
		answer, fail string
	}{
		{protocol: RESP{}, taken: ":1\r\n:300\r\n", left: ":3", replies: 2},
		{protocol: RESP{}, taken: "*3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n", left: "-ERR half", replies: 1},
		{protocol: RESP{}, taken: ":1\r\n-ERR no: never\r\n", fail: `"-ERR no: never"`},
		{protocol: NATS{}, taken: "PONG\r\nINFO {}\r\nPING\r\nPONG\r\n", left: "PON", replies: 2, answer: "PONG\r\n"},
		{protocol: NATS{}, taken: "PONG\r\n", left: "MSG a 1 4\r\nPONG\r\n", replies: 1},
		{protocol: NATS{}, taken: "-ERR 'Slow Consumer'\r\n", fail: "Slow Consumer"},
		{protocol: GrapevineWS{}, taken: `{"id":1}` + "\n" + `{"id":1,"receivers":2}` + "\n", left: `{"channel":"a"}` + "\n", replies: 2},
		{protocol: GrapevineWS{}, taken: `{"event":"gap"}` + "\n", fail: "gap"},
		{protocol: Centrifugo{}, taken: "{}\n" + `{"id":1,"publish":{}}` + "\n", left: `{"id":1`, replies: 1, answer: "{}\n"},
		{protocol: Centrifugo{}, taken: `{"id":1,"error":{"code":103}}` + "\n", fail: "103"},
	} {
		got, err := c.protocol.Scan([]byte(c.taken + c.left))
		if c.fail != "" {
			if err == nil || !strings.Contains(err.Error(), c.fail) {
				t.Errorf("%q: got %v, want an error with %s", c.taken, err, c.fail)
			}
		} else if want := (Scanned{len(c.taken), c.replies, c.answer}); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", c.taken+c.left, got, err, want)
		}
	}
}

func FuzzScanIgnoresWhereReadsEnd(f *testing.F) {
	f.Add([]byte(":1\r\n:22\r\n"), uint(5))
	f.Add([]byte("PONG\r\nPING\r\nPONG\r\nMSG a 1 0\r\n"), uint(9))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		for _, protocol := range []Protocol{RESP{}, NATS{}, GrapevineWS{}, Centrifugo{}} {
			whole, err := protocol.Scan(data)
			if err != nil {
				continue
			}
			first, _ := protocol.Scan(data[:cut%uint(len(data)+1)])
			second, _ := protocol.Scan(data[first.Bytes:])
			if first.Bytes+second.Bytes != whole.Bytes || first.Replies+second.Replies != whole.Replies {
				t.Fatalf("%T: %+v and %+v do not make %+v", protocol, first, second, whole)
			}
		}
	})
}
