package history

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// channelLister lists the selected channels of a log, each once: those that are named,
// and then those that match among the ones that start with a pattern's literal prefix.
type channelLister struct {
	log     *messageLog
	matcher *matcher
	done    bool
	// If absent, the last step looked for a name that the log does not have.
	name   string
	absent bool

	names    *shrinking.Cursor[string, struct{}] // nil before the first step
	prefixes ordered.Iterator[struct{}]
	// prefix is the last one to have been listed, if hasPrefix. It covers the longer ones that follow it.
	prefix    string
	hasPrefix bool

	// While a prefix is being listed, candidate is the next name to test.
	listing    bool
	candidate  string
	candidates ordered.Iterator[*channel]
	positioned bool // candidates is at the candidate; a change to the log ends that
}

// step looks at one name, and returns its channel if that is selected. It has not
// advanced while the matcher is undecided.
func (l *channelLister) step() (selected *channel, advanced bool) {
	if l.absent = false; l.listing {
		return l.testCandidate()
	}
	if l.names == nil {
		l.names, l.prefixes, l.candidates = l.matcher.channels.Cursor(), l.matcher.prefixes.Iterator(), l.log.channels.Iterator()
	}
	if name, _, ok := l.names.Next(); ok {
		l.matcher.budget.Charge(len(name))
		selected, _ = l.log.channels.Get(name)
		l.name, l.absent = name, selected == nil
	} else if !l.prefixes.Next() {
		l.done = true
	} else if prefix := l.prefixes.Key(); !l.hasPrefix || !strings.HasPrefix(prefix, l.prefix) {
		l.prefix, l.hasPrefix = prefix, true
		l.moved(l.candidates.Seek(prefix))
	}
	return selected, true
}

func (l *channelLister) testCandidate() (selected *channel, advanced bool) {
	if !l.positioned {
		if l.moved(l.candidates.Seek(l.candidate)); !l.listing {
			return nil, true
		}
	}
	matches, decided := l.matcher.selects(l.candidate)
	if !decided {
		return nil, false
	}
	if matches && !l.matcher.names(l.candidate) {
		selected = l.candidates.Value()
	}
	l.moved(l.candidates.Next())
	return selected, true
}

// moved takes the result of moving l.candidates.
func (l *channelLister) moved(found bool) {
	l.candidate, l.positioned = l.candidates.Key(), true
	l.listing = found && strings.HasPrefix(l.candidate, l.prefix)
}
