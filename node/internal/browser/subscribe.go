package browser

import (
	"bytes"
	"slices"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
)

// keptPart is how much of a topic history has.
type keptPart uint8

const (
	noneKept keptPart = iota
	someKept
	allKept
)

func keptPartOf(state *engine.State, topic gossip.Topic) keptPart {
	switch store := state.History; {
	case store == nil || topic.Name == engine.EventsChannel:
	case topic.Kind == gossip.Channel:
		if state.Keeps([]byte(topic.Name)) {
			return allKept
		}
	case store.KeepsAll(topic.Name):
		return allKept
	case !store.KeepsNone(topic.Name):
		return someKept
	}
	return noneKept
}

// each is the stage that visits items, one at a step, and then goes on. A visit may refuse the request.
func each[T any](items []T, visit func(*engine.State, T) *Error, then stage) stage {
	var step stage
	step = func(s *Session, state *engine.State, r *Request) stage {
		if len(items) == 0 {
			return then(s, state, r)
		}
		if refusal := visit(state, items[0]); refusal != nil {
			return s.refuse(r, refusal)
		}
		items = items[1:]
		return step
	}
	return step
}

// subscription is a Subscribe that is under way. It takes all of the names or, after a refusal, none.
type subscription struct {
	fresh   []gossip.Topic // that the session did not have
	kept    []gossip.Topic // that history has, in whole or in part
	allKept bool
}

func (s *Session) subscribe(_ *engine.State, r *Request) stage {
	u := &subscription{allKept: true}
	return each(r.topics, func(state *engine.State, topic gossip.Topic) *Error {
		if err := state.Settings().CheckName(topic.Kind, len(topic.Name)); err != nil {
			return Refuse(Limit, "%v", err)
		}
		isFresh, part := !state.Broker.Has(&s.client().Subscriber, topic.Kind, []byte(topic.Name)), keptPartOf(state, topic)
		if isFresh {
			u.fresh = append(u.fresh, topic)
		}
		if part != noneKept && (isFresh || r.rewinds()) {
			u.kept = append(u.kept, topic)
		}
		u.allKept = u.allKept && part == allKept
		return nil
	}, u.begin)
}

// rewinds reports whether a subscription asks for earlier messages.
func (r *Request) rewinds() bool { return !r.from.IsNow() || r.Last > 0 }

func (u *subscription) begin(s *Session, state *engine.State, r *Request) stage {
	asked := names{r.Channels, r.Patterns}
	state.Budget().Charge(len(r.topics) * budget.Step)
	if refusal := s.forbid(state, s.denial(toSubscribe, asked)); refusal != nil {
		return s.refuse(r, refusal)
	}
	resuming := s.denial(toResume, asked)
	switch total, limit := s.client().Subscriber.Total()+len(u.fresh), state.Settings().MaxSubscriptions; {
	case total > limit:
		return s.refuse(r, Refuse(Limit, "the subscriptions of this connection would exceed max-subscriptions (%d)", limit))
	case s.isLimited() && total > s.gateway.options.MaxSubscriptions:
		return s.refuse(r, s.gateway.tooManySubscriptions())
	case r.rewinds() && resuming.Reason != acl.Permitted:
		return s.refuse(r, s.forbid(state, resuming))
	case r.rewinds() && len(u.kept) == 0:
		return s.refuse(r, Refuse(BadRequest, "a cursor or last needs a kept channel, and no --history pattern covers %.128q", r.topics[0].Name))
	case s.transport == WebSocket:
	case resuming.Reason != acl.Permitted:
		s.browser.Style = jsonpush.EventsWithoutIDs
	case u.allKept:
		s.browser.Style = jsonpush.MergedEvents
		state.HistoryStreams++
		return u.follow
	}
	return u.call(command(r.Channels, "subscribe"), u.call(command(r.Patterns, "psubscribe"), u.follow))
}

// call is the stage that runs a command, unless that is nil.
func (u *subscription) call(args [][]byte, then stage) stage {
	if args == nil {
		return then
	}
	return func(s *Session, _ *engine.State, r *Request) stage {
		s.inner.Call(args, r.Size)
		return func(s *Session, state *engine.State, r *Request) stage {
			if refusal := s.takeError(); refusal != nil {
				return s.dropAll(u.fresh, func(s *Session, _ *engine.State, r *Request) stage { return s.refuse(r, refusal) })
			}
			return then(s, state, r)
		}
	}
}

