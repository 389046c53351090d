package session

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// prefetchBytes bounds the input that is parsed ahead at a time, and so parsed twice.
const prefetchBytes = 4 << 10

// usesLargeDatabase guesses, from the last command, whether prefetching pays for the next ones.
func (s *Session) usesLargeDatabase(state *engine.State) bool {
	return s.link == nil && s.last != nil && s.last.Flags.Has(command.UsesKeys) && state.Keys.DB(s.client.DB).GainsByPrefetch()
}

// prefetch looks ahead in a pipeline, and returns how many bytes it has covered. It takes
// each command's first argument for a key: a wrong guess costs only a little time.
func (s *Session) prefetch(state *engine.State, input []byte) (covered int) {
	var parser resp.Parser
	var keys [keyspace.PrefetchKeys][]byte
	input = input[:min(len(input), prefetchBytes)]
	count := 0
	// Parsing rewrites an inline command, so only an array can be parsed twice.
	for count < len(keys) && covered < len(input) && input[covered] == '*' {
		args, size, _ := parser.Next(input[covered:], s.dispatcher.argsAhead, s.limits)
		if size == 0 {
			break
		}
		if covered += size; len(args) > 1 {
			keys[count] = args[1]
			count++
		}
		clear(args) // or they would pin the read buffer
		s.dispatcher.argsAhead = args
	}
	if count > 1 {
		state.Keys.DB(s.client.DB).Prefetch(keys[:count])
	}
	return covered
}

// parsedPublish is a publish that has been parsed ahead of its run.
type parsedPublish struct {
	channel, payload []byte
	size             int
}

// parseAhead returns the first few whole publishes that start with head, and prefetches their channels.
func (s *Session) parseAhead(state *engine.State, head, input []byte) []parsedPublish {
	var parser resp.Parser
	var args [3][]byte
	var channels [shrinking.MaxPrefetch][]byte
	ahead, count := &s.dispatcher.publishesAhead, 0
	for ; count < len(ahead) && bytes.HasPrefix(input, head); count++ {
		command, size, _ := parser.Next(input, args[:0], s.limits)
		if size == 0 || len(command[1]) > state.Settings().MaxChannel { // which is refused, and could take long to hash
			break
		}
		p := &ahead[count]
		p.channel, p.payload, p.size = command[1], command[2], size
		channels[count], input = command[1], input[size:]
	}
	if count > 1 && !bytes.Equal(channels[0], channels[count-1]) { // a run for one channel has nothing to gain
		state.PrefetchChannels(channels[:count])
	}
	return ahead[:count]
}
