package node

import (
	"strings"
	"unicode"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// Patterns is a list of glob patterns.
type Patterns []string

// UnmarshalText splits at commas and white space, unless they are in a class or
// follow a backslash, as in the patterns themselves.
func (p *Patterns) UnmarshalText(text []byte) error {
	*p = nil
	start, escaped, inClass := 0, false, false
	for i, b := range text {
		switch {
		case escaped:
			escaped = false
		case b == '\\':
			escaped = true
		case b == '[' || b == ']':
			inClass = b == '['
		case !inClass && isSeparator(b):
			p.add(text[start:i])
			start = i + 1
		}
	}
	p.add(text[start:])
	return nil
}

func isSeparator(b byte) bool { return b == ',' || b <= unicode.MaxASCII && unicode.IsSpace(rune(b)) }

func (p *Patterns) add(pattern []byte) {
	if len(pattern) > 0 {
		*p = append(*p, string(pattern))
	}
}

// String spells the list as CONFIG GET does.
func (p Patterns) String() string { return strings.Join(p, ",") }

// Origins is a list of web origins, such as https://app.example.com, or "*".
type Origins []string

// UnmarshalText reads origins in any letter case, separated by commas or white space.
func (o *Origins) UnmarshalText(text []byte) error {
	*o = nil
	for _, item := range setting.List(string(text)) {
		origin, err := web.ParseOrigin(item)
		if err != nil {
			return err
		}
		*o = append(*o, origin)
	}
	return nil
}

// String spells the list as CONFIG GET does.
func (o Origins) String() string { return strings.Join(o, ",") }
