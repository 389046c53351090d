package redisconf

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// joinRules makes one text of the words of a user line, such that splitting it at
// white space gives the same user. A quoted password with spaces would fall apart
// into other rules, so it becomes its digest, which means the same.
func joinRules(words []string) (string, error) {
	var joined []string
	for i, word := range words {
		switch {
		case word == "" && i == 0:
			return "", errors.New("the name is empty")
		case word == "":
			continue
		case !strings.ContainsFunc(word, unicode.IsSpace):
		case i == 0:
			return "", errors.New("a name cannot have spaces")
		case word[0] == '>':
			word = fmt.Sprintf("#%x", sha256.Sum256([]byte(word[1:])))
		case word[0] == '<':
			word = fmt.Sprintf("!%x", sha256.Sum256([]byte(word[1:])))
		case word[0] == '(' && !strings.Contains(word, ") ") && strings.HasSuffix(word, ")"):
			word = strings.Join(strings.Fields(word), " ")
		default:
			return "", fmt.Errorf("rule %d has spaces, which only a password or a selector may", i)
		}
		joined = append(joined, word)
	}
	return strings.Join(joined, " "), nil
}
