package differential_test

import (
	"crypto/sha1" //nolint:gosec // it names a script
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
)

// step is one pipeline. If it has inner commands, the last reply is an array of theirs.
type step struct{ sent, inner [][]string }

// stepSource makes steps of the commands of every family: alone, in transactions and in scripts.
type stepSource struct {
	protocol uint64
	random   *rand.Rand
	commands *keytest.Generator
}

func newStepSource(seed uint64) *stepSource {
	return &stepSource{2 + seed%2, rand.New(rand.NewPCG(seed, 1)), keytest.NewGenerator(seed, keytest.Families()...)}
}

func (s *stepSource) next() step {
	switch pick := s.random.IntN(100); {
	case pick < 4:
		return step{sent: [][]string{{"WATCH", s.commands.Key(), s.commands.Key()}}}
	case pick < 5:
		return step{sent: [][]string{{s.oneOf("UNWATCH", "EXEC", "DISCARD")}}}
	case pick < 17:
		inner := s.several(func([]string) bool { return true })
		return step{slices.Concat([][]string{{"MULTI"}}, inner, [][]string{{s.oneOf("EXEC", "EXEC", "EXEC", "EXEC", "DISCARD")}}), inner}
	case pick < 30:
		return s.script()
	}
	return step{sent: withConsumers(s.commands.Next())}
}

func (s *stepSource) oneOf(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *stepSource) several(allowed func(args []string) bool) (commands [][]string) {
	for size := 1 + s.random.IntN(4); len(commands) < size; {
		if args := s.commands.Next(); allowed(args) && !strings.EqualFold(args[0], "XSETID") { // see compareStep
			commands = append(commands, withConsumers(args)...)
		}
	}
	return commands
}

var blockingPops = strings.Fields("BLPOP BRPOP BLMOVE BRPOPLPUSH BLMPOP BZPOPMIN BZPOPMAX BZMPOP")

// mayBlock reports the commands that Redis 7.0 refuses in a script, and 7.2 answers at once.
func mayBlock(args []string) bool {
	return slices.Contains(args, "BLOCK") || slices.Contains(blockingPops, strings.ToUpper(args[0]))
}

// callEach runs the commands in ARGV, each of which follows its number of words.
const callEach = `redis.setresp(%d)
local replies, at = {}, 1
while at <= #ARGV do
	local last = at + tonumber(ARGV[at])
	replies[#replies + 1] = redis.%s(unpack(ARGV, at + 1, last)) or false
	at = last + 1
end
return replies`

func (s *stepSource) script() step {
	inner := s.several(func(args []string) bool { return !mayBlock(args) })
	body := fmt.Sprintf(callEach, s.protocol, s.oneOf("pcall", "pcall", "call"))
	sha := fmt.Sprintf("%x", sha1.Sum([]byte(body))) //nolint:gosec // as above
	var sent [][]string
	call := []string{s.oneOf("EVAL", "EVAL", "EVAL", "EVAL_RO"), body, "0"}
	if s.random.IntN(2) == 0 {
		call[0], call[1] = strings.Replace(call[0], "EVAL", "EVALSHA", 1), sha
		sent = [][]string{{"SCRIPT", "LOAD", body}}
		if s.random.IntN(20) == 0 {
			sent = append(sent, []string{"SCRIPT", "FLUSH"}, []string{"SCRIPT", "EXISTS", sha})
		}
	}
	for _, args := range inner {
		call = append(append(call, strconv.Itoa(len(args))), args...)
	}
	return step{append(sent, call), inner}
}

// withConsumers first adds the consumer that a command names. Redis 7.0 would add it
// only if it got an entry, and 7.2 always does.
func withConsumers(args []string) (commands [][]string) {
	if len(args) > 3 {
		var keys []string
		switch strings.ToUpper(args[0]) {
		case "XCLAIM", "XAUTOCLAIM":
			keys = args[1:2]
		case "XREADGROUP":
			rest := args[slices.Index(args, "STREAMS")+1:]
			keys = rest[:len(rest)/2]
		}
		for _, key := range keys {
			commands = append(commands, []string{"XGROUP", "CREATECONSUMER", key, args[2], args[3]})
		}
	}
	return append(commands, args)
}
