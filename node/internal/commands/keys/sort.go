package keys

import (
	"bytes"
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

const sortSyntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]"

const sortCategories = acl.List | acl.Set | acl.SortedSet | acl.Dangerous

var sortCommands = []command.Spec{
	command.InCategories(sortCategories, command.Define("sort", sortKey(true), -2, grows|command.ReadsUnnamed, command.OneKey.And(findSortTarget).For(command.Copying), sortSyntax+" [STORE destination]", "Sorts a list, set or sorted set, and may store the result as a list.")),
	command.InCategories(sortCategories, command.Define("sort_ro", sortKey(false), -2, reads|command.ReadsUnnamed, command.OneKey.And(func([][]byte) ([][]byte, bool) { return nil, true }), sortSyntax, "Sorts a list, set or sorted set.")),
}

// sortItem is an element with what it is sorted by.
type sortItem struct {
	element []byte
	// weight is nil where a pattern leads nowhere, which comes before an empty text.
	weight []byte
	score  float64
	place  int
}

// sorter runs one SORT.
type sorter struct {
	sortOptions
	patternReader
}

func sortKey(mayStore bool) command.Handler {
	return func(c *command.Context) {
		o, ok := parseSortOptions(c, mayStore)
		if !ok {
			return
		}
		var source keyspace.Collection = new(keyspace.List)
		if value := c.DB().Lookup(c.Key(), keyspace.ForReading); value != nil {
			source = value.Collection()
		}
		s := sorter{o, patternReader{db: c.DB()}}
		if len(s.gets) == 0 {
			s.gets = []sortPattern{{self: true}}
		}
		if items, ok := s.pick(c, source); ok && s.stores {
			s.store(c, items)
		} else if ok {
			s.reply(c, items)
		}
	}
}

// pick returns the elements that LIMIT keeps, in order.
func (s *sorter) pick(c *command.Context, source keyspace.Collection) ([]sortItem, bool) {
	switch source.(type) {
	case *keyspace.List, *keyspace.SortedSet:
	case *keyspace.Set:
		// A set has no order of its own, so Redis gives it one where a result is kept or a script sees it.
		if s.unsorted && (s.stores || c.Nested()) {
			s.unsorted, s.alphabetic, s.by = false, true, sortPattern{self: true}
		}
	default:
		return nil, c.Fail(errWrongType)
	}
	start, end := s.window(source.Len())
	if s.unsorted {
		return s.inOwnOrder(source, start, end), true
	}
	items := make([]sortItem, 0, source.Len())
	numeric := true
	for element := range source.Elements() {
		item := sortItem{element: []byte(element.Name), place: len(items)}
		numeric = s.weigh(&item) && numeric
		items = append(items, item)
	}
	if !numeric {
		return nil, c.Fail("ERR One or more scores can't be converted into double")
	}
	sortWindow(items, start, end, s.compare)
	return items[start:end], true
}

// inOwnOrder takes time for the elements that it returns, and for no others but those that a set has before them.
func (s *sorter) inOwnOrder(source keyspace.Collection, start, end int) (items []sortItem) {
	_, isSet := source.(*keyspace.Set)
	reverse := s.descending && !isSet
	if reverse {
		start, end = source.Len()-end, source.Len()-start
	}
	switch source := source.(type) {
	case *keyspace.List:
		for element := range source.Range(start, end) {
			items = append(items, sortItem{element: element})
		}
	case *keyspace.SortedSet:
		for item := range source.Range(start, end, false) {
			items = append(items, sortItem{element: []byte(item.Member)})
		}
	default:
		for element := range source.Elements() {
			if len(items) == end {
				break
			}
			items = append(items, sortItem{element: []byte(element.Name)})
		}
		items = items[start:]
	}
	if reverse {
		slices.Reverse(items)
	}
	return items
}

// weigh reports false for a weight that should be a number and is not.
func (s *sorter) weigh(item *sortItem) bool {
	weight, found := s.follow(&s.by, item.element)
	switch {
	case !found:
	case s.alphabetic && len(weight) == 0:
		item.weight = []byte{}
	case s.alphabetic:
		item.weight = weight
	default:
		// Like C's strtod, this skips leading spaces, stops at a NUL, and takes an empty text for 0.
		weight, _, _ = bytes.Cut(weight, []byte{0})
		if len(weight) > 0 {
			item.score, found, _ = parseDouble(bytes.TrimLeft(weight, " \t\n\v\f\r"))
			return found
		}
	}
	return true
}

func (s *sorter) compare(a, b sortItem) int {
	var order int
	switch {
	case !s.alphabetic && a.score != b.score:
		order = cmp.Compare(a.score, b.score)
	case !s.alphabetic:
		order = bytes.Compare(a.element, b.element)
	case a.weight == nil && b.weight != nil:
		order = -1
	case a.weight != nil && b.weight == nil:
		order = 1
	default:
		order = bytes.Compare(a.weight, b.weight)
	}
	if s.descending {
		order = -order
	}
	return cmp.Or(order, a.place-b.place)
}

// sortWindow puts into items[start:end] what sorting all would, in linear time plus that
// of sorting the window. No two items may be equal.
func sortWindow[T any](items []T, start, end int, compare func(a, b T) int) {
	split(items, end, compare)
	split(items[:end], start, compare)
	slices.SortFunc(items[start:end], compare)
}

// split moves the n lowest items to the front.
func split[T any](items []T, n int, compare func(a, b T) int) {
	for n > 0 && n < len(items) {
		last, chosen := len(items)-1, rand.IntN(len(items))
		items[chosen], items[last] = items[last], items[chosen]
		lower := 0
		for i := range last {
			if compare(items[i], items[last]) < 0 {
				items[i], items[lower] = items[lower], items[i]
				lower++
			}
		}
		items[lower], items[last] = items[last], items[lower]
		if n <= lower {
			items = items[:lower]
		} else {
			items, n = items[lower+1:], n-lower-1
		}
	}
}

// results yields what each GET finds for each item.
func (s *sorter) results(items []sortItem) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for _, item := range items {
			for i := range s.gets {
				if !yield(s.follow(&s.gets[i], item.element)) {
					return
				}
			}
		}
	}
}

func (s *sorter) reply(c *command.Context, items []sortItem) {
	c.Reply.Array(len(items) * len(s.gets))
	for text, found := range s.results(items) {
		switch {
		case c.Reply.Discarding():
			return
		case found:
			c.Reply.Bulk(text)
		default:
			c.Reply.Null()
		}
	}
}

// A few GETs could multiply a list past any memory, so what they add to it is bounded.
const (
	storedStrings  = 8 // in largest strings
	storedItemCost = 16
)

func (s *sorter) store(c *command.Context, items []sortItem) {
	room := min(stringLimit(c), 1<<40) * storedStrings
	for _, item := range items {
		room += storedItemCost + int64(len(item.element))
	}
	list := new(keyspace.List)
	for text, found := range s.results(items) {
		if !found {
			text = nil
		}
		if room -= storedItemCost + int64(len(text)); room < 0 {
			c.Failf("ERR the GETs of SORT would store more than %d times proto-max-bulk-len", storedStrings)
			return
		}
		list.Push(keyspace.Tail, text)
	}
	// The result is logged, since the order of equal weights is not the same everywhere.
	effect := c.Effect(wordDel, s.target)
	if list.Len() > 0 {
		effect = restoreEffect(c, s.target, keyspace.Record{Collection: list})
	}
	c.DB().Overwrite(s.target, list, keyspace.Event{Class: keyspace.Lists, Name: "sortstore"}, effect)
	c.Reply.Count(list.Len())
}
