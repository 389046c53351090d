package main

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// flagConfigFile lets a path stand for --config where redis-server takes one: first,
// or here also after the command. No command has a dot or a slash in its name.
func flagConfigFile(args []string) []string {
	for i, arg := range args[:min(2, len(args))] {
		if strings.HasPrefix(arg, "-") {
			break
		}
		if strings.ContainsAny(arg, `./\`) {
			return slices.Insert(slices.Clone(args), i, "--config")
		}
	}
	return args
}

// joinWords lets the settings whose values have several words go unquoted,
// as they do for redis-server: --save 3600 1 60 10000.
func joinWords(args []string) (joined []string) {
	for _, arg := range args {
		if last := len(joined) - 1; last > 0 && arg != "" && continues(joined[last-1], arg) {
			joined[last] += " " + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

// continues reports whether a word can only be more of a flag's value.
func continues(flag, word string) bool {
	switch flag {
	case "--save", "--client-output-buffer-limit":
		return unicode.IsDigit(rune(word[0])) || slices.Contains([]string{"normal", "pubsub", "replica", "slave"}, word)
	case "--bind":
		return !strings.HasPrefix(word, "--") && strings.ContainsAny(word, ".:*")
	}
	return false
}

// withoutSecrets replaces a parser's error that could be quoting a piece of a secret.
func withoutSecrets(err error, args []string) error {
	for i, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		if !slices.Contains([]string{"--requirepass", "--cluster-key", "--user", "--password", "--sentinel-requirepass", "--token-secret"}, name) {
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
