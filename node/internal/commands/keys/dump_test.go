package keys

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// samples returns commands that each make the key k, at the sizes for which Redis has different encodings.
func samples() (commands [][]string) {
	for _, size := range []int{1, 100, 3000} {
		for _, format := range []string{"%d", "word%d"} {
			var members, pairs []string
			for i := range size {
				member := fmt.Sprintf(format, i*i*(1-i%2*2))
				members, pairs = append(members, member), append(pairs, strconv.Itoa(i), member)
			}
			commands = append(commands,
				[]string{"SET", "k", strings.Repeat(members[0], size)},
				append([]string{"RPUSH", "k"}, members...), append([]string{"SADD", "k"}, members...),
				append([]string{"HSET", "k"}, pairs...), append([]string{"ZADD", "k"}, pairs...))
		}
	}
	return commands
}

func TestPayloadsPassBothWaysWithRedis(t *testing.T) {
	redis := redistest.Dial(t, redistest.StartRedis(t, "--enable-debug-command", "local"))
	for _, write := range samples() {
		written, restored := newSession(t), newSession(t)
		written.run(write...)
		redis.Do("FLUSHALL")
		redis.Do(write...)
		if reply := restored.do("RESTORE", "k", "0", redis.Do("DUMP", "k").Text); dump(restored.Store.Snapshot()) != dump(written.Store.Snapshot()) {
			t.Errorf("%.60q from Redis differs, after %s", write, reply)
		}
		redis.Check("+OK", "RESTORE", "back", "0", written.do("DUMP", "k").Text)
		redis.Check(redis.Do("DEBUG", "DIGEST-VALUE", "k").String(), "DEBUG", "DIGEST-VALUE", "back")
	}
}

func TestRedisReplaysTheRestoreOfANewerPayload(t *testing.T) {
	redis, s := redistest.Dial(t, redistest.StartRedis(t)), newSession(t)
	setAsListpack := keytest.Payload("\x14\x0a\x0a\x00\x00\x00\x01\x00\x81a\x02\xff", 11)
	s.run("RESTORE", "k", "5000000", setAsListpack)
	redis.Check("+OK", asStrings(s.changes[len(s.changes)-1].Effect)...)
	redis.Check(`*["a"]`, "SMEMBERS", "k")
	redis.Check(fmt.Sprint(":", s.Store.Now()+5000000), "PEXPIRETIME", "k")
}

func TestBadPayloadsAreRefusedAndChangeNothing(t *testing.T) {
	const footer, format = "-ERR DUMP payload version or checksum are wrong", "-ERR Bad data format"
	s := newSession(t)
	s.Store.Limits.StringBytes = 100
	s.run("SET", "k", "kept")
	for payload, want := range map[string]string{
		"":                                        footer,
		keytest.Payload("\x00\x01a", 13):          footer,
		keytest.Payload("\x00\x01a", 10)[2:]:      footer,
		keytest.Payload("", 10):                   format,
		keytest.Payload("\x00\x02a", 10):          format,
		keytest.Payload("\x02\x00", 10):           format,
		keytest.Payload("\x02\x02\x01a\x01a", 10): format,
		keytest.Payload("\x01\x81\x7f\xff\xff\xff\xff\xff\xff\xff", 10): format,
		keytest.Payload("\x16\x01\x05\x01f\x01v", 12):                   format + `: deadlines on hash fields are not supported (field "f")`,
		keytest.Payload("\x00\xc3\x05\x41\x09\x00a\xe0\xff\x00", 10):    "-ERR DUMP payload expands past the maximum allowed size (proto-max-bulk-len)",
	} {
		if got := s.do("RESTORE", "k", "0", payload, "REPLACE").String(); got != want {
			t.Errorf("%q: got %s, want %s", payload, got, want)
		}
		s.check(`"kept"`, "GET k")
	}
}

