package streams_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// These tests cover what the comparison with Redis 7.0 cannot: the clock, memory, and the changes of 7.2.

func TestGeneratedIDsFollowTheClockAndNeverGoBack(t *testing.T) {
	s := newScene(t)
	before := time.Now().UnixMilli()
	id := s.Do("XADD", "s", "*", "f", "v").Text
	if millis, _ := strconv.ParseInt(strings.TrimSuffix(id, "-0"), 10, 64); millis < before || millis > time.Now().UnixMilli() {
		t.Errorf("got %s at %d", id, before)
	}
	s.run("XADD s 99999999999999-18446744073709551614 f v")
	s.check("XADD s * f v", `"99999999999999-18446744073709551615"`)
	s.check("XADD s * f v", `"100000000000000-0"`)
}

func TestAConsumerIsAddedAlthoughItGetsNothing(t *testing.T) {
	s := newScene(t, "notify-keyspace-events", "Et")
	listener := s.node.Dial()
	listener.Do("SUBSCRIBE", "__keyevent@0__:xgroup-createconsumer")
	s.run("XREADGROUP GROUP g a STREAMS s >; XCLAIM s g b 0 1; XAUTOCLAIM s g c 0 -")
	inactive := func(i int) string { return s.Do("XINFO", "CONSUMERS", "s", "g").Items[i].Field("inactive").Text }
	for i := range 3 {
		if listener.Expect(`*["message" "__keyevent@0__:xgroup-createconsumer" "s"]`); inactive(i) != "-1" {
			t.Errorf("consumer %d: inactive for %s", i, inactive(i))
		}
	}
	s.run("XADD s 2 f new; XREADGROUP GROUP g a STREAMS s >; XCLAIM s g b 0 2; XAUTOCLAIM s g c 0 -")
	for i := range 3 {
		if inactive(i) == "-1" {
			t.Errorf("consumer %d was never active", i)
		}
	}
}

func TestTheLastIDStaysAboveDeletedEntries(t *testing.T) {
	s := newScene(t)
	s.run("XADD s 5 f new; XDEL s 5")
	s.check("XSETID s 4", "-ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	s.check("XSETID s 5", "+OK")
}

func TestEntriesAndPendingEntriesCountTowardsMaxmemory(t *testing.T) {
	s := newScene(t, "maxmemory", "100kb")
	added := 0
	for ; !s.Do("XADD", "s", "*", "f", strings.Repeat("v", 90)).IsError("OOM"); added++ {
		if added > 1100 {
			t.Fatal("100 kB took over 1100 entries of 90 bytes")
		}
	}
	s.run("XTRIM s MAXLEN 600; XADD s * f v; XREADGROUP GROUP g c STREAMS s >")
	if reply := s.Do("XADD", "s", "*", "f", "v"); !reply.IsError("OOM") {
		t.Errorf("with 600 pending entries: got %s", reply)
	}
	s.run("XGROUP DELCONSUMER s g c; XADD s * f v")
}
