package jsonpush

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
)

// sent returns the bytes that a browser gets.
func sent(t *testing.T, m Message, style Style, pattern *string) *bytes.Buffer {
	var e Encoder
	var out socket.Buffer
	e.Begin(m)
	frame := e.Frame(style, pattern)
	if frame.AddTo(&out); out.Len() != frame.Len() {
		t.Errorf("a frame of %d bytes added %d", frame.Len(), out.Len())
	}
	e.End()
	var written bytes.Buffer
	if err := out.Drain(&written, func(int) {}); err != nil {
		t.Fatal(err)
	}
	return &written
}

// checkPayload compares both framings of a payload with what encoding/json writes.
func checkPayload(t *testing.T, payload []byte) {
	var want bytes.Buffer
	fields := map[string]any{"channel": "c", "payload_base64": payload}
	if utf8.Valid(payload) {
		fields = map[string]any{"channel": "c", "payload": string(payload)}
	}
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		t.Fatal(err)
	}
	m := Message{Channel: []byte("c"), Payload: payload}
	if got := sent(t, m, Events, nil).String(); got != "data: "+want.String()+"\n" {
		t.Errorf("got  %.200q\nwant %.200q", got, &want)
	}
	frames := sent(t, m, WebSocket, nil)
	got, op, err := wsutil.ReadServerData(struct {
		io.Reader
		io.Writer
	}{frames, io.Discard})
	if err != nil || op != ws.OpText || frames.Len() > 0 || string(got)+"\n" != want.String() {
		t.Errorf("got  %.200q\nwant %.200q, error %v", got, &want, err)
	}
}

func FuzzMessageIsWhatEncodingJSONWrites(f *testing.F) {
	var ascii []byte
	for c := range byte(utf8.RuneSelf) {
		ascii = append(ascii, c)
	}
	for _, seed := range []string{"", string(ascii), "é\u2027\u2028\u2029\ufffd😀", "\xff", "a\xe2\x80", "\xed\xa0\x80\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkPayload)
}

func TestPayloadsAroundEachSize(t *testing.T) {
	for _, size := range []int{100, sharedPayload, 1<<16 - 28, unencodedPayload} {
		for _, filler := range []string{"x", "\x00", "\xff", "\u2028😀"} {
			for extra := range 4 {
				checkPayload(t, []byte(strings.Repeat("a", extra)+strings.Repeat(filler, (size-2)/len(filler))+"bc"[:min(extra, 2)]))
			}
		}
	}
}

func TestStyles(t *testing.T) {
	m, pattern := Message{Channel: []byte("\xff"), Payload: []byte("p"), Cursor: []byte("C")}, `"*`
	for style, want := range map[Style]string{
		WebSocket:        "\x81\x44" + `{"pattern":"\"*","channel_base64":"/w==","payload":"p","cursor":"C"}`,
		Events:           "id: C\n" + `data: {"pattern":"\"*","channel_base64":"/w==","payload":"p"}` + "\n\n",
		EventsWithoutIDs: `data: {"pattern":"\"*","channel_base64":"/w==","payload":"p"}` + "\n\n",
		MergedEvents:     "id: C\n" + `data: {"channel_base64":"/w==","payload":"p"}` + "\n\n",
	} {
		if got := sent(t, m, style, &pattern).String(); got != want {
			t.Errorf("style %d: got %q", style, got)
		}
	}
}

func TestSmallMessagesAllocateNothing(t *testing.T) {
	var e Encoder
	m, pattern := Message{Channel: []byte("c"), Payload: []byte("\"p\""), Cursor: []byte("C")}, "*"
	if allocations := testing.AllocsPerRun(100, func() {
		e.Begin(m)
		e.Frame(WebSocket, &pattern)
		e.Frame(Events, nil)
		e.End()
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
