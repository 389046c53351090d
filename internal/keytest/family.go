package keytest

import (
	"maps"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// A family is the templates of some commands. Each has a file of its own, with
//
//	var _ = register("bits", family{templates: []string{"GETBIT string offset"}, words: ...})
//
// A template is tokens with spaces between them. In a token, "|" parts choices,
// "," parts the words of a choice, a final "?" makes it optional and a final
// "+" repeats it. A word stands for itself unless some family defines it. A
// template that starts with "!" is never damaged, because that could make its
// outcome a matter of chance or make it block.
type family struct {
	templates []string
	// rare templates, of all families together, make one command in a hundred.
	rare []string
	// words maps a word to the choices that it stands for, which may hold any bytes.
	words map[string][]string
	// computed maps a word to a function that makes it.
	computed map[string]func(*Generator) string
	// normalizers print the reply to a command, named in upper case, in the place
	// of Normalize's own rules. They get errors and nulls too.
	normalizers map[string]func(args []string, reply redistest.Frame) string
	// departs returns why a node and Redis 7.0 treat a command differently, or "".
	// Such a command is never generated. It is asked about those of every family,
	// with args[0] in upper case and perhaps no other argument.
	departs func(args []string) string
	// prepare returns commands to generate right before one, so that a node and Redis 7.0
	// treat it alike. It is asked as departs is.
	prepare func(args []string) [][]string
	// outsideKeys marks a family whose handlers are not in commands/keys, so that
	// only tests that ask for it get it.
	outsideKeys bool
}

// Released names the family of the commands that the first release has.
const Released = "released"

var (
	families    = map[string]family{}
	words       = map[string][]string{}
	computed    = map[string]func(*Generator) string{}
	normalizers = map[string]func([]string, redistest.Frame) string{}
)

func register(name string, f family) bool {
	addNew(families, map[string]family{name: f})
	addNew(words, f.words)
	addNew(computed, f.computed)
	addNew(normalizers, f.normalizers)
	return true
}

func addNew[V any](to, from map[string]V) {
	for name, value := range from {
		if _, taken := to[name]; taken {
			panic("keytest: " + name + " is defined twice")
		}
		to[name] = value
	}
}

// Families names every family.
func Families() []string { return slices.Sorted(maps.Keys(families)) }

func departs(args []string) bool {
	args = slices.Clone(args)
	args[0] = strings.ToUpper(args[0])
	for _, f := range families {
		if f.departs != nil && f.departs(args) != "" {
			return true
		}
	}
	return false
}

// prepared returns a command, after those that prepare for it.
func prepared(args []string) (commands [][]string) {
	upper := slices.Concat([]string{strings.ToUpper(args[0])}, args[1:])
	for _, name := range Families() {
		if prepare := families[name].prepare; prepare != nil {
			commands = append(commands, prepare(upper)...)
		}
	}
	return append(commands, args)
}
