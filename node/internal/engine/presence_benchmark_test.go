package engine_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/enginetest"
	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

// sink is a connection that counts its writes and drops them.
type sink struct {
	client
	writes int
}

func (s *sink) Enqueue(b *socket.Buffer) { s.writes++; b.Reset() }

// BenchmarkPresenceStorm has 5,000 users join a room of 10,000, each in a hold of its own.
func BenchmarkPresenceStorm(b *testing.B) {
	const before, storm = 10000, 5000
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // for the pools
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	for range b.N {
		b.StopTimer()
		e, sinks := enginetest.Start(b, b.TempDir(), enginetest.Settings(), command.NewTable(nil)), make([]sink, before+storm)
		e.Do(func(s *engine.State) {
			for i := range sinks {
				sinks[i].Client, _ = s.Open(&sinks[i], nil)
			}
		})
		join := func(from, to int) {
			for i := from; i < to; i++ {
				e.Do(func(s *engine.State) {
					s.JoinPresence(sinks[i].Client, jsonpush.WebSocket, "room.7", fmt.Sprint("user", i), []byte(`{"name":"one Lovelace"}`))
				})
			}
			e.Wait()
		}
		empty := heap()
		join(0, before)
		b.ReportMetric((heap()-empty)/before, "B/membership")
		writes := sinks[0].writes
		b.StartTimer()
		join(before, before+storm)
		b.ReportMetric(float64(sinks[0].writes-writes), "writes/watcher")
	}
}
