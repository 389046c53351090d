package pattern

import "strings"

// Estimates of work, in the units of package budget.
const (
	nodeWork  = 8
	entryWork = 24 // of trying a pattern, beyond what its matcher counts
)

// lookup is one search of a tree for the patterns that match a name. It follows the
// keys whose literals the name has, and tries the patterns at their ends.
type lookup[V any] struct {
	number        uint64 // marks the nodes that it has dealt with
	name          string
	matches       []V
	work, maxWork int
}

// follow matches n's label and the keys below n against the start of text, or from
// a keySuffix on against its end. Text is the part of the name that no literal has used.
func (l *lookup[V]) follow(n *node[V], label, text string, backwards bool) {
	for {
		l.work += nodeWork
		for i := range len(label) {
			switch want := label[i]; {
			case want == keyGap:
				l.work += i
				l.searchAfterGap(n, label[i+1:], text)
				return
			case want == keySuffix:
				backwards = true
			case !backwards && text != "" && text[0] == want:
				text = text[1:]
			case backwards && text != "" && text[len(text)-1] == want:
				text = text[:len(text)-1]
			default:
				l.work += i
				return
			}
		}
		l.work += len(label)
		if n.entries != nil {
			l.tryEntries(n)
		}
		if text == "" {
			return
		}
		if n.edges.has(keySuffix) {
			child := n.child(keySuffix)
			l.follow(child, child.label, text, true)
		}
		if n.edges.has(keyGap) {
			child := n.child(keyGap)
			l.searchAfterGap(child, child.label, text)
		}
		var c byte
		if backwards {
			c, text = text[len(text)-1], text[:len(text)-1]
		} else {
			c, text = text[0], text[1:]
		}
		if !n.edges.has(c) || isMarker(c) {
			return
		}
		n = n.child(c)
		label = n.label
	}
}

// searchAfterGap is follow for a label whose first literal may stand anywhere in
// text. Only the first visit to a node counts, since later ones have less text left.
func (l *lookup[V]) searchAfterGap(n *node[V], label, text string) {
	if n.finishedBy == l.number {
		return
	}
	// A name can have the start of many keys at every place. The search gives way
	// to trying each pattern once it has cost about as much as that would.
	if n.size == 1 || !l.followEveryPlace(n, label, text, min(l.maxWork, l.work+n.size*(2*entryWork+len(text)/4))) {
		l.tryAll(n)
	}
	n.finishedBy = l.number
}

// followEveryPlace reports whether it finished before the lookup's work passed maxWork.
func (l *lookup[V]) followEveryPlace(n *node[V], label, text string, maxWork int) bool {
	// No key branches off before the label's last literal, so the leftmost place for the others will do.
	for gap := strings.IndexByte(label, keyGap); gap >= 0; gap = strings.IndexByte(label, keyGap) {
		at := l.index(text, label[:gap])
		if at < 0 {
			return true
		}
		label, text = label[gap+1:], text[at+gap:]
	}
	for ; text != ""; text = text[1:] {
		if l.work++; l.work > maxWork {
			return false
		}
		if label != "" {
			at := l.index(text, label)
			if at < 0 {
				return true
			}
			text = text[at:]
		} else if !n.edges.has(text[0]) {
			continue
		}
		if l.follow(n, "", text[len(label):], false); len(n.children) == 0 {
			return true
		}
	}
	return true
}

// index is strings.Index, with its work counted.
func (l *lookup[V]) index(text, literal string) int {
	at := strings.Index(text, literal)
	if at < 0 {
		l.work += searchWork + len(text)
	} else {
		l.work += searchWork + at + len(literal)
	}
	return at
}

// tryAll tries the patterns of n and below that may still match.
func (l *lookup[V]) tryAll(n *node[V]) {
	if l.work += nodeWork; n.finishedBy == l.number || l.work > l.maxWork {
		return
	}
	l.tryEntries(n)
	for _, child := range n.children {
		l.tryAll(child)
	}
}

func (l *lookup[V]) tryEntries(n *node[V]) {
	if n.triedBy == l.number {
		return
	}
	n.triedBy = l.number
	for e := n.entries; e != nil && l.work <= l.maxWork; e = e.next {
		matched, work := e.pattern.match(l.name)
		if l.work += entryWork + work; matched {
			l.matches = append(l.matches, e.value)
		}
	}
}