func TestRestoreSetsHowAKeyWasUsed(t *testing.T) {
	s, payload := newSession(t), keytest.Payload("\x00\x01v", 10)
	s.run("RESTORE", "k", "0", payload, "IDLETIME", "1000")
	for _, line := range []string{"TYPE k", "EXISTS k", "TTL k", "EXPIRETIME k", "OBJECT ENCODING k"} {
		s.run(strings.Fields(line)...)
	}
	s.check(":1000", "OBJECT IDLETIME k")
	s.check(":1", "TOUCH k missing")
	s.check(":0", "OBJECT IDLETIME k")
	s.Store.Eviction.Policy = keyspace.AllKeysLFU
	s.run("RESTORE", "k", "0", payload, "FREQ", "100", "REPLACE")
	s.check(":100", "OBJECT FREQ k")
}

func TestEncodingsAreThoseOfRedis72(t *testing.T) {
	series := func(n int, format string) (words string) {
		for i := range n {
			words += fmt.Sprintf(" "+format, i)
		}
		return words
	}
	for write, want := range map[string]string{
		"SET k -12": "int", "SET k 012": "embstr", "SET k " + strings.Repeat("a", 44): "embstr", "SET k " + strings.Repeat("a", 45): "raw",
		"RPUSH k" + series(200, "a%d"): "listpack", "RPUSH k" + series(2000, "a%d"): "quicklist",
		"SADD k" + series(512, "%d"): "intset", "SADD k" + series(513, "%d"): "hashtable",
		"SADD k" + series(128, "a%d"): "listpack", "SADD k" + series(129, "a%d"): "hashtable",
		"HSET k" + series(512, "%d v"): "listpack", "HSET k f " + strings.Repeat("a", 65): "hashtable",
		"ZADD k" + series(128, "1 %d"): "listpack", "ZADD k" + series(129, "1 %d"): "skiplist",
	} {
		s := newSession(t)
		s.run(strings.Fields(write)...)
		if got := s.do("OBJECT", "ENCODING", "k").Text; got != want {
			t.Errorf("%.40s: got %s, want %s", write, got, want)
		}
	}
}

func FuzzRestore(f *testing.F) {
	for _, write := range samples()[:10] {
		s := newSession(f)
		s.run(write...)
		payload := s.do("DUMP", "k").Text
		f.Add(payload[:len(payload)-10])
	}
	f.Add("\x14\x0a\x0a\x00\x00\x00\x01\x00\x81a\x02\xff")
	f.Add("\x12\x01\x02\x0a\x0a\x00\x00\x00\x01\x00\x81a\x02\xff")
	f.Add("\x0b\x0a\x02\x00\x00\x00\x01\x00\x00\x00\x07\x00")
	f.Add("\x00\xc3\x05\x41\x09\x00a\xe0\xff\x00")
	// A stream with one entry, which is pending for a consumer.
	id := strings.Repeat("\x00", 7) + "\x01" + strings.Repeat("\x00", 8)
	f.Add("\x13\x01\x10" + id + "\x1d\x1d\x00\x00\x00\x0a\x00\x01\x01\x00\x01\x01\x01\x81f\x02\x00\x01\x02\x01\x00\x01\x00\x01\x81v\x02\x04\x01\xff" +
		"\x01\x01\x00\x01\x00\x00\x00\x01" + "\x01\x01g\x01\x00\x01" + "\x01" + id + id[:8] + "\x01" + "\x01\x01c" + id[:8] + "\x01" + id)
	f.Fuzz(func(t *testing.T, value string) {
		s, again := newSession(t), newSession(t)
		s.Store.Limits.StringBytes = maxReply / 16
		if reply := s.do("RESTORE", "k", "0", keytest.Payload(value, 12)); reply.Type == '-' {
			if s.DB().Len() > 0 {
				t.Fatalf("made a key and answered %s", reply)
			}
			return
		}
		reply := again.do(asStrings(s.changes[len(s.changes)-1].Effect)...)
		if got, want := dump(again.Store.Snapshot()), dump(s.Store.Snapshot()); got != want {
			t.Fatalf("the effect gave %s and\n%s\nwant\n%s", reply, got, want)
		}
	})
}
