package redisconf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// maxTypos is how far a name may be from the one that is suggested for it.
const maxTypos = 2

var (
	plainName   = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)
	moduleName  = regexp.MustCompile(`^[a-z][a-z0-9_-]*\.[a-z0-9_.-]+$`)
	otherSyntax = regexp.MustCompile(`^--|[=:]`)
)

// describeUnknown says what to do about a directive that neither Redis nor a node
// has. It repeats only what looks like a name and follows no secret, since a
// password may have strayed onto a line of its own.
func (l *loader) describeUnknown(d directive) string {
	switch {
	case d.name == "config":
		return "config: to read another file, write include"
	case otherSyntax.MatchString(d.name):
		return "unknown directive; write a name and its value with a space between them, and no dashes, = or :"
	case len(d.args) > 0 && !d.afterSecret && moduleName.MatchString(d.name):
		return fmt.Sprintf("%.64s: this sets a module's option, and a node loads no modules; remove the line", d.name)
	case len(d.args) == 0 || !plainName.MatchString(d.name):
		return "unknown directive; a line has a name, a space and a value, and a comment begins with #"
	}
	names := slices.Concat(slices.Sorted(maps.Keys(refusals)), ignorable)
	for _, s := range l.settings {
		names = append(names, s.Name)
	}
	slices.Reverse(names) // so that a setting wins a tie
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(d.name, a) - distance(d.name, b) })
	what := "unknown directive " + d.name
	if d.afterSecret {
		what = "unknown directive, not shown since it follows a secret"
	}
	if distance(d.name, nearest) <= min(maxTypos, len(d.name)/2) {
		return fmt.Sprintf("%s; did you mean %s?", what, nearest)
	}
	return what + "; remove the line, or find its name in grapevine --help"
}

// distance counts the letters to add, drop, change or swap to make one name of the other.
func distance(a, b string) int {
	d := make([][]int, len(a)+1) // between the first i letters of a and the first j of b
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
