package token

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

func TestChannelsNeedAMatch(t *testing.T) {
	for _, c := range []struct {
		entry, channel string
		want           bool
	}{
		{"user.42", "user.42", true}, {"user.42", "user.421", false}, {"user.42", "User.42", false},
		{"room.*", "room.", true}, {"room.*", "room.7", true}, {"room.*", "room", false},
		{"room.[1-3]", "room.2", true}, {"room.[1-3]", "room.4", false},
		{`room.\*`, "room.*", true}, {`room.\*`, "room.7", false}, {`room.\*`, `room.\*`, false},
		{"*", "_one", true}, {"*", "a__b", true}, {"*", "", false},

		{"*", "__keyspace@0__:k", false}, {"__*", "__keyspace@0__:k", false}, {"__keyspace@0__:?", "__keyspace@0__:k", false},
		{"__keyspace@0__:*", "__keyspace@0__:*", false},
		{"__keyspace@0__:k", "__keyspace@0__:k", true}, {`__keyspace@0__:\[k\]`, "__keyspace@0__:[k]", true},
	} {
		entries := newGlobs([]string{"other", c.entry})
		reader, writer := Grant{subscribe: entries}, Grant{publish: entries}
		if reader.MaySubscribe(c.channel) != c.want || writer.MayPublish(c.channel) != c.want {
			t.Errorf("%q for %q: want %t", c.entry, c.channel, c.want)
		}
		if reader.MayPublish(c.channel) || writer.MaySubscribe(c.channel) || writer.MayPSubscribe(c.entry) {
			t.Errorf("%q: one claim served for the other", c.entry)
		}
	}
}

func TestPatternsNeedAnEqualEntryOrAStar(t *testing.T) {
	for _, c := range []struct {
		entry, pattern string
		want           bool
	}{
		{"room.*", "room.*", true}, {"room.*", "room.1*", false}, {"room.*", "*", false}, {"?*", "room.*", false},
		{"*", "room.*", true}, {"*", "*", true}, {"*", "_*", true},
		{"*", "__*", false}, {"*", "__keyspace@0__:*", false}, {"*", `\_\_*`, false}, {"*", `_\_key`, false},
		{"__*", "__keyspace@0__:*", false}, {"__keyspace@0__:*", "__keyspace@0__:*", true},
	} {
		if g := (Grant{subscribe: newGlobs([]string{c.entry})}); g.MayPSubscribe(c.pattern) != c.want {
			t.Errorf("%q for %q: want %t", c.entry, c.pattern, c.want)
		}
	}
}

func TestCheckingAPublishAllocatesNothing(t *testing.T) {
	g := Grant{publish: newGlobs([]string{"user.42", "feed.*", "room.[0-9]*"})}
	if count := testing.AllocsPerRun(100, func() { g.MayPublish("room.7") }); count != 0 {
		t.Errorf("got %v allocations", count)
	}
}

func FuzzShortcutsAgreeWithTheMatcher(f *testing.F) {
	f.Add("a*", "ab")
	f.Add(`a\*`, "a*")
	f.Add("a]**", "a]")
	f.Add(`__\a`, "__a")
	f.Fuzz(func(t *testing.T, entry, channel string) {
		want := pattern.Compile(entry).MatchString(channel) && (!strings.HasPrefix(channel, "__") || pattern.OutlineOf(entry).Literal)
		if newGlobs([]string{entry}).open(channel) != want {
			t.Errorf("%q for %q: want %t", entry, channel, want)
		}
	})
}
