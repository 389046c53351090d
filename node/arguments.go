package node

import (
	"bytes"
	"fmt"
	"strings"
)

// Redis's errors that several commands share.
const (
	errSyntax     = "ERR syntax error"
	errNotInteger = "ERR value is not an integer or out of range"
)

// maxQuoted is the most of a client's text that an error repeats.
const maxQuoted = 128

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// is compares an argument with a word in lower case. Unlike bytes.EqualFold,
// and like Redis, it folds ASCII only.
func is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lower(b) != word[i] {
			return false
		}
	}
	return true
}

// excerpt returns what Redis quotes of an argument: up to a NUL, and at most limit bytes.
func excerpt(arg []byte, limit int) []byte {
	text, _, _ := bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return text
}

func errArity(name string) string {
	return "ERR wrong number of arguments for '" + name + "' command"
}

// errSubcommandSyntax is the error of a subcommand that checks its own arguments.
func errSubcommandSyntax(args [][]byte) string {
	return fmt.Sprintf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		excerpt(args[1], maxQuoted), strings.ToUpper(string(args[0])))
}
