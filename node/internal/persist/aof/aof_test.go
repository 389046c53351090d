package aof

import (
	"bufio"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func commands(lines ...string) (log string) {
	for _, line := range lines {
		log += string(redistest.Encode(strings.Fields(line)...))
	}
	return log
}

func replayText(log string) (applied []string, whole int64, err error) {
	whole, err = Replay(bufio.NewReader(strings.NewReader(log)), 0, func(db int, args [][]byte) error {
		applied = append(applied, fmt.Sprintf("%d %s", db, args))
		return nil
	})
	return applied, whole, err
}

func TestReplay(t *testing.T) {
	log := "#TS:1\r\n" + commands("SET a 1", "multi", "select 3", "SET b 2") + "#TS:2\r\n" + commands("exec")
	applied, whole, err := replayText(log + commands("MULTI", "SET c 3"))
	if want := []string{"0 [SET a 1]", "3 [SET b 2]"}; err != nil || whole != int64(len(log)) || !slices.Equal(applied, want) {
		t.Fatalf("got %q up to %d, %v", applied, whole, err)
	}
}

func TestDamageIsNotTakenForATornTail(t *testing.T) {
	good := commands("SET a 1")
	for _, damage := range []string{
		"garbage", "*0\r\n", "*1\n", "*x", "*1\r\n$-1\r\n", "*1\r\n$1\r\nabc", "*1\r\n:1\r\n", "\x00\x00" + good,
		"*1\r\n$9223372036854775807\r\na\r\n" + good, "*1\r\n$900\r\na\r\n" + commands("SET *a *b"),
		"*2\r\n$1\r\na\r\n" + good, commands("EXEC"), commands("SELECT -1"), commands("SELECT"),
	} {
		if _, _, err := replayText(good + damage); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("offset %d:", len(good))) {
			t.Errorf("%q: %v", damage, err)
		}
	}
	if _, _, err := replayText(commands("MULTI", "MULTI")); err == nil {
		t.Error("nested MULTI was accepted")
	}
}

func FuzzReplay(f *testing.F) {
	f.Add("#TS:1\r\n" + commands("SELECT 1", "SET a 1", "MULTI", "DEL a", "DEL b", "EXEC", "MULTI"))
	f.Add("*1\r\n$900\r\na\r\n" + commands("DEL a"))
	f.Fuzz(func(t *testing.T, log string) {
		applied, whole, err := replayText(log)
		if err != nil {
			return
		}
		// A log that was cut back loads the same, and takes further commands.
		again, size, err := replayText(log[:whole] + commands("SELECT 0", "DEL z"))
		if err != nil || size <= whole || !slices.Equal(again, append(applied, "0 [DEL z]")) {
			t.Fatalf("first %q, then %q, %v", applied, again, err)
		}
	})
}

const manifestText = "# note\nfile \"a b\\xc3\\xa9.2.base.rdb\" seq 2 type b\nfile old seq 1 type h\ntype i seq 3 file x startoffset 0\r\n"

func TestParseManifest(t *testing.T) {
	want := Manifest{Base: &Part{"a bé.2.base.rdb", 2}, Increments: []Part{{"x", 3}}, History: []Part{{"old", 1}}}
	if got, err := ParseManifest(manifestText); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, line := range []string{
		"file ../x seq 9 type i", "file .. seq 9 type h", "file y seq 3 type i", "file y seq 9 type b", "file y seq 9 type",
		"file y seq 0 type h", "file y seq 9 type q", "seq 9 type i", `file "y seq 9 type i`,
	} {
		if _, err := ParseManifest(manifestText + line); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("offset %d:", len(manifestText))) {
			t.Errorf("%q: %v", line, err)
		}
	}
	if _, err := ParseManifest(""); err == nil {
		t.Error("an empty manifest was accepted")
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(manifestText)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ParseManifest(text)
		if err != nil {
			return
		}
		if again, err := ParseManifest(string(m.Encode())); err != nil || !slices.Equal(again.Live(), m.Live()) {
			t.Fatalf("read %v, then %v, %v", m.Live(), again.Live(), err)
		}
	})
}
