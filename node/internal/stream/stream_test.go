package stream

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream/listpack"
)

func fields(texts ...string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

func ids(s *Stream, span Span, reverse bool) (all []ID) {
	for e := range s.Range(span, reverse) {
		all = append(all, e.ID)
	}
	return all
}

// describe prints a stream's whole state.
func describe(s *Stream) string {
	var text strings.Builder
	fmt.Fprintln(&text, s.Len(), s.LastID, s.MaxDeletedID, s.Added)
	for base, pack := range s.Nodes() {
		fmt.Fprintf(&text, "%v %s\n", base, pack)
	}
	for g := range s.Groups() {
		fmt.Fprintln(&text, g.Name, g.LastID, slices.Collect(g.Pending(Everything, nil)))
		for c := range g.Consumers() {
			fmt.Fprintln(&text, c.Name, c.Seen, slices.Collect(g.Pending(Everything, c)))
		}
	}
	return text.String()
}

// change makes one write, which follows from the seed and the stream.
func change(s *Stream, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	name := func() []byte { return []byte{'a' + byte(random.IntN(3))} }
	recent := ID{Millis: s.LastID.Millis - min(random.Uint64N(400), s.LastID.Millis)}
	switch g, pick := s.EditGroup(name()), random.IntN(1000); {
	case pick < 400:
		s.Add(ID{Millis: s.LastID.Millis + 1}, [][]byte{name(), bytes.Repeat(name(), random.IntN(60))})
	case pick < 500:
		s.Delete(recent)
	case pick < 505:
		s.Trim(Trim{MaxLen: 200 + random.Int64N(300), WholeBlocks: pick%2 == 0})
	case g == nil:
		s.AddGroup(name(), recent, Unknown)
	case pick < 506:
		s.RemoveGroup(name())
	case pick < 510:
		s.RemoveConsumer(g, name())
	case pick < 600:
		s.Acknowledge(g, recent)
	default:
		c, _ := s.EditConsumer(g, name())
		g.LastID, c.Seen = recent, int64(seed)
		s.Assign(g, c, recent, int64(seed), 1)
	}
}

func TestAStreamAndItsCloneNeverSeeEachOthersWrites(t *testing.T) {
	s, neverCloned, seed := New(), New(), uint64(0)
	for round := range 40 {
		kept := s.Clone()
		if round%2 == 0 {
			kept, s = s, kept
		}
		before, meanwhile := describe(kept), make(chan string)
		go func() { meanwhile <- describe(kept) }()
		for range 300 {
			seed++
			change(s, seed)
			change(neverCloned, seed)
		}
		if <-meanwhile != before || describe(kept) != before {
			t.Fatalf("round %d: the stream that was left alone has changed", round)
		}
		for other := range uint64(100) {
			change(kept, other)
		}
		if describe(s) != describe(neverCloned) {
			t.Fatalf("round %d: cloning changed the outcome", round)
		}
	}
	for _, name := range fields("a", "b", "c") {
		s.RemoveGroup(name)
	}
	if s.Trim(Trim{}); s.Memory() != New().Memory() {
		t.Errorf("an emptied stream counts %d bytes, and a new one %d", s.Memory(), New().Memory())
	}
}

// filled returns a stream whose entries are all pending for one consumer, if it has a group.
func filled(entries uint64, grouped bool) *Stream {
	s, entry := New(), fields("sensor", "1234", "state", "running")
	for i := range entries {
		s.Add(ID{Millis: 1 + i}, entry)
	}
	if grouped {
		g := s.AddGroup([]byte("g"), s.LastID, s.Added)
		c, _ := s.EditConsumer(g, []byte("c"))
		for i := range entries {
			s.Assign(g, c, ID{Millis: 1 + i}, 0, 1)
		}
	}
	return s
}

func memoryStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func TestWritesAfterACloneCopyLittle(t *testing.T) {
	s := filled(200_000, true)
	before := memoryStats()
	clone := s.Clone()
	clone.Add(s.LastID.Next(), fields("a", "b"))
	clone.Delete(ID{Millis: 100_000})
	clone.Trim(Trim{MaxLen: 199_990})
	clone.Acknowledge(clone.EditGroup([]byte("g")), ID{Millis: 50_000})
	if copied := memoryStats().TotalAlloc - before.TotalAlloc; copied > 100<<10 {
		t.Errorf("copied %d bytes of %d", copied, s.Memory())
	}
}

func TestMemoryIsCloseToTheHeap(t *testing.T) {
	for _, shape := range []struct {
		streams int
		entries uint64
		grouped bool
	}{{1, 200_000, false}, {1, 50_000, true}, {5000, 1, false}, {5000, 1, true}} {
		streams, counted := make([]*Stream, shape.streams), int64(0)
		before := memoryStats()
		for i := range streams {
			streams[i] = filled(shape.entries, shape.grouped)
			counted += streams[i].Memory()
		}
		if ratio := float64(counted) / float64(memoryStats().HeapAlloc-before.HeapAlloc); ratio < 0.8 || ratio > 1.25 {
			t.Errorf("%+v: counted %.2f times the heap's growth", shape, ratio)
		}
		runtime.KeepAlive(streams)
	}
}

// FuzzAddNode takes a node's elements as words, so that most inputs get past the listpack's own checks.
func FuzzAddNode(f *testing.F) {
	f.Add("2 1 1 kind 0 3 0 0 a 4 0 1 0 2 kind b extra 1 8 2 2 0 c 4", uint64(1))
	f.Add("0 1 1 kind 0 3 0 0 a 4", uint64(7))
	f.Add("2 0 0 0 2 0 0 3 2 1 -1 3", uint64(math.MaxUint64-1))
	f.Fuzz(func(t *testing.T, words string, base uint64) {
		var run []byte
		elements := fields(strings.Fields(words)...)
		for _, element := range elements {
			run = listpack.AppendText(run, element)
		}
		s := New()
		if s.AddNode(ID{base, 1}, listpack.AppendEnd(append(listpack.AppendHeader(nil, len(run), len(elements)), run...))) != nil {
			return
		}
		last, _ := s.Last()
		if s.LastID = last.ID; last.ID != MaxID {
			s.Add(last.ID.Next(), fields("kind", "new"))
		}
		for s.Len() > 0 {
			all, reversed := ids(s, Everything, false), ids(s, Everything, true)
			if slices.Reverse(reversed); !slices.Equal(all, reversed) || len(all) != s.Len() || s.Count(Everything, false, math.MaxInt) != s.Len() {
				t.Fatalf("%d entries: %v forwards, and %v backwards", s.Len(), all, reversed)
			}
			loaded := New()
			for base, pack := range s.Nodes() {
				if err := loaded.AddNode(base, pack); err != nil {
					t.Fatalf("the stream's own node: %v", err)
				}
			}
			if e, _ := s.Find(all[len(all)/2]); len(slices.Collect(e.Items())) != 2*e.Fields || !s.Delete(e.ID) {
				t.Fatalf("cannot read and delete %v", all[len(all)/2])
			}
			s.Trim(Trim{MaxLen: int64(s.Len() / 2)})
		}
	})
}

func TestLookupsAllocateNothing(t *testing.T) {
	s := New()
	for range 1000 {
		s.Add(s.LastID.Next(), fields("f", "v"))
	}
	g := s.AddGroup([]byte("g"), ID{}, 0)
	c, _ := s.EditConsumer(g, []byte("c"))
	s.Assign(g, c, s.LastID, 0, 1)
	allocations := testing.AllocsPerRun(10, func() {
		_, found := s.Find(s.LastID)
		_, pending := g.FirstPending(Everything, c)
		if !found || !pending || s.Count(Everything, false, 2000) != 1000 || s.Count(Everything, true, 2000) != 1000 {
			t.Fatal("an entry is missing")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkAdd(b *testing.B) {
	s, entry := New(), fields("sensor", "1234", "state", "running")
	b.ReportAllocs()
	for b.Loop() {
		s.Add(s.LastID.Next(), entry)
		s.Trim(Trim{MaxLen: 100_000, WholeBlocks: true})
	}
}
