package wire

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/gobwas/ws"
)

// unframeAll feeds a new Unframer in reads of one size.
func unframeAll(stream []byte, readSize int) (text string, pongs []byte, u Unframer, err error) {
	var all []byte
	for read := range slices.Chunk(stream, readSize) {
		buffer := append(make([]byte, u.Reserved()), read...)
		size, pong, err := u.Unframe(buffer)
		if all, pongs = append(all, buffer[:size]...), append(pongs, pong...); err != nil {
			return string(all), pongs, u, err
		}
	}
	return string(all), pongs, u, nil
}

// clientFrames decodes frames with the library.
func clientFrames(t *testing.T, stream []byte, op ws.OpCode) (bodies []string) {
	t.Helper()
	for from := bytes.NewBuffer(stream); from.Len() > 0; {
		header, err := ws.ReadHeader(from)
		if err != nil || !header.Masked || !header.Fin || header.OpCode != op || header.Length > int64(from.Len()) {
			t.Fatalf("got %+v, %v", header, err)
		}
		body := from.Next(int(header.Length))
		ws.Cipher(body, header.Mask, 0)
		bodies = append(bodies, string(body))
	}
	return bodies
}

func TestUnframingIgnoresWhereReadsEnd(t *testing.T) {
	medium, long := strings.Repeat("m", 126), strings.Repeat("l", 1<<16)
	ping := ws.MustCompileFrame(ws.NewPingFrame([]byte("there?")))
	stream := slices.Concat(
		ws.MustCompileFrame(ws.NewTextFrame([]byte("a\nb"))),
		ws.MustCompileFrame(ws.NewFrame(ws.OpText, false, []byte(medium))), ping,
		ws.MustCompileFrame(ws.NewFrame(ws.OpContinuation, true, []byte("!"))),
		ws.MustCompileFrame(ws.NewTextFrame(nil)),
		ws.MustCompileFrame(ws.NewTextFrame([]byte(long))))
	for _, readSize := range []int{2, 3, 5, 7, 11, 135, len(stream)} {
		text, pongs, u, err := unframeAll(stream, readSize)
		if err != nil || text != "a\nb\n"+medium+"!\n\n"+long+"\n" || u.Frames != 5 || u.Bytes != len(stream)-len(ping) {
			t.Errorf("reads of %d: got %.200q in %d frames of %d bytes, %v", readSize, text, u.Frames, u.Bytes, err)
		}
		if got := clientFrames(t, pongs, ws.OpPong); !slices.Equal(got, []string{"there?"}) {
			t.Errorf("reads of %d: got the pongs %q", readSize, got)
		}
	}
}

func TestCloseFrameNamesItsCause(t *testing.T) {
	_, _, _, err := unframeAll(ws.MustCompileFrame(ws.NewCloseFrame(ws.NewCloseFrameBody(3008, "slow"))), 1)
	if err == nil || !strings.Contains(err.Error(), `3008 "slow"`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyCentrifugosRequestsShareFrames(t *testing.T) {
	half, double := strings.Repeat("h", centrifugoFrameLimit/2), strings.Repeat("d", 2*centrifugoFrameLimit)
	lines := []string{"a", half, half, double, "b"}
	for protocol, want := range map[Browser][]string{GrapevineWS{}: lines, Centrifugo{}: {"a\n" + half, half, double, "b"}} {
		stream := protocol.Frame(nil, []byte(strings.Join(lines, "\n")+"\n"))
		if got := clientFrames(t, stream, ws.OpText); !slices.Equal(got, want) {
			t.Errorf("%T: got %.10q, want %.10q", protocol, got, want)
		}
	}
}

func FuzzUnframeIgnoresWhereReadsEnd(f *testing.F) {
	f.Add([]byte("\x81\x02ab\x89\x01p\x01\x7e\x00\x01c\x80\x00"), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, readSize uint8) {
		whole, _, _, wholeErr := unframeAll(stream, len(stream)+1)
		parts, _, _, partsErr := unframeAll(stream, int(readSize)+1)
		if whole != parts || (wholeErr == nil) != (partsErr == nil) {
			t.Fatalf("got %q, %v at once, and %q, %v in parts", whole, wholeErr, parts, partsErr)
		}
	})
}
