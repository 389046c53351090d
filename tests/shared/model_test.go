//go:build linux

package shared

import (
	"fmt"
	"math"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// pair is the values of two keys that commands use together. A missing key is 0.
type pair [2]int64

// action is what a call does to a pair, and what it sees of it.
type action string

const (
	get       action = "get"      // sees one key
	getBoth   action = "get both" // sees both
	set       action = "set"      // sets one key
	add       action = "add"      // adds to one key, and sees the sum
	setAndGet action = "set and get the other"
	swap      action = "swap"    // exchanges the values, and sees both afterwards
	replace   action = "replace" // sets one key, which still held what the client had read
)

// call is one atomic operation on a pair.
type call struct {
	action      action
	key         int
	value, read int64
}

// outcome is what a call saw. If it is unknown, the call took effect at any later time, or never.
type outcome struct {
	saw     pair
	unknown bool
}

// never is when a call with an unknown outcome returns.
const never = math.MaxInt64

// apply returns the pair after a call, and what the call sees. It reports whether the call can succeed.
func (c call) apply(p pair) (after, saw pair, ok bool) {
	switch c.action {
	case get:
		saw[0] = p[c.key]
	case getBoth:
		saw = p
	case set:
		p[c.key] = c.value
	case add:
		p[c.key] += c.value
		saw[0] = p[c.key]
	case setAndGet:
		p[c.key], saw[0] = c.value, p[1-c.key]
	case swap:
		p = pair{p[1], p[0]}
		saw = p
	case replace:
		if p[c.key] != c.read {
			return p, saw, false
		}
		p[c.key] = c.value
	}
	return p, saw, true
}

var pairModel = porcupine.Model{
	Init: func() any { return pair{} },
	Step: func(state, input, output any) (bool, any) {
		after, saw, ok := input.(call).apply(state.(pair))
		result := output.(outcome)
		return result.unknown || ok && saw == result.saw, after
	},
}

// checkHistory returns an error unless one order of the calls on a pair explains all that they saw.
func checkHistory(history []porcupine.Operation) error {
	result := porcupine.CheckOperationsTimeout(pairModel, history, redistest.Patience)
	if result == porcupine.Ok {
		return nil
	}
	var calls []byte
	for _, op := range history {
		calls = fmt.Appendf(calls, "\nclient %d, from %d to %d: %+v %+v", op.ClientId, op.Call, op.Return, op.Input, op.Output)
	}
	return fmt.Errorf("the check for linearizability says %s:%s", result, calls)
}

func TestTheCheckersCatchWhatTheyAreFor(t *testing.T) {
	done := func(at int64, c call, saw ...int64) porcupine.Operation {
		var result outcome
		copy(result.saw[:], saw)
		return porcupine.Operation{Call: at, Return: at + 1, Input: c, Output: result}
	}
	increment, read := call{action: add, value: 1}, call{action: get}
	unanswered := porcupine.Operation{Return: never, Input: increment, Output: outcome{unknown: true}}
	for name, c := range map[string]struct {
		legal   bool
		history []porcupine.Operation
	}{
		"an unanswered write that lands late": {true, []porcupine.Operation{unanswered, done(2, read, 0), done(4, read, 1)}},
		"an unanswered write that is lost":    {true, []porcupine.Operation{unanswered, done(2, increment, 1)}},
		"an unanswered write that is undone":  {false, []porcupine.Operation{unanswered, done(2, read, 1), done(4, read, 0)}},
		"a stale read":                        {false, []porcupine.Operation{done(0, increment, 1), done(2, read, 0)}},
		"a double execution":                  {false, []porcupine.Operation{done(0, increment, 1), done(2, read, 2)}},
		"a lost write":                        {false, []porcupine.Operation{done(0, increment, 1), done(2, increment, 1)}},
		"half of a script":                    {false, []porcupine.Operation{done(0, increment, 1), done(2, call{action: swap}, 0, 1), done(4, call{action: getBoth}, 1, 1)}},
		"a WATCH that missed a write":         {false, []porcupine.Operation{done(0, increment, 1), done(2, call{action: replace, value: 5})}},
	} {
		if err := checkHistory(c.history); (err == nil) != c.legal {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for value, legal := range map[int64]bool{4: false, 5: true, 7: true, 8: false} {
		if err := (&counter{known: 5, unanswered: 2}).observe(value, 0); (err == nil) != legal {
			t.Errorf("a count of %d: got %v", value, err)
		}
	}
}

// counter follows a key that only one client increments.
type counter struct{ known, unanswered int64 }

// observe checks the value that a command returned, having added so much itself.
func (c *counter) observe(value, added int64) error {
	landed := value - added - c.known
	before := *c
	c.known, c.unanswered = value, max(0, c.unanswered-max(0, landed))
	if landed < 0 || landed > before.unanswered {
		return fmt.Errorf("a counter at %d with %d unanswered increments is %d after adding %d", before.known, before.unanswered, value, added)
	}
	return nil
}
