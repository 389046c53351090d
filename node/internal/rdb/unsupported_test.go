package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func millisField(at int64) string { return string(binary.LittleEndian.AppendUint64(nil, uint64(at))) }

// shortListpack packs strings of a few bytes.
func shortListpack(items ...string) string {
	var entries string
	for _, item := range items {
		entries += string([]byte{0x80 | byte(len(item))}) + item + string([]byte{byte(len(item) + 1)})
	}
	return short(string([]byte{byte(7 + len(entries)), 0, 0, 0, byte(len(items)), 0}) + entries + "\xff")
}

// The id of the type ReJSON-RL, and a field of each kind.
const moduleFields = "\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03" + "\x02\x02\x01\x05\x031234\x0412345678\x05\x02{}\x00"

// In each hash, "past" expired at 50, "soon" expires at 60, and "kept" never does.
var unsupportedForms = []struct{ header, records, message string }{
	{"REDIS0012", "\x18\x01k" + millisField(50) + "\x03\x01\x04past\x01a\x0b\x04soon\x01b\x00\x04kept\x01c", `key "k": deadlines on hash fields are not supported (field "past")`},
	{"REDIS0012", "\x16\x01k\x03\x32\x04past\x01a\x3c\x04soon\x01b\x00\x04kept\x01c", "deadlines on hash fields"},
	{"REDIS0012", "\x19\x01k" + millisField(50) + shortListpack("past", "a", "50", "soon", "b", "60", "kept", "c", "0"), "deadlines on hash fields"},
	{"REDIS0012", "\x17\x01k" + shortListpack("past", "a", "50", "soon", "b", "60", "kept", "c", "0"), "deadlines on hash fields"},
	{"VALKEY080", "\x16\x01k\x03\x04past\x01a" + millisField(50) + "\x04soon\x01b" + millisField(60) + "\x04kept\x01c" + millisField(-1), "deadlines on hash fields"},
	{"REDIS0011", "\xfc" + millisField(99) + "\x07\x01k" + moduleFields, `key "k": modules are not supported (a value of type ReJSON-RL)`},
	{"REDIS0011", "\xf7" + moduleFields, "offset 9: modules are not supported (the state of type ReJSON-RL)"},
	{"REDIS0010", "\xf5" + short("#!lua name=lib\nreturn"), `offset 9: functions are not supported (library "#!lua name=lib")`},
}

func TestUnsupportedContentStopsOrIsSkipped(t *testing.T) {
	for _, form := range unsupportedForms {
		file := form.header + form.records + "\x00\x04next\x01v\xff" + millisField(0)
		_, err := decode([]byte(file))
		content, ok := errors.AsType[*Unsupported](err)
		if !ok || !strings.Contains(err.Error(), form.message) {
			t.Fatalf("%q: got %v, want %s", file, err, form.message)
		}
		want := []Entry{{Key: Key{Name: "next"}, Value: []byte("v")}}
		if content.Feature == FieldDeadlines {
			fields := []Element{{Name: "soon", Value: "b"}, {Name: "kept", Value: "c"}}
			want = slices.Insert(want, 0, Entry{Key: Key{Name: "k"}, Type: Hash, Elements: fields})
		}
		var got []Entry
		var noted []Unsupported
		_, err = ReadSkipping(bufio.NewReader(strings.NewReader(file)), func(e Entry) error {
			e.Value, e.Elements = slices.Clone(e.Value), append([]Element(nil), e.Elements...)
			got = append(got, e)
			return nil
		}, &Skip{Now: 60, Note: func(u *Unsupported) { noted = append(noted, *u) }})
		if err != nil || !reflect.DeepEqual(got, want) || !slices.Equal(noted, []Unsupported{*content}) {
			t.Errorf("%q: got %v, noted %v, %v", file, got, noted, err)
		}
	}
}

func TestNewerFormsThatNeedNoSkipping(t *testing.T) {
	hash := Entry{Type: Hash, Elements: []Element{{Name: "f", Value: "v"}}}
	for file, want := range map[string]Entry{
		"REDIS0011\x14\x00" + shortListpack("a", "b"):                       {Type: Set, Elements: names("a", "b")},
		"REDIS0012\xf4\x7f\xff\x01\x00\x00\x00\x01v":                        {Value: []byte("v")},
		"REDIS0012\x19\x00" + millisField(0) + shortListpack("f", "v", "0"): hash,
		"VALKEY080\x16\x00\x01\x01f\x01v" + millisField(-1):                 hash,
	} {
		if got, err := decode([]byte(file + "\xff" + millisField(0))); err != nil || !reflect.DeepEqual(got, []Entry{want}) {
			t.Errorf("%q: got %v, %v, want %v", file, got, err, want)
		}
	}
}
