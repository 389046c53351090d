package acl

import (
	"slices"
	"strings"
)

// Access is what a command does with a key, or what a pattern permits.
type Access uint8

// The kinds of access. A command that needs none, such as EXISTS, still needs a pattern that matches.
const (
	NoAccess    Access = 0
	ReadAccess  Access = 1
	WriteAccess Access = 2
	FullAccess         = ReadAccess | WriteAccess
)

type keyPattern struct {
	glob
	access Access
}

// firstArgument permits a command with one first argument, as "+select|0" does.
type firstArgument struct {
	command CommandID
	word    string // in lower case
}

type commandSet [MaxCommands / 64]uint64

func (s *commandSet) has(id CommandID) bool { return s[id/64%(MaxCommands/64)]&(1<<(id%64)) != 0 }

func (s *commandSet) put(id CommandID, member bool) {
	if s[id/64] &^= 1 << (id % 64); member {
		s[id/64] |= 1 << (id % 64)
	}
}

var everyCommand = func() (s commandSet) {
	for i := range s {
		s[i] = ^uint64(0)
	}
	return s
}()

// Selector is a set of commands, keys and channels. A call is permitted if one selector has all that it uses.
type Selector struct {
	commands       commandSet
	firstArguments []firstArgument
	fromAll        bool     // the command rules follow +@all, and not -@all
	commandRules   []string // as they were given, without those that a later one undoes

	allKeys, allChannels bool
	keys                 []keyPattern
	channels             []glob
}

func (s *Selector) clone() Selector {
	c := *s
	c.firstArguments, c.commandRules = slices.Clone(s.firstArguments), slices.Clone(s.commandRules)
	c.keys, c.channels = slices.Clone(s.keys), slices.Clone(s.channels)
	return c
}

// HasCommand reports whether the selector permits a command with these arguments, which start with its name.
func (s *Selector) HasCommand(id CommandID, args [][]byte) bool {
	return s.commands.has(id) || len(args) > 1 && s.hasFirstArgument(id, args[1])
}

func (s *Selector) hasFirstArgument(id CommandID, word []byte) bool {
	return slices.ContainsFunc(s.firstArguments, func(a firstArgument) bool {
		return a.command == id && len(word) == len(a.word) && lower(string(word)) == a.word
	})
}

// HasAllKeys reports whether HasKey is true whatever it is asked.
func (s *Selector) HasAllKeys() bool { return s.allKeys }

// HasKey reports whether one pattern matches the key and gives all of the access.
func (s *Selector) HasKey(key []byte, access Access) bool {
	head := headOf(key)
	for i := range s.keys {
		if p := &s.keys[i]; p.access&access == access && p.matches(key, head) {
			return true
		}
	}
	return s.allKeys
}

// ReadsAnyKey reports whether the selector may read keys that a command does not name.
func (s *Selector) ReadsAnyKey() bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.access&ReadAccess != 0 && p.text == "*" })
}

// HasChannel reports whether a pattern of the selector matches a channel. A client's own pattern
// must be one of the selector's, letter for letter.
func (s *Selector) HasChannel(name []byte, isPattern bool) bool {
	head := headOf(name)
	for i := range s.channels {
		if g := &s.channels[i]; isPattern && g.text == string(name) || !isPattern && g.matches(name, head) {
			return true
		}
	}
	return s.allChannels
}

// Commands spells the rules on commands.
func (s *Selector) Commands() string {
	first := "-@all"
	if s.fromAll {
		first = "+@all"
	}
	return strings.Join(append([]string{first}, s.commandRules...), " ")
}

// Keys spells the rules on keys.
func (s *Selector) Keys() string { return s.spellKeys("~*") }

// spellKeys is told how to spell the pattern * with full access, which is not allkeys when other patterns stand beside it.
func (s *Selector) spellKeys(star string) string {
	if s.allKeys {
		return "~*"
	}
	words := make([]string, len(s.keys))
	for i, p := range s.keys {
		words[i] = [...]string{NoAccess: "%~", ReadAccess: "%R~", WriteAccess: "%W~", FullAccess: "~"}[p.access] + p.text
		if words[i] == "~*" {
			words[i] = star
		}
	}
	return strings.Join(words, " ")
}

// Channels spells the rules on channels.
func (s *Selector) Channels() string {
	if s.allChannels {
		return "&*"
	}
	words := make([]string, len(s.channels))
	for i, g := range s.channels {
		words[i] = "&" + g.text
	}
	return strings.Join(words, " ")
}

// String spells rules that make this selector.
func (s *Selector) String() string {
	reset := "resetchannels"
	if s.allChannels {
		reset = ""
	}
	return strings.Join(slices.DeleteFunc([]string{s.spellKeys("%RW~*"), reset, s.Channels(), s.Commands()}, func(part string) bool { return part == "" }), " ")
}
