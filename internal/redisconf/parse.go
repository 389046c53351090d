package redisconf

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/grapevine-pubsub/grapevine/resp"
)

const byteOrderMark = "\ufeff"

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// directive is a line that says something.
type directive struct {
	Place
	name  string // in lower case
	args  []string
	order int // among the lines of all files
	// afterSecret is whether this could be the rest of a secret on the lines before.
	afterSecret bool
}

var holdsSecret = regexp.MustCompile(`pass$|^(user|cluster-key|token-secret|masterauth|primaryauth|rename-command|sentinel)$`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parse yields the directives of a file's text, and an error for each line that it cannot split.
func parse(file, text string) iter.Seq2[directive, error] {
	return func(yield func(directive, error) bool) {
		number, afterSecret := 0, false
		for line := range strings.Lines(lineEnds.Replace(text)) {
			number++
			// Files that were joined have a mark on later lines too.
			if line = strings.Trim(strings.TrimPrefix(line, byteOrderMark), " \t\n\v\f"); line == "" || line[0] == '#' {
				continue
			}
			d := directive{Place: Place{file, number}, afterSecret: afterSecret}
			words, err := split(line)
			if err == nil {
				d.name, d.args = strings.ToLower(words[0]), words[1:]
			}
			afterSecret = err != nil || holdsSecret.MatchString(d.name)
			if !yield(d, err) {
				return
			}
		}
	}
}

// split unquotes the words of a line that has some. Redis gives its files the
// syntax of an inline command.
func split(line string) ([]string, error) {
	command := []byte(" " + line + "\n") // the space keeps a "*" from being read as RESP
	limits := resp.Limits{MaxBulk: len(command), MaxArgs: len(command), MaxInline: len(command)}
	args, _, err := new(resp.Parser).Next(command, nil, &limits)
	if err != nil {
		return nil, errors.New(`a quote is not closed, or no space follows it; write a quote inside a value as "it's" or "a \" b"`)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words, nil
}
