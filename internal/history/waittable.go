package history

import (
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// maxScratchTopics is the largest scratch list that a waitTable keeps between messages.
const maxScratchTopics = 256

// waitTable finds the waiters whom a message concerns without looking at the rest.
type waitTable struct {
	budget    budget.Meter
	all       ring
	byChannel shrinking.Map[string, *topic]
	byPattern pattern.Index[*topic]
	scratch   []*topic
}

// topic is a channel or a pattern that waiters have selected.
type topic struct {
	name          string
	isPattern     bool
	waiters       ring // but for those that a wakeup has taken
	registrations int
}

// registration is one waiter's interest in one topic.
type registration struct {
	link
	topic   *topic
	earlier *registration // of the same waiter
}

func newWaitTable(meter budget.Meter) *waitTable {
	return &waitTable{budget: meter, byPattern: pattern.Index[*topic]{Meter: meter}}
}

func (t *waitTable) register(w *Waiter, name string, isPattern bool) {
	t.budget.Charge(len(name) * outlineWork)
	var to *topic
	if isPattern {
		to, _ = t.byPattern.Get([]byte(name))
	} else {
		to, _ = t.byChannel.Get(name)
	}
	if to == nil {
		if to = (&topic{name: name, isPattern: isPattern}); isPattern {
			t.byPattern.Put(name, to)
		} else {
			t.byChannel.Put(name, to)
		}
	}
	w.registrations = &registration{link: link{waiter: w}, topic: to, earlier: w.registrations}
	to.waiters.push(&w.registrations.link)
	to.registrations++
}

// unregisterOne undoes a waiter's last registration.
func (t *waitTable) unregisterOne(w *Waiter) {
	r := w.registrations
	w.registrations = r.earlier
	r.remove()
	t.budget.Charge(len(r.topic.name) * outlineWork)
	if r.topic.registrations--; r.topic.registrations > 0 {
		return
	}
	if r.topic.isPattern {
		t.byPattern.Delete(r.topic.name)
	} else {
		t.byChannel.Delete(r.topic.name)
	}
}

// takeWaiters moves the waiters who have selected a channel to a ring. If their
// patterns are too costly to match, it returns false and may have missed some.
func (t *waitTable) takeWaiters(channel []byte, to *ring) (complete bool) {
	if named, found := shrinking.GetBytes(&t.byChannel, channel); found {
		to.takeAll(&named.waiters)
	}
	matches, complete := t.byPattern.AppendMatchesWithin(t.scratch[:0], channel, maxLookupWork)
	for _, match := range matches {
		to.takeAll(&match.waiters)
	}
	if clear(matches); cap(matches) <= maxScratchTopics {
		t.scratch = matches
	}
	return complete
}
