package acl

import (
	"errors"
	"fmt"
	"strings"
)

// ParseFile reads the "user NAME RULE..." lines of an ACL file. Beyond Redis, it takes comments, tabs and a
// byte order mark. An error starts with the path and line, and holds no password.
func (e Editor) ParseFile(path string, content []byte) (Definitions, error) {
	text := strings.TrimPrefix(string(content), "\ufeff")
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is binary or UTF-16; save it as UTF-8 text", path)
	}
	defined := Definitions{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		var err error
		switch words := Words(line); {
		case len(words) == 0 || words[0][0] == '#':
		case lower(words[0]) != "user":
			err = errors.New(`a line must start with "user" and a name`)
		default:
			err = e.define(defined, words[1:])
		}
		if err != nil && strings.ContainsRune(line, '\u00a0') { // as in text that was copied from a web page
			err = fmt.Errorf("%w; the line has a no-break space, which parts no words", err)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return defined, nil
}

// ParseLines reads lines of the form "NAME RULE...". An error holds no password.
func (e Editor) ParseLines(lines []string) (Definitions, error) {
	defined := Definitions{}
	for _, line := range lines {
		if err := e.define(defined, Words(line)); err != nil {
			return nil, err
		}
	}
	return defined, nil
}

// LooksLikePassword reports whether a name starts as a rule on a password does, so that the real name was probably left out.
func LooksLikePassword(name string) bool { return strings.IndexAny(name, "><") == 0 }

// maxQuoted is the most of a name or rule that an error repeats.
const maxQuoted = 100

func (e Editor) define(defined Definitions, words []string) error {
	if len(words) == 0 || LooksLikePassword(words[0]) {
		return errors.New("a user needs a name before its rules")
	}
	name := words[0]
	if defined[name] != nil {
		return fmt.Errorf("user %.*q is defined twice; put its rules on one line", maxQuoted, name)
	}
	rules, err := e.Apply(nil, words[1:])
	if bad, is := errors.AsType[*RuleError](err); is {
		// Any other word may be a password that lacks its ">", or the rest of one that has a space.
		if bad.Fault == faultUnknownName && bad.Rule[0] != '(' && (bad.Word == 0 || words[bad.Word][0] != '>') {
			return fmt.Errorf("user %.*q, rule %.*q: %w", maxQuoted, name, maxQuoted, bad.Rule, err)
		}
		return fmt.Errorf("user %.*q, word %d after the name: %w", maxQuoted, name, bad.Word+1, err)
	}
	defined[name] = rules
	return nil
}
