package pattern

import (
	"slices"
	"strings"
)

// entry is a pattern in an index. Those with the same key form a list.
type entry[V any] struct {
	pattern    Pattern
	value      V
	next, prev *entry[V]
}

// node is a node of a radix tree of keys. Each has entries or at least two
// children, so there are fewer than two nodes for each pattern. Nil is the empty tree.
type node[V any] struct {
	label    string     // the bytes that all keys here share, after that of the edge from the parent
	entries  *entry[V]  // whose keys end with the label
	edges    byteSet    // the bytes with which keys go on
	children []*node[V] // one for each edge, in ascending order
	size     int        // the number of entries here and below
	// The last lookups that tried the entries, and that finished with all that is here and below.
	triedBy, finishedBy uint64
}

func (n *node[V]) child(edge byte) *node[V] { return n.children[n.edges.countBelow(edge)] }

func (n *node[V]) addChild(edge byte, child *node[V]) {
	n.edges.add(edge)
	n.children = slices.Insert(n.children, n.edges.countBelow(edge), child)
}

func (n *node[V]) removeChild(edge byte) {
	n.edges.remove(edge)
	i := n.edges.countBelow(edge)
	if n.children = slices.Delete(n.children, i, i+1); len(n.children) < cap(n.children)/4 {
		n.children = append([]*node[V](nil), n.children...)
	}
}

// insert adds an entry under the rest of its key, and returns the node that takes
// n's place. Labels are copied, so that none holds on to a whole key.
func (n *node[V]) insert(key string, e *entry[V]) *node[V] {
	if n == nil {
		return &node[V]{label: strings.Clone(key), entries: e, size: 1}
	}
	shared := 0
	for shared < min(len(key), len(n.label)) && key[shared] == n.label[shared] {
		shared++
	}
	if shared < len(n.label) {
		parent := &node[V]{label: strings.Clone(key[:shared]), size: n.size}
		parent.addChild(n.label[shared], n)
		n.label = strings.Clone(n.label[shared+1:])
		n = parent
	}
	n.size++
	switch key = key[shared:]; {
	case key == "":
		if e.next, n.entries = n.entries, e; e.next != nil {
			e.next.prev = e
		}
	case n.edges.has(key[0]):
		child := &n.children[n.edges.countBelow(key[0])]
		*child = (*child).insert(key[1:], e)
	default:
		n.addChild(key[0], (*node[V])(nil).insert(key[1:], e))
	}
	return n
}

// remove undoes insert, and returns the node that takes n's place.
func (n *node[V]) remove(key string, e *entry[V]) *node[V] {
	if n.size--; n.size == 0 {
		return nil
	}
	if key = key[len(n.label):]; key == "" {
		n.unlink(e)
	} else {
		child := &n.children[n.edges.countBelow(key[0])]
		if *child = (*child).remove(key[1:], e); *child == nil {
			n.removeChild(key[0])
		}
	}
	if n.entries != nil || len(n.children) > 1 {
		return n
	}
	only, edge := n.children[0], n.edges.appendRanges(make([]byte, 0, 2))[:1]
	only.label = n.label + string(edge) + only.label
	return only
}

func (n *node[V]) unlink(e *entry[V]) {
	if e.next != nil {
		e.next.prev = e.prev
	}
	if e.prev != nil {
		e.prev.next = e.next
	} else {
		n.entries = e.next
	}
}
