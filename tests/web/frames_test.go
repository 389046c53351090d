package web

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/wstest"
)

// rawSocket is a WebSocket on which a test writes the bytes itself.
type rawSocket struct {
	*redistest.Client
	t      testing.TB
	frames *bufio.Reader
}

func upgradeRequest(t testing.TB) []byte {
	return fmt.Appendf(nil, "GET /ws?token=%s HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: keep-alive, Upgrade\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n", wstest.Token(t, t.Name(), "*"))
}

// dialRaw sends some bytes together with the request.
func dialRaw(t testing.TB, n *nodetest.Node, early []byte) rawSocket {
	return upgradeRaw(t, redistest.Dial(t, n.HTTPAddr()), early)
}

func upgradeRaw(t testing.TB, c *redistest.Client, early []byte) rawSocket {
	c.SendRaw(append(upgradeRequest(t), early...))
	s := rawSocket{c, t, bufio.NewReader(c.Socket)}
	must(t, c.Socket.SetReadDeadline(time.Now().Add(redistest.Patience)))
	if response, err := http.ReadResponse(s.frames, nil); err != nil || response.StatusCode != http.StatusSwitchingProtocols {
		t.Fatalf("got %v, error %v", response, err)
	}
	return s
}

func (s rawSocket) expect(op ws.OpCode, start string) {
	s.t.Helper()
	header, err := ws.ReadHeader(s.frames)
	must(s.t, err)
	body, err := io.ReadAll(io.LimitReader(s.frames, header.Length))
	if err != nil || header.OpCode != op || !bytes.HasPrefix(body, []byte(start)) {
		s.t.Fatalf("got %v %q and %v, want %v %q", header.OpCode, body, err, op, start)
	}
}

func masked(op ws.OpCode, final bool, body string) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, final, []byte(body))))
}

func closeBody(code ws.StatusCode) string { return string(ws.NewCloseFrameBody(code, "")) }

func TestFramesMayComeInAnyPieces(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	s := dialRaw(t, n, masked(ws.OpText, true, `{"id":1,"op":"ping"}`))
	s.expect(ws.OpText, `{"id":1}`)
	for _, b := range slices.Concat(
		masked(ws.OpText, false, `{"id":"`+"\xc3"), masked(ws.OpPing, true, "between"), masked(ws.OpContinuation, false, ""),
		masked(ws.OpPong, true, "unasked"), masked(ws.OpContinuation, true, "\xa9"+`","op":"ping"}`+strings.Repeat(" ", 200)),
	) {
		s.SendRaw([]byte{b})
	}
	s.expect(ws.OpPong, "between")
	s.expect(ws.OpText, `{"id":"é"}`)
	s.SendRaw(slices.Concat(masked(ws.OpText, false, ""), masked(ws.OpContinuation, true, `{"id":2,"op":"ping"}`)))
	s.expect(ws.OpText, `{"id":2}`)
}

func TestFramesThatComeWithTheRequestAndTheEndOfInputRun(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t, withTokens()...).HTTPAddr())
	c.SendRaw(append(upgradeRequest(t), masked(ws.OpText, true, `{"id":1,"op":"ping"}`)...))
	must(t, errors.Join(c.Socket.(*net.TCPConn).CloseWrite(), c.Socket.SetReadDeadline(time.Now().Add(redistest.Patience))))
	if got, err := io.ReadAll(c.Socket); err != nil || !bytes.Contains(got, []byte(`{"id":1}`)) {
		t.Errorf("got %q, error %v", got, err)
	}
}

// The HTTP server takes only their start from TLS, which has taken them all from the socket.
func TestFramesThatComeWithTheRequestOverTLSRun(t *testing.T) {
	t.Parallel()
	n := startSecure(t, "no", withTokens("ws-ping-interval", "1h")...)
	config := n.as(nil)
	config.DynamicRecordSizingDisabled = true
	socket, err := tls.Dial("tcp", n.HTTPAddr(), config)
	must(t, err)
	s := upgradeRaw(t, redistest.Adopt(t, redistest.Wrap(socket)), masked(ws.OpText, true, `{"id":1,"op":"ping"}`+strings.Repeat(" ", 8000)))
	s.expect(ws.OpText, `{"id":1}`)
}

