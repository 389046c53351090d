package history

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/url"
	"reflect"
	"testing"
	"testing/synctest"
	"time"
)

func FuzzCursor(f *testing.F) {
	n := newTestNode(1, 1<<20)
	n.deliver(1, kept("a"), kept("b"))
	n.deliver(2, kept("c"))
	sample, _ := base64.RawURLEncoding.DecodeString(n.expect(f, "0", "a", "b", "c"))
	f.Add(sample[:len(sample)-crc32.Size])
	f.Add([]byte("$"))
	f.Add([]byte{cursorFormat, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, data []byte) {
		// With a checksum, the input reaches the rest of the parser.
		sealed := binary.LittleEndian.AppendUint32(data[:len(data):len(data)], crc32.ChecksumIEEE(data))
		for _, text := range []string{string(data), base64.RawURLEncoding.EncodeToString(sealed)} {
			c, err := ParseCursor(text)
			if err != nil {
				continue
			}
			if again, err := ParseCursor(c.String()); err != nil || !reflect.DeepEqual(c, again) {
				t.Fatalf("%+v came back as %+v, error %v", c, again, err)
			}
			page := n.read(t, text, Select([]string{"k"}, nil), 1)
			for _, step := range page.Steps() {
				n.read(t, step.String(), Select([]string{"k"}, nil), 1)
			}
			n.read(t, page.Next.String(), Select([]string{"k"}, nil), 1)
		}
	})
}

func TestADamagedCursorIsRefused(t *testing.T) {
	n := newTestNode(1, 1<<20)
	n.deliver(1, kept("a"))
	cursor := n.expect(t, "0", "a")
	for i := range cursor {
		for _, damaged := range []string{cursor[:i], cursor[:i] + string(cursor[i]^1) + cursor[i+1:]} {
			if _, err := ParseCursor(damaged); err == nil {
				t.Errorf("%q passed for %q", damaged, cursor)
			}
		}
	}
}

func TestCursorsStayShortAsBootsAgeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 1<<20)
		first := n.expect(t, "$")
		cursor := first
		// A boot a minute, and every other one crashes.
		for boot := uint64(2); boot < 2*maxClosedOrigins; boot++ {
			n.link(boot, 0)
			n.deliver(boot, kept("m"))
			cursor = n.expect(t, cursor, "m")
			if boot%2 == 0 {
				n.end(boot, (*Store).Left)
			} else {
				n.end(boot, (*Store).Lost)
				cursor = n.expect(t, cursor, "GAP")
			}
			time.Sleep(time.Minute)
			n.locked(n.expire)
			if len(cursor) > 250 || url.QueryEscape(cursor) != cursor {
				t.Fatalf("after %d boots the cursor is %q", boot, cursor)
			}
		}
		time.Sleep(15 * time.Minute)
		if cursor = n.expect(t, cursor); len(cursor) != len(first) {
			t.Errorf("with every boot long gone the cursor is %q", cursor)
		}
		if len(n.origins) > maxClosedOrigins+10 {
			t.Errorf("%d boots are remembered", len(n.origins))
		}
		n.expect(t, n.expect(t, cursor))
		n.expect(t, first, "GAP")
	})
}

func TestABootThatOnlyTheCursorKnowsIsAGapInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gone, survivor := newTestNode(1, 1<<20), newTestNode(2, 1<<20)
		gone.deliver(1, kept("read"))
		cursor := gone.expect(t, "0", "read")
		gone.deliver(1, kept("lost"))
		cursor = survivor.expect(t, cursor) // it may only be lagging
		time.Sleep(7 * time.Minute)
		survivor.expect(t, survivor.expect(t, cursor, "GAP"))
	})
}

func TestALongAbsenceRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, unaware := newTestNode(1, 1<<20), newTestNode(3, 1<<20)
		n.options.MaxAge, unaware.options.MaxAge = time.Hour, time.Hour
		n.link(2, 0)
		n.deliver(2, kept("old"))
		cursor := n.expect(t, "0", "old")
		n.end(2, (*Store).Lost)
		cursor = n.expect(t, cursor, "GAP")
		time.Sleep(30 * time.Minute)
		cursor = unaware.expect(t, n.expect(t, cursor))
		n.link(2, 0)
		n.deliver(2, kept("new"))
		n.expect(t, cursor, "new")
	})
}

func TestAGapCoversOnlyWhatItsNodeHad(t *testing.T) {
	// Time stands still here, so only positions can tell before from after.
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 16<<10)
		publish := func(messages int) {
			for range messages {
				n.deliver(1, kept("m"))
			}
		}
		start := n.expect(t, "$")
		publish(1000)
		afterGap := n.expect(t, start, "GAP")

		publish(10)
		if page := n.read(t, afterGap, Select([]string{"k"}, nil), 1); len(page.Messages) != 1 {
			t.Errorf("going on while the buffer rolls gave %+v", page)
		}
		publish(1000)
		n.expect(t, afterGap, "GAP")
	})
}

func TestACursorFromALoneNodeSkipsNoBootThatEndedLongAgo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newTestNode(1, 1<<20)
		n.options.MaxAge = time.Hour
		n.link(2, 0)
		n.deliver(2, kept("old"))
		n.end(2, (*Store).Left)
		time.Sleep(30 * time.Minute)

		lone := newTestNode(3, 1<<20)
		cursor := lone.expect(t, lone.expect(t, "0"))
		n.expect(t, n.expect(t, cursor, "old"))
		n.expect(t, lone.expect(t, "$"))
	})
}
