package websocket

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// readAll gives a reader its input so many bytes at a time, and describes what it found.
func readAll(t *testing.T, input []byte, step int) (found []string) {
	const limit = 300
	var r frameReader
	var unread []byte
	for piece := range slices.Chunk(input, step) {
		for unread = append(unread, piece...); ; {
			f, size, fault := r.next(unread, sizeLimit{limit, "the limit"}, new(headerScratch))
			if fault != nil {
				return append(found, fmt.Sprint(*fault))
			} else if size == 0 {
				break
			}
			if len(f.body) > limit || f.op == ws.OpText && !utf8.Valid(f.body) {
				t.Fatalf("passed on %q", f.body)
			}
			found, unread = append(found, fmt.Sprintf("%d %q", f.op, f.body)), unread[size:]
		}
		if len(r.fragments) > limit || len(unread) > limit+ws.MaxHeaderSize {
			t.Fatalf("waits with %d bytes of fragments and %d unread", len(r.fragments), len(unread))
		}
	}
	return found
}

func FuzzFramesAreBoundedAndTheSameInAnyPieces(f *testing.F) {
	masked := func(op ws.OpCode, final bool, body string) []byte {
		return ws.MustCompileFrame(ws.MaskFrameWith(ws.NewFrame(op, final, []byte(body)), [4]byte{1, 2, 3, 4}))
	}
	f.Add(slices.Concat(masked(ws.OpText, false, "\xc3"), masked(ws.OpPing, true, "p"), masked(ws.OpContinuation, true, "\xa9")), uint8(0))
	f.Add(append(masked(ws.OpText, true, string(make([]byte, 200))), masked(ws.OpClose, true, "\x03\xe8")...), uint8(6))
	f.Add([]byte("\x81\xff\x7f\xff\xff\xff\xff\xff\xff\xffmask"), uint8(2))
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		if whole, pieces := readAll(t, input, len(input)+1), readAll(t, input, int(step)+1); !slices.Equal(whole, pieces) {
			t.Errorf("whole: %q\nin pieces: %q", whole, pieces)
		}
		if answer, _ := answerToClose(input[:min(len(input), 125)]); len(answer.AppendFrame(nil)) > 2+125 {
			t.Errorf("the answer %v is too long", answer)
		}
	})
}

func FuzzEveryRequestGetsAReplyOfJSON(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{"id":"\"}","op":"publish","channel":"c","payload":"\ud800"}`, `{"id":1e3,"op":"subscribe","channels":["a",null],"last":1.5}`,
		`{"id":[1],"op":"auth","token":"a.b.c"}`, `{"id":1,"op":"publish","channel":"","payload_base64":"AA=="}`, `{"ID": 1 ,"op":"\u2028"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if !utf8.Valid(message) {
			return // frameReader refuses it
		}
		r := parseRequest(message, nil)
		clear(message)
		var fields []byte
		if r.Refusal != nil {
			fields = r.Refusal.Field()
		}
		frame := bytes.NewBuffer(browser.AppendReply(nil, r.ID, fields))
		header, err := ws.ReadHeader(frame)
		var reply map[string]json.RawMessage
		if err != nil || json.Unmarshal(frame.Bytes(), &reply) != nil || !utf8.Valid(frame.Bytes()) || frame.Len() != int(header.Length) || frame.Len() > 1024 ||
			!bytes.Equal(reply["id"], r.ID) || (reply["error"] != nil) != (r.Refusal != nil) {
			t.Errorf("the reply is %q, error %v", frame.Bytes(), err)
		}
	})
}

func FuzzQuickParsingAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`"c","payload":"p"}`, `"\/","payload":"{\"é\":\"\\\n\"}"}`, `"","payload":"\u0041"}`, `"c","payload":"\`, "\"\n\",\"payload\":\"\"}"} {
		f.Add([]byte(`{"id":10,"op":"publish","channel":` + seed))
	}
	f.Add([]byte(`{"id":01,"op":"publish","channel":"c","payload":"p"}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		if !utf8.Valid(message) {
			return // frameReader refuses it
		}
		var got browser.Request
		want, input := parseRequest(message, nil), bytes.Clone(message)
		if !parseQuickly(input, &got) {
			if !bytes.Equal(input, message) {
				t.Errorf("it left %q", input)
			}
		} else if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestPublishIsReadWithoutAllocating(t *testing.T) {
	const text = `{"id":4,"op":"publish","channel":"c","payload":"{\"a\":1}"}`
	sent := ws.MustCompileFrame(ws.MaskFrame(ws.NewTextFrame([]byte(text))))
	scratch := new(headerScratch)
	input, frames, r := bytes.Clone(sent), new(frameReader), new(browser.Request)
	allocations := testing.AllocsPerRun(100, func() {
		copy(input, sent)
		f, _, _ := frames.next(input, sizeLimit{bytes: 100}, scratch)
		parseQuickly(f.body, r)
	})
	if allocations > 0 || string(r.Payload) != `{"a":1}` {
		t.Errorf("%v allocations, and the payload %q", allocations, r.Payload)
	}
}
