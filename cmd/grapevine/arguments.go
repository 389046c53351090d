package main

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// joinWords lets the two settings whose values have several words go unquoted,
// as they do for redis-server: --save 3600 1 60 10000.
func joinWords(args []string) (joined []string) {
	for _, arg := range args {
		last := len(joined) - 1
		inValue := last > 0 && (joined[last-1] == "--save" || joined[last-1] == "--client-output-buffer-limit")
		if inValue && arg != "" && (unicode.IsDigit(rune(arg[0])) || slices.Contains([]string{"normal", "pubsub", "replica", "slave"}, arg)) {
			joined[last] += " " + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

// withoutSecrets replaces a parser's error that could be quoting a piece of a secret.
func withoutSecrets(err error, args []string) error {
	for i, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		if !slices.Contains([]string{"--requirepass", "--cluster-key", "--user", "--password"}, name) {
			continue
		}
		// The secret runs up to the next flag.
		for j, piece := range args[i+1:] {
			if strings.HasPrefix(piece, "--") && (j > 0 || hasValue) {
				break
			}
			// The parser quotes neither a value that it took, nor more than a letter of a short flag.
			taken := j == 0 && !hasValue
			if strings.HasPrefix(piece, "-") || !taken && piece != "" && strings.Contains(err.Error(), piece) {
				return errors.New("cannot read the value of " + name + "; if it has spaces or starts with a dash, write " + name + "='VALUE'")
			}
		}
	}
	return err
}
