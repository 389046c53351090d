package acl

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// glob is a pattern of keys or channels. Most are a name, or a prefix and a star. Those skip the
// matcher, since a restricted publisher pays for a match with every message.
type glob struct {
	text    string
	prefix  string           // up to the first special byte
	general *pattern.Pattern // nil if the prefix decides
}

func newGlob(text string) glob {
	g := glob{text: text, prefix: text}
	if i := strings.IndexAny(text, `*?[\`); i >= 0 {
		if g.prefix = text[:i]; i == 0 || text[i:] != "*" {
			g.general = pattern.Compile(text)
		}
	}
	return g
}

func (g *glob) matches(name []byte) bool {
	if len(name) < len(g.prefix) || string(name[:len(g.prefix)]) != g.prefix {
		return false
	}
	if g.general != nil {
		return g.general.Match(name)
	}
	return len(g.text) > len(g.prefix) || len(name) == len(g.prefix)
}
