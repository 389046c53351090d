package web

import (
	"bufio"
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzMessageIsWhatEncodingJSONWrites(f *testing.F) {
	var ascii []byte
	for c := range byte(utf8.RuneSelf) {
		ascii = append(ascii, c)
	}
	for _, seed := range []string{"", string(ascii), "é\u2027\u2028\u2029\ufffd😀", "\xff", "a\xe2\x80", "\xed\xa0\x80\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var got, want bytes.Buffer
		out := bufio.NewWriterSize(&got, 16)
		writeMessage(out, Message{Channel: []byte("c"), Payload: value})
		_ = out.WriteByte('\n')
		_ = out.Flush()

		fields := map[string]any{"channel": "c", "payload_base64": value}
		if utf8.Valid(value) {
			fields = map[string]any{"channel": "c", "payload": string(value)}
		}
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(fields); err != nil || got.String() != want.String() {
			t.Errorf("got  %q\nwant %q, error %v", &got, &want, err)
		}
	})
}
