package keys

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestSketchesAreTheBytesOfRedisAsTheyGrow(t *testing.T) {
	redis, s := redistest.Dial(t, redistest.StartRedis(t)), newSession(t)
	both := func(args ...string) {
		t.Helper()
		if got, want := s.do(args...).String(), redis.Do(args...).String(); got != want {
			t.Fatalf("%.60q\ngot  %.200s\nwant %.200s", args, got, want)
		}
	}
	both("PFADD", "small", "x", "y", "z")
	for next, batch := 0, 1; next < 200_000; batch += 1 + batch/8 {
		add := []string{"PFADD", "k"}
		for range batch {
			add, next = append(add, fmt.Sprint("visitor", next)), next+1
		}
		both(add...)
		for line := range strings.SplitSeq("GET k; PFCOUNT k; GET k; PFCOUNT small k; DEL merged; PFMERGE merged small k; GET merged; PFMERGE k small", ";") {
			both(strings.Fields(line)...)
		}
	}
	s.check(":12304", "STRLEN k")
}

const sparseHeader = "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80"

func TestDamagedSketchesAreRefusedAndLeftAlone(t *testing.T) {
	const invalid, corrupt = "-WRONGTYPE Key is not a valid HyperLogLog string value.", "-" + errCorruptSketch
	for text, want := range map[string]string{
		"": invalid, "HYLL": invalid, "HYLL\x00" + sparseHeader[5:]: invalid, "HYLL\x02" + sparseHeader[5:]: invalid,
		sparseHeader: corrupt, sparseHeader + "\x00": corrupt, sparseHeader + "\x7f": corrupt,
	} {
		s := newSession(t)
		s.run("SET", "k", text)
		for _, line := range []string{"PFADD k a", "PFCOUNT k", "PFCOUNT k k", "PFMERGE k", "PFMERGE other k"} {
			s.check(want, line)
		}
		if s.check(":1", "DBSIZE"); s.do("GET", "k").Text != text {
			t.Errorf("%q has changed", text)
		}
	}
}

func FuzzSketch(f *testing.F) {
	f.Add("\x7f\xff", "a")
	f.Add("\x83\x83\x00\x7f\xf6", "b")
	f.Add("\x7f\xff\x7f\xff\xff", "")
	f.Fuzz(func(t *testing.T, runs, element string) {
		s := newSession(t)
		s.run("SET", "k", sparseHeader+runs)
		sound := s.do("PFCOUNT", "k").Type == ':'
		for _, args := range [][]string{{"PFADD", "k", element}, {"PFMERGE", "k", "k"}, {"PFCOUNT", "k"}} {
			if reply := s.do(args...); sound && reply.Type == '-' {
				t.Fatalf("%q on a sound sketch: %s", args, reply)
			}
		}
		if sound {
			s.check(":0", "PFADD k")
		}
	})
}
