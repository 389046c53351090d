package rdb

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// value reads the value of r.entry.
func (r *reader) value(layout byte) {
	switch layout {
	case layoutString:
		r.entry.Value = r.blob()
	case layoutList:
		r.repeat(List, r.item)
	case layoutSet:
		r.repeat(Set, r.item)
	case layoutHash:
		r.repeat(Hash, func() { r.add(Element{Name: r.text(), Value: r.text()}) })
	case layoutSortedSet:
		r.repeat(SortedSet, func() { r.add(Element{Name: r.text(), Score: math.Float64frombits(r.uint64())}) })
	case layoutSortedSetText:
		r.repeat(SortedSet, func() { r.add(Element{Name: r.text(), Score: r.textScore()}) })
	case layoutIntset:
		r.packed(Set, unpackIntset)
	case layoutSetListpack:
		r.packed(Set, unpackListpack)
	case layoutZipmap:
		r.packed(Hash, unpackZipmap)
	case layoutListZiplist:
		r.packed(List, unpackZiplist)
	case layoutHashZiplist:
		r.packed(Hash, unpackZiplist)
	case layoutSortedSetZiplist:
		r.packed(SortedSet, unpackZiplist)
	case layoutHashListpack:
		r.packed(Hash, unpackListpack)
	case layoutSortedSetListpack:
		r.packed(SortedSet, unpackListpack)
	case layoutQuicklistZiplist:
		r.repeat(List, func() { r.packed(List, unpackZiplist) })
	case layoutQuicklist:
		r.repeat(List, r.quicklistNode)
	case layoutStream, layoutEarlyStream, layoutActiveStream:
		r.stream(layout)
	case layoutModule:
		r.moduleValue()
	case layoutEarlyModule:
		r.fail(errors.New("the module types of Redis 4.0's release candidates cannot be read"))
	case layoutEarlyTimedHash, layoutEarlyTimedHashListpack, layoutTimedHash, layoutTimedHashListpack:
		r.timedHash(layout)
	default:
		r.fail(fmt.Errorf("unknown type %d", layout))
	}
}

// repeat reads a count and then that many parts.
func (r *reader) repeat(of Type, part func()) {
	r.entry.Type = of
	for n := r.length(); n > 0 && r.err == nil; n-- {
		part()
	}
}

func (r *reader) item() { r.add(Element{Name: r.text()}) }

func (r *reader) add(element Element) {
	if math.IsNaN(element.Score) {
		r.fail(errors.New("a score is not a number"))
	}
	if !r.admit(elementCost) {
		return
	}
	elements := r.entry.Elements
	if len(elements) == cap(elements) { // append would grow a long one by a quarter at a time
		elements = slices.Grow(elements, len(elements))
	}
	r.entry.Elements = append(elements, element)
}

func (r *reader) quicklistNode() {
	const plain, packed = 1, 2
	switch container := r.length(); container {
	case plain:
		r.item()
	case packed:
		r.packed(List, unpackListpack)
	default:
		r.fail(fmt.Errorf("unknown quicklist container %d", container))
	}
}

// packed reads a string of items. Those of a hash or sorted set come in pairs.
func (r *reader) packed(of Type, unpack unpacker) {
	r.entry.Type = of
	items, err := unpack(r.blob())
	r.fail(err)
	if (of == Hash || of == SortedSet) && len(items)%2 != 0 {
		r.fail(errors.New("the last element is half of a pair"))
		return
	}
	for ; len(items) > 0; items = items[1:] {
		element := Element{Name: items[0]}
		switch of {
		case Hash:
			element.Value, items = items[1], items[1:]
		case SortedSet:
			element.Score, items = parseScore(items[1]), items[1:]
		}
		r.add(element)
	}
}

// textScore reads a score whose first byte is its length, or its whole value.
func (r *reader) textScore() float64 {
	switch first := r.byte(); first {
	case 253:
		return math.NaN()
	case 254:
		return math.Inf(1)
	case 255:
		return math.Inf(-1)
	default:
		return parseScore(string(r.take(uint64(first))))
	}
}

// parseScore returns NaN, which add refuses, for what is not a number.
func parseScore(text string) float64 {
	score, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return score
}
