package slots

import (
	"sync"
	"sync/atomic"
	"testing"
)

type conn struct {
	slot   *Slot
	closes atomic.Int32
}

func (c *conn) Close() error {
	c.closes.Add(1)
	return nil
}

func newPool(files, clients int) *Pool {
	p := NewPool(files)
	p.SetMaxClients(clients)
	return p
}

// fill takes slots until the pool refuses.
func fill(p *Pool) (conns []*conn) {
	for {
		c := new(conn)
		if c.slot = p.Take(c); c.slot == nil {
			return conns
		}
		conns = append(conns, c)
	}
}

func TestFullPoolHasRoomBeyondClientsAndLeavesFiles(t *testing.T) {
	for _, files := range []int{16, 128, 256, 1024, 65536} {
		clients := ClientCapacity(files)
		if taken := len(fill(newPool(files, clients))); taken <= clients || taken >= files {
			t.Errorf("%d files and %d clients: %d slots", files, clients, taken)
		}
	}
}

func TestLimitRisesAndNeverFalls(t *testing.T) {
	p := newPool(65536, 100)
	fill(p)[0].slot.Release()
	if p.SetMaxClients(1); len(fill(p)) != 1 {
		t.Error("lowering maxclients took the free slot away")
	}
	if p.SetMaxClients(110); len(fill(p)) != 10 {
		t.Error("raising maxclients by 10 did not add 10 slots")
	}
}

func TestLongestIdleConnectionMakesRoomFirst(t *testing.T) {
	p := newPool(256, 10)
	conns := fill(p)
	for _, c := range conns[:4] {
		c.slot.SetIdle(true)
	}
	conns[0].slot.SetIdle(true)
	conns[2].slot.SetIdle(false)
	for _, i := range []int{1, 3, 0} {
		if p.Take(new(conn)) == nil || conns[i].closes.Load() != 1 {
			t.Fatalf("connection %d did not make room", i)
		}
	}
	if p.Take(new(conn)) != nil || conns[2].closes.Load() != 0 {
		t.Error("a busy connection made room")
	}
}

func TestSlotIsGivenBackOnce(t *testing.T) {
	p := newPool(256, 10)
	conns := fill(p)
	displaced, released := conns[0], conns[1]
	displaced.slot.SetIdle(true)
	p.Take(new(conn))
	displaced.slot.SetIdle(true)
	displaced.slot.Release()
	released.slot.SetIdle(true)
	released.slot.Release()
	released.slot.Release()
	if free := len(fill(p)); free != 1 || displaced.closes.Load() != 1 || released.closes.Load() != 0 {
		t.Errorf("%d slots were free, and the two were closed %d and %d times", free, displaced.closes.Load(), released.closes.Load())
	}
}

func TestNoSlotIsLostUnderContention(t *testing.T) {
	p, want := newPool(16, 2), len(fill(newPool(16, 2)))
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() {
			for i := range 2000 {
				if slot := p.Take(new(conn)); slot != nil {
					slot.SetIdle(true)
					slot.SetIdle(i%2 == 0)
					slot.Release()
				}
			}
		})
	}
	users.Wait()
	if got := len(fill(p)); got != want {
		t.Errorf("%d slots are left of %d", got, want)
	}
}

func TestAKeptSlotCountsUntilItLeavesAndADisplacedOneNotAtAll(t *testing.T) {
	p := newPool(256, 10)
	conns := fill(p)
	displaced, kept := conns[0], conns[1]
	displaced.slot.SetIdle(true)
	kept.slot.SetIdle(true)
	if kept.slot.Keep() != p {
		t.Fatal("an idle slot could not be kept")
	}
	if taken := len(fill(p)); taken != 1 || kept.closes.Load() != 0 {
		t.Errorf("%d newcomers found room, and the kept connection was closed %d times", taken, kept.closes.Load())
	}
	if displaced.slot.Keep() != nil {
		t.Error("a slot that had gone to another was kept")
	}
	if p.Leave(); len(fill(p)) != 1 {
		t.Error("leaving did not free one place")
	}
}
