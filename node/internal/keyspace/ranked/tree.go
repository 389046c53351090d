// Package ranked orders the members of a sorted set and finds ranks in
// logarithmic time, which tidwall/btree has no method for.
package ranked

import (
	"iter"
	"slices"
	"sort"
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

// A node has at most maxWidth items, which then fill one of the allocator's sizes. One
// that falls below minWidth is joined with a neighbor.
const (
	maxWidth = 63
	minWidth = maxWidth / 4
)

// Tree is a B+ tree whose branches know the size of each child. The zero Tree is empty.
type Tree struct{ root node }

// node is a leaf with items, or a branch whose items are the lowest of each child.
type node struct {
	items    []Item
	children []node // nil in a leaf
	size     int    // the items in all its leaves
}

// stride is how many items after passes over at a time.
const stride = 8

// after counts the node's own items that are not after this one. A node is seldom in the
// processor's cache, and unlike those of a binary search these reads need not wait for each other.
func (n *node) after(item Item) int {
	i, items := 0, n.items
	for i+stride <= len(items) && !item.Before(items[i+stride-1]) {
		i += stride
	}
	for i < len(items) && !item.Before(items[i]) {
		i++
	}
	return i
}

// Insert adds an item that is not in the tree.
func (t *Tree) Insert(item Item) {
	if len(t.root.items) == maxWidth {
		t.root = node{items: []Item{t.root.items[0]}, children: []node{t.root}, size: t.root.size}
	}
	n, last := &t.root, true
	for n.size++; n.children != nil; n.size++ {
		i := max(n.after(item)-1, 0)
		if child := &n.children[i]; len(child.items) == maxWidth {
			// Scores often only rise, as times do, and would leave every node half empty.
			keep := maxWidth / 2
			if last && i == len(n.children)-1 && !item.Before(child.items[maxWidth-1]) {
				keep = maxWidth - 2
			}
			if n.split(i, keep); !item.Before(n.items[i+1]) {
				i++
			}
		}
		if i == 0 && item.Before(n.items[0]) {
			n.items[0] = item
		}
		n, last = &n.children[i], last && i == len(n.children)-1
	}
	n.items = slices.Insert(n.items, n.after(item), item)
}

// split moves all but so many items of a child to a new one after it.
func (n *node) split(i, keep int) {
	low := &n.children[i]
	high := node{items: append(make([]Item, 0, maxWidth), low.items[keep:]...), size: len(low.items) - keep}
	low.items = slices.Delete(low.items, keep, len(low.items))
	if low.children != nil {
		high.children, high.size = slices.Clone(low.children[keep:]), 0
		low.children = slices.Delete(low.children, keep, len(low.children))
		for j := range high.children {
			high.size += high.children[j].size
		}
	}
	low.size -= high.size
	n.items, n.children = slices.Insert(n.items, i+1, high.items[0]), slices.Insert(n.children, i+1, high)
}

// Delete removes an item that is in the tree.
func (t *Tree) Delete(item Item) {
	t.root.delete(item)
	t.shorten()
}

func (n *node) delete(item Item) {
	n.size--
	if i := n.after(item) - 1; n.children == nil {
		n.items = slices.Delete(n.items, i, i+1)
	} else {
		n.children[i].delete(item)
		n.repair(i)
	}
}

// DeleteRange removes the items of ranks start up to end.
func (t *Tree) DeleteRange(start, end int) {
	for start < end {
		end -= t.root.deleteRun(start, end-start)
		t.shorten()
	}
}

// deleteRun removes at most so many items from a rank on, within one leaf, and returns their number.
func (n *node) deleteRun(rank, limit int) (deleted int) {
	if n.children == nil {
		deleted = min(limit, n.size-rank)
		n.items = slices.Delete(n.items, rank, rank+deleted)
	} else {
		i := 0
		for ; rank >= n.children[i].size; i++ {
			rank -= n.children[i].size
		}
		deleted = n.children[i].deleteRun(rank, limit)
		n.repair(i)
	}
	n.size -= deleted
	return deleted
}

// repair follows a deletion from a child.
func (n *node) repair(i int) {
	child := &n.children[i]
	if len(child.items) == 0 {
		n.remove(i)
		return
	}
	if n.items[i] = child.items[0]; len(child.items) >= minWidth || len(n.children) == 1 {
		return
	}
	i = max(i-1, 0)
	low, high := &n.children[i], &n.children[i+1]
	// Two that do not fit one node are left as they are: together they fill half of theirs.
	if len(low.items)+len(high.items) <= maxWidth {
		low.items, low.children, low.size = append(low.items, high.items...), append(low.children, high.children...), low.size+high.size
		n.remove(i + 1)
	}
}

func (n *node) remove(i int) {
	n.items, n.children = slices.Delete(n.items, i, i+1), slices.Delete(n.children, i, i+1)
}

func (t *Tree) shorten() {
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
	}
	if t.root.size == 0 {
		t.root = node{}
	}
}

// Count returns the length of the leading run of items for which below holds.
// It must hold for no item after that run.
func (t *Tree) Count(below func(Item) bool) (count int) {
	for n := &t.root; ; {
		run := sort.Search(len(n.items), func(i int) bool { return !below(n.items[i]) })
		if n.children == nil || run == 0 {
			return count + run
		}
		for i := range run - 1 {
			count += n.children[i].size
		}
		n = &n.children[run-1]
	}
}

// Range yields the items of ranks start up to end, counting from the lowest
// item or, in reverse, from the highest. The tree must not change meanwhile.
func (t *Tree) Range(start, end int, reverse bool) iter.Seq[Item] {
	return func(yield func(Item) bool) { t.root.walk(start, end, reverse, yield) }
}

func (n *node) walk(start, end int, reverse bool, yield func(Item) bool) bool {
	index := func(i int) int {
		if reverse {
			return len(n.items) - 1 - i
		}
		return i
	}
	if n.children == nil {
		for i := max(start, 0); i < min(end, n.size); i++ {
			if !yield(n.items[index(i)]) {
				return false
			}
		}
		return true
	}
	for i := 0; i < len(n.children) && end > 0; i++ {
		child := &n.children[index(i)]
		if start < child.size && !child.walk(start, end, reverse, yield) {
			return false
		}
		start, end = start-child.size, end-child.size
	}
	return true
}
