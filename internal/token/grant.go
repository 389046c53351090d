// Package token verifies the JSON Web Tokens that a backend signs for its users' browsers,
// and says which channels each opens.
package token

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

// reservedPrefix starts the channels on which a node itself publishes, such as __keyspace@0__:KEY.
const reservedPrefix = "__"

// Grant is what a verified token allows. It never changes, so it is safe for concurrent use,
// and it keeps no reference to the token's text.
type Grant struct {
	Subject string
	Expires time.Time
	// Info is valid JSON and UTF-8 on one line, or nil.
	Info []byte

	subscribe, publish globs
}

// MaySubscribe reports whether an entry of the subscribe claim opens the channel.
func (g *Grant) MaySubscribe(channel string) bool { return g.subscribe.open(channel) }

// MayPublish reports whether an entry of the publish claim opens the channel.
func (g *Grant) MayPublish(channel string) bool { return g.publish.open(channel) }

// MayPSubscribe reports whether the pattern is an entry of the subscribe claim, or the claim has "*".
// That star does not grant a pattern whose matches all start with "__". Any other pattern may match
// such channels too, which the caller must keep from it; see Withholds.
func (g *Grant) MayPSubscribe(text string) bool {
	return g.subscribe.has(text) || g.subscribe.has("*") && !strings.HasPrefix(pattern.OutlineOf(text).Prefix, reservedPrefix)
}

// Withholds reports whether a token's holder must not get a message that one of its patterns matches.
func Withholds(pattern string, channel []byte) bool {
	return bytes.HasPrefix(channel, []byte(reservedPrefix)) && !strings.HasPrefix(pattern, reservedPrefix)
}

// globs is the entries of a claim. MaxBytes bounds their number, and each takes time linear in a name.
type globs []glob

func newGlobs(entries []string) globs {
	all := make(globs, len(entries))
	for i, text := range entries {
		all[i].text = text
		if strings.ContainsAny(strings.TrimSuffix(text, "*"), `*?[\`) {
			all[i].general = pattern.Compile(text)
		}
	}
	return all
}

func (all globs) has(text string) bool {
	return slices.ContainsFunc(all, func(g glob) bool { return g.text == text })
}

func (all globs) open(channel string) bool {
	reserved := strings.HasPrefix(channel, reservedPrefix)
	return slices.ContainsFunc(all, func(g glob) bool { return g.matches(channel) && (!reserved || g.exact()) })
}

// glob is one entry. Most are a name, or a prefix and a star, and need no memory for a compiled form.
type glob struct {
	text    string
	general *pattern.Pattern // nil for those
}

func (g glob) matches(name string) bool {
	if g.general != nil {
		return g.general.MatchString(name)
	}
	if prefix, star := strings.CutSuffix(g.text, "*"); star {
		return name != "" && strings.HasPrefix(name, prefix)
	}
	return name == g.text
}

// exact reports whether the entry matches one name alone.
func (g glob) exact() bool {
	if g.general != nil {
		return pattern.OutlineOf(g.text).Literal
	}
	return !strings.HasSuffix(g.text, "*")
}