func TestBadFramesCloseWithTheirCode(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens()...)
	reserved := masked(ws.OpText, true, "{}")
	reserved[0] |= 0x40
	for name, c := range map[string]struct {
		sent []byte
		code ws.StatusCode
	}{
		"unmasked":              {ws.MustCompileFrame(ws.NewTextFrame([]byte("{}"))), 1002},
		"reserved bit":          {reserved, 1002},
		"reserved op":           {masked(3, true, ""), 1002},
		"stray fragment":        {masked(ws.OpContinuation, true, "{}"), 1002},
		"interleaved":           {append(masked(ws.OpText, false, "{"), masked(ws.OpText, true, "{}")...), 1002},
		"fragmented ping":       {masked(ws.OpPing, false, ""), 1002},
		"long ping":             {masked(ws.OpPing, true, strings.Repeat("x", 126)), 1002},
		"negative length":       {[]byte("\x81\xff\x80\x00\x00\x00\x00\x00\x00\x00mask"), 1002},
		"binary":                {masked(ws.OpBinary, true, "{}"), 1003},
		"not UTF-8":             {masked(ws.OpText, true, "\"\xff\""), 1007},
		"announced too large":   {[]byte("\x81\xff\x7f\xff\xff\xff\xff\xff\xff\xffmask"), 1009},
		"fragments without end": {append(masked(ws.OpText, false, ""), bytes.Repeat(masked(ws.OpContinuation, false, strings.Repeat(" ", 1000)), 66)...), 1009},
		"close":                 {masked(ws.OpClose, true, closeBody(4321)), 4321},
		"close with one byte":   {masked(ws.OpClose, true, "x"), 1002},
		"close with 1005":       {masked(ws.OpClose, true, closeBody(1005)), 1002},
		"close with 5000":       {masked(ws.OpClose, true, closeBody(5000)), 1002},
		"close with bad text":   {masked(ws.OpClose, true, closeBody(1000)+"\xff"), 1007},
	} {
		t.Run(name, func(t *testing.T) {
			s := dialRaw(t, n, nil)
			s.SendRaw(append(masked(ws.OpText, true, `{"id":1,"op":"ping"}`), c.sent...))
			s.expect(ws.OpText, `{"id":1}`)
			s.expect(ws.OpClose, closeBody(c.code))
			if rest, err := io.ReadAll(s.frames); err != nil || len(rest) > 0 {
				t.Errorf("after the close frame: %q, error %v", rest, err)
			}
		})
	}
}

func TestPingsFindDeadAndDrippingPeers(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("ws-ping-interval", "1s")...)
	alive, dead, dripping := dialRaw(t, n, nil), dialRaw(t, n, nil), dialRaw(t, n, nil)
	for _, b := range masked(ws.OpText, true, "never whole")[:4] {
		_ = dripping.Write([]byte{b}) // it is closed meanwhile
		alive.expect(ws.OpPing, "")
		alive.SendRaw(masked(ws.OpPong, true, ""))
	}
	dead.ExpectClosed()
	dripping.ExpectClosed()
	if got := visit(t, n.HTTPAddr()).metric(`clients_closed_total{reason="idle"}`); got != "2" {
		t.Errorf("%s were closed", got)
	}
}

func TestAClientIsPingedAfterTheOneBeforeItHasLeft(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, withTokens("ws-ping-interval", "1s")...)
	first, second := dialRaw(t, n, nil), dialRaw(t, n, nil)
	must(t, first.Socket.Close())
	second.expect(ws.OpPing, "")
}

func TestClientThatNeverReadsIsNoLongerRead(t *testing.T) {
	t.Parallel()
	n, _ := floodWithoutReading(t)
	if bytes, err := strconv.ParseFloat(visit(t, n.HTTPAddr()).metric("clients_bytes"), 64); err != nil || bytes > 4<<20 {
		t.Errorf("it holds %v bytes, error %v", bytes, err)
	}
	n.Dial().Check(":1", "CLIENT", "KILL", "TYPE", "normal")
	visit(t, n.HTTPAddr()).awaitMetric("websockets", "0")
}

func TestClientThatIsNoLongerReadIsRemovedWhenItCloses(t *testing.T) {
	t.Parallel()
	n, conn := floodWithoutReading(t)
	must(t, conn.Close())
	visit(t, n.HTTPAddr()).awaitMetric("websockets", "0")
}

// floodWithoutReading sends requests on a WebSocket until the node has stopped taking them.
func floodWithoutReading(t *testing.T) (*nodetest.Node, net.Conn) {
	n := nodetest.Start(t, withTokens("ws-ping-interval", "1h")...)
	s, flood := dialRaw(t, n, nil), bytes.Repeat(masked(ws.OpText, true, "{}"), 8<<10)
	must(t, s.Socket.(*net.TCPConn).SetWriteBuffer(16<<10))
	for sent := 0; ; sent += len(flood) {
		must(t, s.Socket.SetWriteDeadline(time.Now().Add(time.Second)))
		if _, err := s.Socket.Write(flood); err != nil {
			return n, s.Socket
		} else if sent > 64<<20 {
			t.Fatal("the node went on reading")
		}
	}
}
