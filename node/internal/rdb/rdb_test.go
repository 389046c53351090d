package rdb

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func encode(t testing.TB, entries []Entry) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, e := range entries {
		if e.Type == String {
			_ = w.String(e.Key, e.Value)
		} else {
			_ = w.Collection(e.Key, e.Type, len(e.Elements), slices.Values(e.Elements))
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func decode(file []byte) (entries []Entry, err error) {
	_, err = Read(bufio.NewReader(bytes.NewReader(file)), func(e Entry) error {
		e.Value, e.Elements = append([]byte(nil), e.Value...), append([]Element(nil), e.Elements...)
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// unchecked makes a file of records, with the checksum turned off.
func unchecked(records string) []byte {
	return []byte("REDIS0009" + records + "\xff" + strings.Repeat("\x00", 8))
}

// short encodes a string of fewer than 64 bytes.
func short(text string) string { return string(rune(len(text))) + text }

func ziplist(count byte, entries string) string {
	return short(string([]byte{byte(11 + len(entries)), 0, 0, 0, 0, 0, 0, 0, count, 0}) + entries + "\xff")
}

var sample = []Entry{
	{Key: Key{Name: ""}},
	{Key: Key{Name: "s", Deadline: 1 << 42}, Value: []byte("\x00\xff")},
	{Key: Key{Name: "l", DB: 15}, Type: List, Elements: []Element{{Name: "a"}, {Name: "a"}}},
	{Key: Key{Name: "set"}, Type: Set, Elements: []Element{{Name: "1"}}},
	{Key: Key{Name: "h"}, Type: Hash, Elements: []Element{{Name: "f", Value: "v"}}},
	{Key: Key{Name: "z"}, Type: SortedSet, Elements: []Element{{Name: "m", Score: math.Inf(-1)}, {Name: "n", Score: 0.1}}},
}

func TestRoundTrip(t *testing.T) {
	entries := slices.Clone(sample)
	for _, size := range []int{63, 64, 1<<14 - 1, 1 << 14, 2*writeChunk + 1} {
		entries = append(entries, Entry{Value: bytes.Repeat([]byte("x"), size)})
	}
	if got, err := decode(encode(t, entries)); err != nil || !reflect.DeepEqual(got, entries) {
		t.Fatalf("got %.300v, %v", got, err)
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	file := encode(t, sample)
	for i := range file {
		if _, err := decode(file[:i]); !errors.Is(err, errTruncated) {
			t.Errorf("cut at %d: %v", i, err)
		}
		flipped := slices.Clone(file)
		flipped[i] ^= 4
		if _, err := decode(flipped); err == nil {
			t.Errorf("a flip at %d went unnoticed", i)
		}
	}
}

func names(items ...string) (elements []Element) {
	for _, item := range items {
		elements = append(elements, Element{Name: item})
	}
	return elements
}

// These are forms that the tests against Redis 7.0 cannot make it write.
var olderForms = map[string]Entry{
	"\x0a\x00" + ziplist(7, "\x00\x01a"+"\x03\xfd"+"\x02\xfe\xff"+"\x03\xc0\x00\x80"+"\x04\xf0\xfe\xff\xff"+
		"\xfe\x05\x00\x00\x00\x40\x01b"+"\x08\x80\x00\x00\x00\x01c"): {
		Type: List, Elements: names("a", "12", "-1", "-32768", "-2", "b", "c"),
	},
	"\x0e\x00\x02" + ziplist(1, "\x00\xd0\x00\x00\x00\x01") + ziplist(1, "\x00\xe0\x00\x00\x00\x00\x01\x00\x00\x00"): {
		Type: List, Elements: names("16777216", "4294967296"),
	},
	"\x0d\x00" + ziplist(2, "\x00\x01f\x03\x01v"):   {Type: Hash, Elements: []Element{{Name: "f", Value: "v"}}},
	"\x0c\x00" + ziplist(2, "\x00\x01m\x03\x031.5"): {Type: SortedSet, Elements: []Element{{Name: "m", Score: 1.5}}},
	"\x03\x00\x02\x01m\x012\x01n\xfe": {
		Type: SortedSet, Elements: []Element{{Name: "m", Score: 2}, {Name: "n", Score: math.Inf(1)}},
	},
	"\xfd\x02\x00\x00\x00\x00\x00\x01v":                 {Key: Key{Deadline: 2000}, Value: []byte("v")},
	"\xfc\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01v": {Key: Key{Deadline: 1}, Value: []byte("v")},
	"\x09\x00" + short("\x02\x01f\x01\x02v..\xfe\x01\x00\x00\x00g\x00\x00\xff"): {
		Type: Hash, Elements: []Element{{Name: "f", Value: "v"}, {Name: "g"}},
	},
	"\x02\x05empty\x00\x00\x00\x01v": {Value: []byte("v")},
}

func TestOlderForms(t *testing.T) {
	for records, want := range olderForms {
		if got, err := decode(unchecked(records)); err != nil || !reflect.DeepEqual(got, []Entry{want}) {
			t.Errorf("%q: got %v, %v, want %v", records, got, err, want)
		}
	}
}

func TestErrorsNameCauseAndOffsetInLittleMemory(t *testing.T) {
	const huge = "\x81\x00\x00\x01\x00\x00\x00\x00\x00"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for file, want := range map[string]string{
		"REDIS0013":                       "offset 0: RDB version 13 is not supported",
		"VALKEY081":                       "offset 0: version 81 of Valkey's format is not supported",
		"VALKEY080\xf3":                   "in the middle of a slot migration",
		"GIF89a...":                       "offset 0: not an RDB file",
		"REDIS0010\x13\x01k":              `offset 9: key "k": the file ends`,
		"REDIS0010\x63\x01k":              "unknown type 99",
		"REDIS0010\x03\x01k\x01\x01m\xfd": "not a number",
		"REDIS0010\x00\x01k" + huge:       "the file ends",
		"REDIS0010\x01\x01k" + huge:       "the file ends",
		"REDIS0010\x00\x01k\xc3\x02" + huge + "\x00a":            "damaged LZF",
		"REDIS0010\x0d\x01k" + ziplist(1, "\x00\x01f"):           "half of a pair",
		"REDIS0010\x0b\x01k\x08\x08\x00\x00\x00\x00\x00\x00\x70": "damaged intset",
	} {
		if _, err := decode([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestWriterRefusesAWrongCount(t *testing.T) {
	w := NewWriter(new(bytes.Buffer))
	if w.Collection(Key{}, Set, 2, slices.Values(names("a"))) == nil || w.Finish() == nil {
		t.Fatal("a file that nothing can read was finished")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, sample))
	f.Add(unchecked("\x12\x01k\x01\x02" + short("\x0d\x00\x00\x00\x02\x00\x81a\x02\xc1\x00\x02\xff")))
	f.Add(unchecked("\x0b\x01k" + short("\x02\x00\x00\x00\x01\x00\x00\x00\x07\x00") + "\x00\xc0\x01\xc3\x04\x04\x00a\x20\x00"))
	for records := range olderForms {
		f.Add(unchecked(records))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		entries, err := decode(file)
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Offset > int64(len(file)) {
				t.Fatalf("no offset in the file: %v", err)
			}
			return
		}
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Type == Stream }) // left to FuzzStream
		if again, err := decode(encode(t, entries)); err != nil || len(again)+len(entries) > 0 && !reflect.DeepEqual(again, entries) {
			t.Fatalf("read %v, then %v, %v", entries, again, err)
		}
	})
}
