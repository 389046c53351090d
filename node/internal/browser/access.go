package browser

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// Identity is who has logged in: a user of the node, or the holder of a token.
type Identity struct {
	// User's rules are guarded by the engine's lock. It is nil if there is a Grant.
	User  *acl.User
	Grant *token.Grant
}

// tokenUser is whom the engine takes every token's holder for. What they may do is checked here.
var tokenUser = &acl.User{Name: "token", Rules: acl.Everything}

// NotCovered refuses a channel or pattern that a token does not cover.
func NotCovered(action, name string) *Error {
	return Refuse(Forbidden, "the token does not allow you to %s %.128q", action, name)
}

func covers(grant *token.Grant, topic gossip.Topic) bool {
	if topic.Kind == gossip.Pattern {
		return grant.MayPSubscribe(topic.Name)
	}
	return grant.MaySubscribe(topic.Name)
}

// vet checks all that needs no lock, by the token as of this request.
func (s *Session) vet(r *Request) *Error {
	switch grant := s.latestGrant; r.Op {
	case Refresh:
		if grant == nil || grant.Subject != r.Grant.Subject {
			return Refuse(Unauthorized, "the token is of another user than the connection; connect again")
		}
		s.latestGrant = r.Grant
	case Publish:
		if grant != nil && !grant.MayPublish(string(r.Channel)) {
			return NotCovered("publish to", string(r.Channel))
		}
	case Subscribe:
		return cmp.Or(s.listTopics(r), s.vetSubscription(r))
	case Unsubscribe:
		return s.listTopics(r)
	}
	return nil
}

// listTopics drops the names that a request repeats.
func (s *Session) listTopics(r *Request) *Error {
	for kind, list := range [...]*[]string{gossip.Channel: &r.Channels, gossip.Pattern: &r.Patterns} {
		if list != nil {
			*list = slices.Compact(slices.Sorted(slices.Values(*list)))
			for _, name := range *list {
				r.topics = append(r.topics, gossip.Topic{Kind: gossip.Kind(kind), Name: name})
			}
		}
	}
	switch count := len(r.topics); {
	case count == 0:
		return Refuse(BadRequest, "name channels or patterns")
	case s.isLimited() && count > s.gateway.options.MaxSubscriptions:
		r.topics = nil
		return s.gateway.tooManySubscriptions()
	}
	return nil
}

func (s *Session) vetSubscription(r *Request) *Error {
	grant := s.latestGrant
	if grant != nil {
		if i := slices.IndexFunc(r.topics, func(t gossip.Topic) bool { return !covers(grant, t) }); i >= 0 {
			return NotCovered("subscribe to", r.topics[i].Name)
		}
	}
	var err error
	switch r.from, err = history.ParseCursor(cmp.Or(r.Cursor, "$")); {
	case err != nil:
		return Refuse(BadRequest, "%v", err)
	case r.Last < 0:
		return Refuse(BadRequest, "last must not be negative")
	case !r.Presence:
	case grant == nil:
		return Refuse(BadRequest, "presence needs a token, whose sub names the member")
	case len(r.Channels) == 0:
		return Refuse(BadRequest, "presence is for channels, and the request names only patterns")
	case slices.ContainsFunc(r.Channels, func(name string) bool { return !utf8.ValidString(name) }):
		return Refuse(BadRequest, "presence is for channels whose names are valid UTF-8")
	}
	return nil
}

// The commands whose permissions a subscription needs, for channels and for patterns.
var (
	toSubscribe = [2][]string{{"subscribe"}, {"psubscribe"}}
	toResume    = [2][]string{{"history", "$", "channels"}, {"history", "$", "patterns"}}
)

// denial checks the user's rules, under the lock.
func (s *Session) denial(commands [2][]string, n names) (denial acl.Denial) {
	rules := s.client().User.Rules
	for i, list := range [...][]string{n.Channels, n.Patterns} {
		if len(list) > 0 && !rules.Unrestricted() && denial.Reason == acl.Permitted {
			args := command(list, commands[i]...)
			denial = s.gateway.options.Sessions.Table().Find(args[0]).Denial(rules, args)
		}
	}
	return denial
}

// forbid logs a denial and returns its error, unless it is none.
func (s *Session) forbid(state *engine.State, denial acl.Denial) *Error {
	if denial.Reason == acl.Permitted {
		return nil
	}
	state.LogDenial(s.client(), denial, acl.AtTopLevel)
	return &Error{Code: Forbidden, Message: denial.Brief(s.client().User.Name)}
}

// Forbidden implements engine.Browser. The engine itself checks the subscriptions that count as such.
func (s *Session) Forbidden() bool {
	if !s.readsOnlyHistory() || len(s.feeds) == 0 {
		return false
	}
	all := s.feeds[0].names()
	return s.denial(toSubscribe, all).Reason != acl.Permitted || s.denial(toResume, all).Reason != acl.Permitted
}
