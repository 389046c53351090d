package consensus_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkCommit runs three voters in one process. An entry of 64 writes stands for a pipeline.
func BenchmarkCommit(b *testing.B) {
	for _, shape := range []struct{ writers, size int }{{1, 180}, {48, 180}, {6, 64 * 180}, {1, 256 << 20}} {
		b.Run(fmt.Sprintf("writers=%d/bytes=%d", shape.writers, shape.size), func(b *testing.B) {
			l := newLoopback(b, "abc")
			l.start("abc", 0)
			l.agree("abc")
			_, leader := l.leader()
			var taken atomic.Int64
			var writers sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range shape.writers {
				writers.Go(func() {
					for done := make(chan bool, 1); taken.Add(1) <= int64(b.N); {
						if !leader.write(make([]byte, shape.size), done) {
							b.Error("the leader changed")
							return
						}
					}
				})
			}
			writers.Wait()
			b.StopTimer()
		})
	}
}

// BenchmarkReplaceVoter wipes a voter that holds 150 MB, while pipelines write as fast as they can.
func BenchmarkReplaceVoter(b *testing.B) {
	l := newLoopback(b, "abc")
	l.ballast = 150 << 20
	l.start("abc", 0)
	l.agree("abc")
	name, leader := l.leader()
	var writers sync.WaitGroup
	var stop atomic.Bool
	defer stop.Store(true)
	waits := make([]time.Duration, 6)
	for i := range waits {
		writers.Go(func() {
			for done := make(chan bool, 1); !stop.Load(); {
				began := time.Now()
				if !leader.write(make([]byte, 64*180), done) {
					b.Error("the leader changed")
					return
				}
				waits[i] = max(waits[i], time.Since(began))
			}
		})
	}
	l.await("a snapshot", func() bool { return leader.Status().Snapshot > 1 })
	wiped := strings.Replace("abc", name, "", 1)[:1]
	var most int64
	for b.Loop() {
		l.stop(wiped)
		must(b, os.RemoveAll(filepath.Join(l.dir, wiped)))
		l.start(wiped, 0)
		l.await("the new voter", func() bool {
			most = max(most, leader.Status().LogBytes)
			return l.votes(leader, "abc")
		})
	}
	stop.Store(true)
	writers.Wait()
	b.ReportMetric(slices.Max(waits).Seconds()*1000, "longest-wait-ms")
	b.ReportMetric(float64(most>>20), "most-log-MiB")
	b.ReportMetric(float64(leader.state().Sum>>20), "written-MiB")
}
