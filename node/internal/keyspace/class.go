package keyspace

import (
	"errors"
	"strings"
)

// Class is a set of the classes in notify-keyspace-events. An event has one.
type Class uint16

// The classes, in the order of classLetters.
const (
	Generic Class = 1 << iota
	Strings
	Lists
	Sets
	Hashes
	SortedSets
	Expiries
	evictions
	Streams
	modules
	NewKeys
	// KeyspaceChannel asks for messages on __keyspace@<db>__:<key>.
	KeyspaceChannel
	// KeyeventChannel asks for messages on __keyevent@<db>__:<event>.
	KeyeventChannel
	Misses

	classLetters = "g$lshzxetdnKEm"
	// allAlias is what the letter A stands for.
	allAlias = NewKeys - 1
)

//nolint:staticcheck // The text is Redis's.
var errClass = errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.")

// ParseClass reads a value of notify-keyspace-events, in which case matters.
func ParseClass(letters string) (Class, error) {
	var classes Class
	for _, letter := range letters {
		switch bit := strings.IndexRune(classLetters, letter); {
		case letter == 'A':
			classes |= allAlias
		case bit >= 0:
			classes |= 1 << bit
		default:
			return 0, errClass
		}
	}
	return classes, nil
}

// Has reports whether any of the given classes is in the set.
func (c Class) Has(classes Class) bool { return c&classes != 0 }

// String spells the set as CONFIG GET does. Like Redis 7.0 it leaves out n
// beside A, although A does not include it, so store the Class and not its text.
func (c Class) String() string {
	var letters []byte
	if c&allAlias == allAlias {
		letters = append(letters, 'A')
		c &^= allAlias | NewKeys
	}
	for bit := range len(classLetters) {
		if c.Has(1 << bit) {
			letters = append(letters, classLetters[bit])
		}
	}
	return string(letters)
}
