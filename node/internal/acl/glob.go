package acl

import (
	"encoding/binary"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// glob is a pattern of keys or channels. Most are a name, or a prefix and a star. Those skip the
// matcher, since a restricted publisher pays for a match with every message.
type glob struct {
	head, mask uint64 // the first bytes of the prefix, and which they are
	text       string
	prefix     string           // up to the first special byte
	general    *pattern.Pattern // nil if the prefix decides
}

const headBytes = 8

// headOf returns the first bytes of a name as one number, so that one comparison rules out most patterns.
func headOf(name []byte) (head uint64) {
	if len(name) >= headBytes {
		return binary.LittleEndian.Uint64(name)
	}
	for i, b := range name {
		head |= uint64(b) << (8 * i)
	}
	return head
}

func newGlob(text string) glob {
	g := glob{text: text, prefix: text}
	if i := strings.IndexAny(text, `*?[\`); i >= 0 {
		if g.prefix = text[:i]; i == 0 || text[i:] != "*" {
			g.general = pattern.Compile(text)
		}
	}
	g.head, g.mask = headOf([]byte(g.prefix)), 1<<(8*min(len(g.prefix), headBytes))-1
	return g
}

// matches takes a name and its headOf.
func (g *glob) matches(name []byte, head uint64) bool {
	return head&g.mask == g.head && g.matchesRest(name)
}

func (g *glob) matchesRest(name []byte) bool {
	switch size := len(g.prefix); {
	case len(name) < size || size > headBytes && string(name[:size]) != g.prefix:
		return false
	case g.general != nil:
		return g.general.Match(name)
	default:
		return len(g.text) > size || len(name) == size
	}
}
