package browser

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

var publishCommand = []byte("publish")

func (s *Session) publish(state *engine.State, r *Request) stage {
	g := s.gateway
	if grant, rate := s.identity.Grant, g.options.PublishRate; grant != nil && rate > 0 && !g.rates.allow(grant.Subject, rate, time.Now()) {
		refusal := Refuse(RateLimited, "this user's messages exceed token-publish-rate (%d a second)", rate)
		refusal.Passing = true
		state.Counters.RateLimited++
		return s.refuse(r, refusal)
	}
	r.args = [...][]byte{publishCommand, r.Channel, r.Payload}
	if s.inner.Call(r.args[:], r.Size); s.client().Parked() {
		return (*Session).endPublish
	}
	return s.endPublish(nil, r)
}

func (s *Session) endPublish(_ *engine.State, r *Request) stage {
	if refusal := s.takeError(); refusal != nil {
		return s.refuse(r, refusal)
	}
	return s.replyWithCount(r, s.client().Out.Reply.DiscardedInt())
}

// takeError returns that of the last command, or nil.
func (s *Session) takeError() *Error {
	if text := s.client().Out.Reply.TakeError(); text != "" {
		return errorOfReply(text)
	}
	return nil
}

// publishRates limits each user to a rate, with a burst of one second's worth. It outlasts their connections.
type publishRates struct {
	// paidUntil is when a user's messages so far will have been spread out at the rate.
	paidUntil shrinking.Map[string, time.Time]
}

func (p *publishRates) allow(user string, perSecond int, now time.Time) bool {
	until, known := p.paidUntil.Get(user)
	if !known {
		p.forgetSome(now)
	}
	if until.Before(now) {
		until = now
	}
	if until = until.Add(time.Second / time.Duration(perSecond)); until.Sub(now) > time.Second {
		return false
	}
	p.paidUntil.Put(user, until)
	return true
}

// forgetSome looks at a few random users, which keeps the table within a small multiple of those of the last second.
func (p *publishRates) forgetSome(now time.Time) {
	looks := 4
	for user, until := range p.paidUntil.All() {
		if until.Before(now) {
			p.paidUntil.Delete(user)
		}
		if looks--; looks == 0 {
			return
		}
	}
}
