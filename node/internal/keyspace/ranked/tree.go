// Package ranked orders the members of a sorted set and finds ranks in
// logarithmic time, which tidwall/btree has no method for.
package ranked

import (
	"iter"
	"math/rand/v2"
)

// Item is a member with its score, which is never NaN.
type Item struct {
	Member string
	Score  float64
}

// Before orders items by score, then by member.
func (a Item) Before(b Item) bool {
	return a.Score < b.Score || a.Score == b.Score && a.Member < b.Member
}

// Tree is a treap whose nodes know the size of their subtree. The zero Tree is empty.
type Tree struct{ root *node }

const (
	left  = 0
	right = 1
)

type node struct {
	Item
	child    [2]*node
	size     uint32
	priority uint32 // random, and no lower than the children's
}

func (n *node) count() int {
	if n == nil {
		return 0
	}
	return int(n.size)
}

func (n *node) sideOf(item Item) int {
	if item.Before(n.Item) {
		return left
	}
	return right
}

// rotate moves a child into the node's place and returns it.
func (n *node) rotate(side int) *node {
	top := n.child[side]
	n.child[side], top.child[1-side] = top.child[1-side], n
	top.size, n.size = n.size, n.size-top.size+uint32(n.child[side].count())
	return top
}

// Insert adds an item that is not in the tree.
func (t *Tree) Insert(item Item) {
	t.root = t.root.insert(&node{Item: item, size: 1, priority: rand.Uint32()})
}

func (n *node) insert(leaf *node) *node {
	if n == nil {
		return leaf
	}
	n.size++
	side := n.sideOf(leaf.Item)
	n.child[side] = n.child[side].insert(leaf)
	if n.child[side].priority > n.priority {
		return n.rotate(side)
	}
	return n
}

// Delete removes an item that is in the tree.
func (t *Tree) Delete(item Item) {
	link := &t.root
	for n := *link; n.Item != item; n = *link {
		n.size--
		link = &n.child[n.sideOf(item)]
	}
	*link = join((*link).child[left], (*link).child[right])
}

// Cut moves the items of ranks start up to end to a tree of their own, in logarithmic time.
func (t *Tree) Cut(start, end int) Tree {
	rest, high := t.root.split(end)
	low, cut := rest.split(start)
	t.root = join(low, high)
	return Tree{cut}
}

// split separates the items below a rank from the others.
func (n *node) split(rank int) (low, high *node) {
	if n == nil {
		return nil, nil
	}
	if before := n.child[left].count(); rank > before {
		n.child[right], high = n.child[right].split(rank - before - 1)
		n.size -= uint32(high.count())
		return n, high
	}
	low, n.child[left] = n.child[left].split(rank)
	n.size -= uint32(low.count())
	return low, n
}

func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		low.size += high.size
		low.child[right] = join(low.child[right], high)
		return low
	}
	high.size += low.size
	high.child[left] = join(low, high.child[left])
	return high
}

// Count returns the length of the leading run of items for which below holds.
// It must hold for no item after that run.
func (t *Tree) Count(below func(Item) bool) int {
	count := 0
	for n := t.root; n != nil; {
		if below(n.Item) {
			count += n.child[left].count() + 1
			n = n.child[right]
		} else {
			n = n.child[left]
		}
	}
	return count
}

// Range yields the items of ranks start up to end, counting from the lowest
// item or, in reverse, from the highest. The tree must not change meanwhile.
func (t *Tree) Range(start, end int, reverse bool) iter.Seq[Item] {
	first := left
	if reverse {
		first = right
	}
	return func(yield func(Item) bool) { t.root.walk(start, end, first, yield) }
}

func (n *node) walk(start, end, first int, yield func(Item) bool) bool {
	if n == nil || end <= 0 || start >= n.count() {
		return true
	}
	rank := n.child[first].count()
	return n.child[first].walk(start, end, first, yield) &&
		(rank < start || rank >= end || yield(n.Item)) &&
		n.child[1-first].walk(start-rank-1, end-rank-1, first, yield)
}
