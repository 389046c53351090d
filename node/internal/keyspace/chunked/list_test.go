package chunked

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func texts(l *List, start, end int) (texts []string) {
	for item := range l.Range(start, end) {
		texts = append(texts, string(item))
	}
	return texts
}

// model is a list beside the slice that it must equal.
type model struct {
	List
	want   []string
	random *rand.Rand
}

func (m *model) item() string {
	size := []int{0, 1, 1, 8, 8, 30, 30, 254, 255, 1500, 5000}[m.random.IntN(11)]
	return strings.Repeat(strconv.Itoa(m.random.IntN(10)), size)
}

// write makes a random change, and reports whether what it returned was right.
func (m *model) write(growth int) bool {
	end, item, i := End(m.random.IntN(2) == 0), m.item(), m.random.IntN(len(m.want)+1)
	if end == Tail { // so that the slice is changed at its head
		slices.Reverse(m.want)
		defer func() { slices.Reverse(m.want) }()
	}
	switch choice := m.random.IntN(20); {
	case choice < growth || len(m.want) == 0:
		m.Push(end, []byte(item))
		m.want = slices.Insert(m.want, 0, item)
	case choice < 16:
		item, m.want = m.want[0], m.want[1:]
		return string(m.Pop(end)) == item
	case choice == 16:
		m.Drop(end, i%8)
		m.want = m.want[i%8:]
	case choice == 17:
		before, limit := len(m.want), max(i%4, 1-i%50)
		for at := 0; at >= 0 && (limit == 0 || before-len(m.want) < limit); {
			if at = slices.Index(m.want, item); at >= 0 {
				m.want = slices.Delete(m.want, at, at+1)
			}
		}
		return m.Remove(end, []byte(item), uint64(limit)) == before-len(m.want)
	case end == Tail:
	case choice == 18 || i == len(m.want):
		m.Insert(i, []byte(item))
		m.want = slices.Insert(m.want, i, item)
	default:
		m.Set(i, []byte(item))
		m.want[i] = item
	}
	return true
}

func TestListMatchesASliceAndForksHoldStill(t *testing.T) {
	m := model{random: rand.New(rand.NewPCG(1, 2))}
	var frozen List
	var frozenWant []string
	for step := range 30000 {
		if !m.write([]int{16, 15, 6}[step/2500%3]) || m.Len() != len(m.want) {
			t.Fatalf("step %d: a wrong result, or %d items for %d", step, m.Len(), len(m.want))
		}
		if i := m.random.IntN(len(m.want) + 1); i < len(m.want) && string(m.At(i)) != m.want[i] {
			t.Fatalf("step %d: item %d differs", step, i)
		}
		if step%100 != 0 {
			continue
		}
		if !slices.Equal(texts(&m.List, 0, m.Len()), m.want) || !slices.Equal(texts(&frozen, 0, frozen.Len()), frozenWant) {
			t.Fatalf("step %d: the list or its predecessor differs", step)
		}
		var bytes int64
		for _, c := range m.chunks() {
			bytes += c.memory()
		}
		if bytes != m.Bytes() {
			t.Fatalf("step %d: it counts %d of %d bytes", step, m.Bytes(), bytes)
		}
		if frozen, frozenWant = m.List, slices.Clone(m.want); step%300 == 0 {
			m.List = frozen.Clone()
		} else {
			m.List = frozen.Fork()
		}
	}
}

func TestAShortQueueDoesNotAllocate(t *testing.T) {
	var l List
	item := []byte("a job")
	for range 10 {
		l.Push(Head, item)
	}
	if allocations := testing.AllocsPerRun(1, func() {
		for range 1000 {
			l.Push(Head, item)
			l.Pop(Tail)
		}
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
