package acl

import "strings"

// Categories is a set of the groups that a rule such as +@read names.
type Categories uint32

// The categories, in the order in which Redis lists them.
const (
	Keyspace Categories = 1 << iota
	Read
	Write
	Set
	SortedSet
	List
	Hash
	String
	Bitmap
	HyperLogLog
	Geo
	Stream
	PubSub
	Admin
	Fast
	Slow
	Blocking
	Dangerous
	Connection
	Transaction
	Scripting

	// AllCategories has every one.
	AllCategories = Scripting<<1 - 1
)

var categoryNames = [...]string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "bitmap", "hyperloglog", "geo", "stream",
	"pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting",
}

// CategoryNamed looks up a name in any letter case, and returns 0 if there is no such category.
func CategoryNamed(name string) Categories {
	for bit, known := range categoryNames {
		if lower(name) == known {
			return 1 << bit
		}
	}
	return 0
}

// Names lists the categories in the set.
func (c Categories) Names() (names []string) {
	for bit, name := range categoryNames {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// lower changes only ASCII letters, as Redis does, and keeps bytes that are not UTF-8.
func lower(text string) string {
	if !strings.ContainsAny(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return text
	}
	b := []byte(text)
	for i, letter := range b {
		if 'A' <= letter && letter <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}
