package keytest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Contents is every key of a server, by its database and name.
type Contents map[string]content

type content struct {
	value    string
	deadline int64
}

// ReadContents reads the first 16 databases through a RESP2 client, and leaves the last selected.
func ReadContents(c *redistest.Client) Contents {
	all := Contents{}
	for db := range 16 {
		c.Check("+OK", "SELECT", strconv.Itoa(db))
		for _, key := range c.Do("KEYS", "*").Items {
			kind := c.Do("TYPE", key.Text).Text
			deadline, _ := strconv.ParseInt(c.Do("PEXPIRETIME", key.Text).Text, 10, 64)
			all[fmt.Sprintf("%d %q", db, key.Text)] = content{kind + " " + readValue(c, kind, key.Text), deadline}
		}
	}
	return all
}

func readValue(c *redistest.Client, kind, key string) string {
	switch kind {
	case "list":
		return c.Do("LRANGE", key, "0", "-1").String()
	case "set":
		return sorted(c.Do("SMEMBERS", key)).String()
	case "hash":
		var pairs []string
		for pair := range slices.Chunk(c.Do("HGETALL", key).Items, 2) {
			pairs = append(pairs, fmt.Sprint(pair))
		}
		slices.Sort(pairs)
		return fmt.Sprint(pairs)
	case "zset":
		members := c.Do("ZRANGE", key, "0", "-1", "WITHSCORES")
		for i := 1; i < len(members.Items); i += 2 {
			members.Items[i] = WithShortScores(members.Items[i])
		}
		return members.String()
	case "stream":
		return WithoutStreamTimes(c.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0")).String()
	}
	return c.Do("GET", key).String()
}

// Check fails the test unless the keys are the wanted ones, with deadlines that
// differ by so many milliseconds at most.
func (got Contents) Check(t testing.TB, want Contents, slack int64) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("got the keys %s, want %s", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	for key, w := range want {
		if g := got[key]; g.value != w.value || max(g.deadline-w.deadline, w.deadline-g.deadline) > slack {
			same := 0
			for same < min(len(g.value), len(w.value)) && g.value[same] == w.value[same] {
				same++
			}
			from := max(same-100, 0)
			t.Errorf("%s, from byte %d:\ngot  %.300s, deadline %d\nwant %.300s, deadline %d", key, from, g.value[from:], g.deadline, w.value[from:], w.deadline)
		}
	}
}
