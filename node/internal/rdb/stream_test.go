package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// The parts of a stream that Redis 7.2 wrote. It had 1-1, 2-1 and 3-1, of which the first
// was deleted and the second delivered.
const (
	sampleNodes = "\x01\x10\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x01\x40\x47" +
		"\x47\x00\x00\x00\x18\x00\x02\x01\x01\x01\x01\x01\x84kind\x05\x00\x01\x03\x01\x00\x01\x00\x01\x81a\x02\x04\x01\x00\x01\x01\x01" +
		"\x00\x01\x02\x01\x84kind\x05\x81b\x02\x85extra\x06\x01\x01\x08\x01\x02\x01\x02\x01\x00\x01\x81c\x02\x04\x01\xff"
	sampleEnds     = "\x02\x03\x01"
	sampleCounters = "\x02\x01\x01\x01\x03"
	sampleGroup    = "\x07workers\x02\x01"
	sampleRead     = "\x02"
	sampleID       = "\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01"
	sampleTime     = "\xf4\xff\x31\xb3\xa2\x01\x00\x00"
	sampleMillis   = int64(0x01a2b331fff4)
	samplePending  = sampleID + sampleTime + "\x01"
	sampleConsumer = "\x02w1" + sampleTime

	sampleHead = sampleNodes + sampleEnds + sampleCounters
	// sampleStart is a key in Redis 7.0's layout, up to its group's pending entries.
	sampleStart = "\x13\x01k" + sampleHead + "\x01" + sampleGroup + sampleRead
	sampleTail  = "\x01" + samplePending + "\x01" + sampleConsumer + "\x01" + sampleID
)

// streamLayouts maps the sample in each layout to what depends on the layout.
var streamLayouts = map[string]struct {
	counters     string
	read, active int64
}{
	"\x0f\x01k" + sampleNodes + sampleEnds + "\x01" + sampleGroup + sampleTail: {"added 2, deleted {0 0}", 1, sampleMillis},
	sampleStart + sampleTail: {"added 3, deleted {1 1}", 2, sampleMillis},
	"\x15" + sampleStart[1:] + "\x01" + samplePending + "\x01" + sampleConsumer + "\x07\x00\x00\x00\x00\x00\x00\x00\x01" + sampleID: {
		"added 3, deleted {1 1}", 2, 7,
	},
}

// describeStream prints all that Redis 7.0's layout holds.
func describeStream(s *stream.Stream) string {
	var text strings.Builder
	for entry := range s.Range(stream.Everything, false) {
		fmt.Fprint(&text, entry.ID)
		for item := range entry.Items() {
			if item.Text == nil {
				item.Text = fmt.Append(nil, item.Int)
			}
			fmt.Fprintf(&text, " %s", item.Text)
		}
		text.WriteString("; ")
	}
	fmt.Fprintf(&text, "last %v, added %d, deleted %v", s.LastID, s.Added, s.MaxDeletedID)
	for g := range s.Groups() {
		fmt.Fprintf(&text, "; %s at %v, read %d", g.Name, g.LastID, g.Read)
		for c := range g.Consumers() {
			fmt.Fprintf(&text, "; %s seen %d", c.Name, c.Seen)
			for p := range g.Pending(stream.Everything, c) {
				fmt.Fprint(&text, " ", p)
			}
		}
	}
	return text.String()
}

func TestEveryStreamLayoutLoads(t *testing.T) {
	for records, want := range streamLayouts {
		entries, err := decode(unchecked(records))
		if err != nil {
			t.Fatalf("layout %d: %v", records[0], err)
		}
		s := entries[0].Stream
		whole := fmt.Sprintf("{2 1} kind b extra 1; {3 1} kind c; last {3 1}, %s; workers at {2 1}, read %d; w1 seen %[3]d {{2 1} w1 %[3]d 1}",
			want.counters, want.read, sampleMillis)
		if got := describeStream(s); got != whole {
			t.Errorf("layout %d:\ngot  %s\nwant %s", records[0], got, whole)
		}
		if got := s.Group([]byte("workers")).Consumer([]byte("w1")).Active; got != want.active {
			t.Errorf("layout %d: active at %d, want %d", records[0], got, want.active)
		}
	}
}

func encodeStream(t *testing.T, s *stream.Stream) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	if err := errors.Join(w.Stream(Key{Name: "k"}, s), w.Finish()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAStreamIsWrittenWithTheBytesOfRedis(t *testing.T) {
	entries, err := decode(unchecked(sampleStart + sampleTail))
	if err != nil {
		t.Fatal(err)
	}
	if file := encodeStream(t, entries[0].Stream); !bytes.Contains(file, []byte(sampleStart+sampleTail)) {
		t.Errorf("got %q", file)
	}
}

func TestInconsistentStreamsAreRefused(t *testing.T) {
	const key, idle = "\x13\x01k", sampleConsumer + "\x00"
	for records, want := range map[string]string{
		key + "\x01\x02id\x00":                                                           "wrong size",
		key + "\x02" + sampleNodes[1:] + sampleNodes[1:]:                                 "out of order",
		key + sampleNodes + "\x03\x03\x01":                                               "length is not that of its entries",
		key + sampleNodes + "\x02\x03\x00":                                               "past its last ID",
		key + sampleHead + "\x02" + strings.Repeat(sampleGroup+sampleRead+"\x00\x00", 2): "group appears twice",
		sampleStart + "\x02" + samplePending + samplePending:                             "pending entry appears twice",
		sampleStart + "\x00\x02" + idle + idle:                                           "consumer appears twice",
		sampleStart + "\x00\x01" + sampleConsumer + "\x01" + sampleID:                    "not pending",
		sampleStart + "\x01" + samplePending + "\x01" + idle:                             "has no consumer",
	} {
		if _, err := decode(unchecked(records)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// checkStreamRecord checks that a record is refused, or else is written and read back as it was.
func checkStreamRecord(t *testing.T, record []byte) {
	entries, err := decode(unchecked(string(record)))
	if err != nil || len(entries) == 0 || entries[0].Type != Stream {
		return
	}
	again, err := decode(encodeStream(t, entries[0].Stream))
	if err != nil || describeStream(again[0].Stream) != describeStream(entries[0].Stream) {
		t.Fatalf("%q was read, but not after it was written: %v", record, err)
	}
}

func TestEveryDamagedByteOfAStreamIsSurvived(t *testing.T) {
	record := []byte(sampleStart + sampleTail)
	for at, sound := range record {
		for _, record[at] = range []byte{0, 1, 0x7f, 0x80, 0x81, 0xc3, 0xf0, 0xf4, 0xff, sound + 1, sound - 1, sound} {
			checkStreamRecord(t, record)
		}
	}
}

func FuzzStream(f *testing.F) {
	for records := range streamLayouts {
		f.Add([]byte(records))
	}
	f.Fuzz(checkStreamRecord)
}
