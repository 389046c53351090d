package streams_test

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// BenchmarkAddPastWaitingConsumers shows what each consumer that goes on waiting adds to an XADD.
func BenchmarkAddPastWaitingConsumers(b *testing.B) {
	const pipeline = 20
	for _, waiting := range []int{0, 1000} {
		b.Run(strconv.Itoa(waiting), func(b *testing.B) {
			node := nodetest.Start(b)
			c := node.Dial()
			c.Do("XGROUP", "CREATE", "s", "g", "1000000000000000", "MKSTREAM")
			for i := range waiting {
				node.Dial().Send("XREADGROUP", "GROUP", "g", fmt.Sprint("worker", i), "BLOCK", "0", "STREAMS", "s", ">")
			}
			redistest.Eventually(b, "all to wait", func() bool {
				return c.Do("INFO", "clients").InfoField("blocked_clients") == strconv.Itoa(waiting)
			})
			adds := bytes.Repeat(redistest.Encode("XADD", "s", "MAXLEN", "~", "1000", "*", "f", "v"), pipeline)
			for b.Loop() {
				c.SendRaw(adds)
				for range pipeline {
					c.Next()
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pipeline), "ns/XADD")
		})
	}
}
