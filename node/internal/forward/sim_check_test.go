package forward_test

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// check compares what the clients saw with the promises, and with the writes that the voters hold in the end.
func (r *run) check(final *keys) {
	effects := map[uint64]write{}
	for _, w := range final.writes {
		_, twice := effects[w.id]
		r.expect(!twice, onceOnly, "%+v took effect twice", w)
		effects[w.id] = w
	}
	var histories [keyCount][]porcupine.Operation
	for _, o := range r.operations[1:] {
		w, tookEffect := effects[o.id]
		r.checkOperation(o, w, tookEffect)
		seen := porcupine.Operation{Input: o.command, Call: o.call, Output: o.answer, Return: o.ret}
		switch {
		case o.answered():
		case !tookEffect:
			continue
		default: // its client never learnt the outcome, but it happened before it was known to be committed
			if seen.Output, seen.Return = w.answer, o.committed; o.committed == 0 {
				seen.Return = math.MaxInt64
			}
		}
		histories[o.key] = append(histories[o.key], seen)
	}
	for key, history := range histories {
		result := porcupine.CheckOperationsTimeout(keyModel, history, time.Minute)
		r.expect(result == porcupine.Ok, linearizable, "the history of key %d is %s", key, result)
	}
	for _, node := range r.Nodes() {
		if p := r.processes[node.Name]; !p.ended {
			r.checkAtRest(p, final)
		}
	}
}

func (r *run) checkOperation(o *operation, w write, tookEffect bool) {
	switch {
	case o.ret == 0:
	case o.outcome == forward.Answered && !o.verb.reads() && o.answer != 0:
		r.expect(tookEffect, durable, "%+v was acknowledged and is lost", o.command)
		r.expect(o.committed != 0 && o.committed < o.ret, durable, "%+v was acknowledged before its commit", o.command)
		r.expect(!tookEffect || w.answer == o.answer, onceOnly, "%+v answered %d and took effect as %+v", o.command, o.answer, w)
	case o.outcome == forward.Unknown:
		r.expect(!o.verb.reads(), noGuess, "the read %+v closed its connection", o.command)
	default:
		r.expect(!tookEffect, noGuess, "%+v had an effect, with outcome %d and answer %d", o.command, o.outcome, o.answer)
	}
	waited := o.endedAt - o.began
	r.expect(o.outcome != forward.ClusterDown || waited >= r.timeout-2*forward.TickEvery, noGuess, "%+v gave up after %v", o.command, waited)
	r.expect(!o.answered() || o.verb != pop || o.answer != 0 || waited >= time.Duration(o.arg)*time.Millisecond, contract,
		"%+v timed out after %v", o.command, waited)

	r.expect(!o.answered() || o.answer >= o.atLeast, dataFirst, "%+v read %d after news of %d", o.command, o.answer, o.atLeast)
	r.expect(!tookEffect || o.verb != incr || o.messages == 1 || o.messages == 0 && (o.untraced || o.origin.ended), dataFirst,
		"%+v had %d messages", o.command, o.messages)
	r.expect(tookEffect || o.events+o.messages == 0 && !o.noticed, dataFirst, "there was news of %+v, which had no effect", o.command)
	r.expect(!tookEffect || o.events == 1 || o.events == 0 && o.gap, dataFirst, "%+v had %d keyspace events", o.command, o.events)
}

// checkAtRest looks for stale caches, and for what should have been released.
func (r *run) checkAtRest(p *process, final *keys) {
	for _, c := range p.clients {
		for key, cached := range c.cache {
			r.expect(cached == nil || *cached == final.values[key], linearizable, "a client of %s caches an old value of key %d", p.Name, key)
		}
	}
	r.expect(p.node.View().InFlight == 0 && p.node.View().Traced == 0, contract, "%s counts batches in flight", p.Name)
	r.expect(len(p.sessions) <= len(r.Nodes())*len(p.clients), contract, "%s has %d sessions", p.Name, len(p.sessions))
}

// keyState is one key of a single Redis. A queue's items are eight bytes each.
type keyState struct {
	value uint64
	queue string
}

var keyModel = porcupine.Model{
	Init: func() any { return keyState{} },
	Step: func(state, input, output any) (bool, any) {
		s, c, answer := state.(keyState), input.(command), output.(uint64)
		item := func(id uint64) string { return string(binary.BigEndian.AppendUint64(nil, id)) }
		switch {
		case c.verb.reads():
			return answer == s.value, s
		case c.verb == incr:
			return answer == s.value+1, keyState{value: answer}
		case c.verb == exec && answer == 0:
			return true, s
		case c.verb == set || c.verb == exec:
			return c.verb == set || s.value == c.arg, keyState{value: c.id}
		case c.verb == push:
			return answer == s.value+1, keyState{answer, s.queue + item(c.id)}
		case s.value == 0:
			return answer == 0, s
		}
		return s.queue[:8] == item(answer), keyState{s.value - 1, s.queue[8:]}
	},
}
