package websocket

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// sizeLimit is the most that a message may have, and what to call that.
type sizeLimit struct {
	bytes int
	name  string
}

// frameReader splits a client's bytes into messages and control frames, by RFC 6455.
type frameReader struct {
	fragments []byte // of the message so far; nil unless one has begun
}

// headerScratch is for the library, to which it would otherwise escape once for each frame.
type headerScratch struct {
	source bytes.Reader
	header [ws.MaxHeaderSize]byte
}

// frame is a whole text message or control frame, or with OpContinuation a fragment that has been put aside.
type frame struct {
	op   ws.OpCode
	body []byte // it may point into the input
}

// next takes the frame at the start of the input, which it unmasks in place, and returns its size. That is 0 if
// more input is needed. A fault is found from the header where it can be, and ends the connection.
func (r *frameReader) next(input []byte, limit sizeLimit, scratch *headerScratch) (f frame, size int, fault *browser.Ending) {
	scratch.source.Reset(input)
	header, err := ws.ReadHeaderBuffer(&scratch.source, scratch.header[:])
	start := len(input) - scratch.source.Len()
	scratch.source.Reset(nil)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return f, 0, nil
	}
	if state := ws.StateServerSide; err == nil && r.fragments != nil {
		err = ws.CheckHeader(header, state|ws.StateFragmented)
	} else if err == nil {
		err = ws.CheckHeader(header, state)
	}
	switch {
	case err != nil:
		return f, 0, &browser.Ending{Code: ws.StatusProtocolError, Text: err.Error()}
	case header.OpCode == ws.OpBinary:
		return f, 0, &browser.Ending{Code: ws.StatusUnsupportedData, Text: "requests are JSON in text frames"}
	case header.OpCode.IsData() && header.Length > int64(limit.bytes-len(r.fragments)):
		return f, 0, &browser.Ending{Code: ws.StatusMessageTooBig, Text: fmt.Sprintf("the message exceeds %s (%d bytes)", limit.name, limit.bytes)}
	case header.Length > int64(len(input)-start):
		return f, 0, nil
	}
	size = start + int(header.Length)
	f = frame{header.OpCode, input[start:size]}
	if ws.Cipher(f.body, header.Mask, 0); f.op.IsControl() {
		return f, size, nil
	}
	if r.fragments == nil && !header.Fin {
		r.fragments = []byte{}
	}
	if r.fragments != nil {
		if r.fragments = append(r.fragments, f.body...); !header.Fin {
			return frame{op: ws.OpContinuation}, size, nil
		}
		f, r.fragments = frame{ws.OpText, r.fragments}, nil
	}
	if !utf8.Valid(f.body) {
		return f, 0, &browser.Ending{Code: ws.StatusInvalidFramePayloadData, Text: "the message is not valid UTF-8"}
	}
	return f, size, nil
}

// answerToClose returns the answer to a client's close frame, and whether that was well formed.
func answerToClose(body []byte) (answer browser.Ending, valid bool) {
	code, reason := ws.ParseCloseFrameData(body)
	switch err := ws.CheckCloseFrameData(code, reason); {
	case len(body) == 0:
		return answer, true
	case !utf8.ValidString(reason):
		return browser.Ending{Code: ws.StatusInvalidFramePayloadData, Text: "the reason for closing is not valid UTF-8"}, false
	// The library lacks the codes that were registered after the RFC, and takes those above the private range.
	case err != nil && (code < browser.StatusReconnect || code > 1014) || code > ws.StatusRangePrivate.Max:
		return browser.Ending{Code: ws.StatusProtocolError, Text: fmt.Sprintf("%d is no close code", code)}, false
	}
	return browser.Ending{Code: code}, true
}
