package session

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// runPublishes follows a publish that dispatch has run, and runs those that come directly after it. Within one hold of
// the lock they can differ from it only in their channel's permission and in the room that is left, so the other checks are
// left out. Head is the first one's bytes up to its channel, and scratch its arguments.
// It returns the size of those that it has dealt with.
func (s *Session) runPublishes(c *command.Context, head, input []byte, scratch [][]byte) (consumed int) {
	state, client, spec, b := c.State, s.client, s.last, c.State.Budget()
	// The others need what BeginReply and EndReply do, or an atomic batch.
	if client.Subscribed() || client.Monitoring() || c.Reply.Discarding() || s.link != nil || state.MustDefer() {
		return 0
	}
	var ahead []parsedPublish
	c.Args = scratch
	looksAhead := state.HasManyChannels() && c.QuicklyPermitted(spec) // if the last one was not, the run is likely to end at once
	if looksAhead {
		defer clear(s.dispatcher.publishesAhead[:]) // or they would pin the read buffer
	}
	for bytes.HasPrefix(input[consumed:], head) && !b.Spent() && client.Out.Staged() <= maxTurnOutput && !state.PublishersHeld() {
		if looksAhead && len(ahead) == 0 {
			ahead = s.parseAhead(state, head, input[consumed:])
		}
		var size int
		args := scratch[:3]
		if len(ahead) > 0 {
			args[1], args[2], size, ahead = ahead[0].channel, ahead[0].payload, ahead[0].size, ahead[1:]
		} else {
			args, size, _ = s.parser.Next(input[consumed:], scratch, s.limits) // the caller meets any error again
		}
		if size == 0 {
			break
		}
		consumed += size
		if c.Args = args; !c.QuicklyPermitted(spec) {
			s.runCommand(c, args, size)
			break
		}
		client.Totals.Command(size)
		b.Charge(size)
		state.Counters.Commands++
		c.Run(spec, spec.Run)
	}
	c.Args = nil
	return consumed
}

// headOf returns the bytes of an array of three that come before its second element, or nil for any other form of a command.
func headOf(encoded, name []byte) []byte {
	size := len("*3\r\n$7\r\n\r\n") + len(name)
	if !bytes.HasPrefix(encoded, []byte("*3\r\n")) || len(encoded) <= size || encoded[size] != '$' {
		return nil
	}
	return encoded[:size]
}
