package listpack

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
)

func pack(texts ...string) []byte {
	var run []byte
	for _, text := range texts {
		run = AppendText(run, []byte(text))
	}
	return AppendEnd(append(AppendHeader(nil, len(run), len(texts)), run...))
}

func TestEveryEncodingReadsBackFromBothEnds(t *testing.T) {
	texts := []string{"", "-0", "007", "+1", " 1", "9223372036854775808", "-9223372036854775808"}
	for bits := range 63 {
		for _, n := range []int64{1<<bits - 1, 1 << bits, -1 << bits, -1<<bits - 1} {
			texts = append(texts, strconv.FormatInt(n, 10))
		}
	}
	for _, bits := range []int{6, 7, 12, 14, 21} {
		for short := range 8 {
			texts = append(texts, strings.Repeat("t", 1<<bits-short))
		}
	}
	run, elements, sound := Open(pack(texts...))
	if !sound || elements != len(texts) {
		t.Fatalf("sound: %v, with %d of %d elements", sound, elements, len(texts))
	}
	at := 0
	for _, text := range texts {
		item, next := Next(run, at)
		if !item.Is([]byte(text)) || Skip(run, at, 1) != next || SkipBack(run, next, 1) != at {
			t.Fatalf("%.30q of %d bytes: got %.30q or %d", text, len(text), item.Text, item.Int)
		}
		at = next
	}
}

func TestDamageIsFound(t *testing.T) {
	for name, damaged := range map[string]string{
		"no bytes":          "",
		"wrong size":        "\x0a\x00\x00\x00\x01\x00\x05\x01\xff",
		"wrong count":       "\x09\x00\x00\x00\x02\x00\x05\x01\xff",
		"no end mark":       "\x09\x00\x00\x00\x01\x00\x05\x01\x00",
		"early end mark":    "\x09\x00\x00\x00\x01\x00\xff\x01\xff",
		"unknown encoding":  "\x09\x00\x00\x00\x01\x00\xf5\x01\xff",
		"wrong back length": "\x09\x00\x00\x00\x01\x00\x05\x02\xff",
		"cut length":        "\x09\x00\x00\x00\x01\x00\xf0\x01\xff",
		"text past the end": "\x0d\x00\x00\x00\x01\x00\xf0\xff\xff\xff\xff\x04\xff",
	} {
		if _, _, sound := Open([]byte(damaged)); sound {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(pack("a", "1", "-300", "70000", "5000000000", strings.Repeat("t", 130)))
	f.Fuzz(func(t *testing.T, input []byte) {
		run, elements, sound := Open(bytes.Clone(input))
		if !sound {
			return
		}
		at := 0
		for range elements {
			_, at = Next(run, at)
		}
		if at != len(run) || SkipBack(run, at, elements) != 0 {
			t.Fatal("the elements do not fill the run")
		}
	})
}