func (u *subscription) follow(s *Session, state *engine.State, r *Request) stage {
	if len(u.kept) == 0 {
		return s.confirm(state, r, nil)
	}
	f, store := s.newFeed(), s.gateway.store
	var last *history.Last
	var start stage
	start = func(s *Session, state *engine.State, r *Request) stage {
		if s.Forbidden() { // the rules have changed since begin, and the engine could not tell
			state.Kill(s.client(), engine.ClosedForPermissions)
			return nil
		}
		from := r.from
		if !r.rewinds() {
			from = store.Head()
		} else if from.IsNow() {
			if last == nil {
				last = store.BeginLast(f.names().selection(), r.Last)
			}
			var found bool
			if from, found = last.Step(); !found {
				return start
			}
		}
		fields := cursorField(from.Append(nil))
		if !u.allKept {
			fields = append(fields, `,"live":true`...)
		}
		s.confirm(state, r, fields)
		if f.readFrom(from); !r.rewinds() {
			s.serveIfCaughtUp(f)
		}
		return nil
	}
	return each(u.kept, func(_ *engine.State, topic gossip.Topic) *Error { s.follow(f, topic); return nil }, start)
}

// confirm replies. Presence is joined in the same step, so
// that the reply waits for the peers to know, and still comes before the list of members.
func (s *Session) confirm(state *engine.State, r *Request, fields []byte) stage {
	if r.Presence {
		for _, channel := range r.Channels {
			s.join(state, channel)
		}
	}
	return s.reply(r, fields)
}

func (s *Session) join(state *engine.State, channel string) {
	grant, earlier := s.identity.Grant, s.seats[channel]
	if s.seats == nil {
		s.seats = map[string]*presence.Seat{}
	}
	if s.seats[channel] = state.JoinPresence(s.client(), s.browser.Style, channel, grant.Subject, grant.Info); earlier != nil {
		state.LeavePresence(earlier)
	}
}

func (s *Session) unsubscribe(_ *engine.State, r *Request) stage {
	return s.dropAll(r.topics, func(s *Session, _ *engine.State, r *Request) stage { return s.reply(r, nil) })
}

// dropAll is the stage that ends subscriptions.
func (s *Session) dropAll(topics []gossip.Topic, then stage) stage {
	return each(topics, func(state *engine.State, topic gossip.Topic) *Error { s.drop(state, topic); return nil }, then)
}

func (s *Session) drop(state *engine.State, topic gossip.Topic) {
	if seat := s.seats[topic.Name]; seat != nil && topic.Kind == gossip.Channel {
		state.LeavePresence(seat)
		delete(s.seats, topic.Name)
	}
	s.unfollow(topic)
	state.Broker.Unsubscribe(&s.client().Subscriber, topic.Kind, []byte(topic.Name))
}

// coverWork is the work, for the time budget, of checking a name against all of a token's globs.
const coverWork = budget.Unknown

// refresh drops the subscriptions that the new token does not cover, and joins again with other info.
func (s *Session) refresh(_ *engine.State, r *Request) stage {
	otherInfo := !bytes.Equal(s.identity.Grant.Info, r.Grant.Info)
	s.identity.Grant = r.Grant
	s.gateway.watchExpiry(s)
	var revoked names
	return each(slices.Collect(s.client().Subscriber.Topics()), func(state *engine.State, topic gossip.Topic) *Error {
		if state.Budget().Charge(coverWork); !covers(r.Grant, topic) {
			s.drop(state, topic)
			revoked.add(topic)
		} else if otherInfo && topic.Kind == gossip.Channel && s.seats[topic.Name] != nil {
			s.join(state, topic.Name)
		}
		return nil
	}, func(s *Session, _ *engine.State, r *Request) stage {
		if revoked.Channels != nil || revoked.Patterns != nil {
			s.pushEvent(event{Event: "revoked", names: revoked})
		}
		return s.reply(r, r.LifetimeField())
	})
}

func (s *Session) ping(_ *engine.State, r *Request) stage {
	if len(s.feeds) == 0 || s.isBehind() {
		return s.reply(r, nil)
	}
	return s.reply(r, cursorField(s.gateway.store.AppendHead(nil)))
}
