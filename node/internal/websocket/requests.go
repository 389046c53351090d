package websocket

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
)

// maxID is the longest id, as JSON.
const maxID = 64

var noID = []byte("null")

// wireRequest is a request as a client spells it.
type wireRequest struct {
	ID            json.RawMessage `json:"id"`
	Op            string          `json:"op"`
	Token         string          `json:"token"`
	Lifetime      bool            `json:"lifetime"`
	Channels      []string        `json:"channels"`
	Patterns      []string        `json:"patterns"`
	Cursor        string          `json:"cursor"`
	Last          int32           `json:"last"`
	Presence      bool            `json:"presence"`
	Channel       *string         `json:"channel"`
	Payload       *string         `json:"payload"`
	PayloadBase64 *string         `json:"payload_base64"`
}

// parseRequest reads a message, and keeps none of its bytes. What is wrong with it becomes the request's Refusal.
// Tokens is nil on a node without a token key.
func parseRequest(message []byte, tokens *token.Verifier) browser.Request {
	var w wireRequest
	err := json.Unmarshal(message, &w)
	r := browser.Request{ID: w.ID, Size: len(message)}
	hasID := len(w.ID) > 0 && len(w.ID) <= maxID && w.ID[0] != '{' && w.ID[0] != '['
	if !hasID {
		r.ID = noID
	}
	switch mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err); {
	case mismatch != nil && mismatch.Field != "":
		r.Refusal = browser.Refuse(browser.BadRequest, "in %s, %s is expected", mismatch.Field, kindNames[mismatch.Type.Kind()])
	case err != nil:
		r.Refusal = browser.Refuse(browser.BadRequest, "a request is one JSON object")
	case !hasID && len(w.ID) > 0:
		r.Refusal = browser.Refuse(browser.BadRequest, "id is a number, or a string of up to %d bytes", maxID-len(`""`))
	default:
		r.Refusal = w.fill(&r, tokens)
	}
	return r
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Slice: "a list of strings", reflect.Int32: "a whole number", reflect.Bool: "true or false",
}

func (w *wireRequest) fill(r *browser.Request, tokens *token.Verifier) *browser.Error {
	switch w.Op {
	case "ping":
		r.Op = browser.Ping
	case "auth":
		if r.Op, r.Lifetime = browser.Refresh, w.Lifetime; tokens == nil {
			return browser.Refuse(browser.Unauthorized, "this node takes no tokens: it has neither --token-secret nor --token-key-file")
		}
		var err error
		if r.Grant, err = tokens.Verify(w.Token); err != nil {
			return browser.Refuse(browser.Unauthorized, "%v", err)
		}
	case "subscribe":
		r.Op, r.Channels, r.Patterns = browser.Subscribe, w.Channels, w.Patterns
		r.Cursor, r.Last, r.Presence = w.Cursor, int(w.Last), w.Presence
	case "unsubscribe":
		r.Op, r.Channels, r.Patterns = browser.Unsubscribe, w.Channels, w.Patterns
	case "publish":
		r.Op = browser.Publish
		return w.fillMessage(r)
	default:
		return browser.Refuse(browser.BadRequest, "op is auth, subscribe, unsubscribe, publish or ping, not %.32q", w.Op)
	}
	return nil
}

func (w *wireRequest) fillMessage(r *browser.Request) *browser.Error {
	if w.Channel == nil || (w.Payload == nil) == (w.PayloadBase64 == nil) {
		return browser.Refuse(browser.BadRequest, "publish takes a channel, and either payload or payload_base64")
	}
	if r.Channel = []byte(*w.Channel); w.Payload != nil {
		r.Payload = []byte(*w.Payload)
		return nil
	}
	var err error
	if r.Payload, err = base64.StdEncoding.DecodeString(*w.PayloadBase64); err != nil {
		return browser.Refuse(browser.BadRequest, "payload_base64: %v", err)
	}
	return nil
}
