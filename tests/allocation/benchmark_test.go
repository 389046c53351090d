package allocation

import (
	"fmt"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// runPublishBenchmark counts one message as an operation, from a publisher's socket to its subscribers' on another node.
func runPublishBenchmark(b *testing.B, publishBatch func()) {
	b.Helper()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i%loadBatch == 0 {
			publishBatch()
		}
	}
}

func BenchmarkPublishAcrossNodes(b *testing.B) {
	for _, width := range []int{1, 100} {
		b.Run(fmt.Sprint("subscribers=", width), func(b *testing.B) {
			nodes := nodetest.Cluster(b, 2)
			subscribers := make([]*redistest.Client, width)
			for i := range subscribers {
				subscribers[i] = nodetest.Subscriber(b, nodes[1], "SUBSCRIBE "+loadChannel)
			}
			runPublishBenchmark(b, publishLoad(b, nodes[0], subscribers...))
		})
	}
}

func BenchmarkPublishAsRestrictedUser(b *testing.B) {
	nodes := nodetest.Cluster(b, 2, "user", "default on nopass +@all &orders.* &prices.* &"+loadChannel[:3]+"*")
	runPublishBenchmark(b, publishLoad(b, nodes[0], nodetest.Subscriber(b, nodes[1], "SUBSCRIBE "+loadChannel)))
}

func BenchmarkPublishAmongPatterns(b *testing.B) {
	for _, patterns := range []int{100, 100_000} {
		b.Run(fmt.Sprint("patterns=", patterns), func(b *testing.B) {
			nodes := nodetest.Cluster(b, 2)
			runPublishBenchmark(b, publishLoad(b, nodes[0], nodetest.UserPatternSubscriber(b, nodes[1], patterns)))
		})
	}
}

func BenchmarkPublishWithHistory(b *testing.B) {
	for _, c := range [][2]string{{"off", ""}, {"unkept", "orders.*,chat.*"}, {"kept", "user:*"}} {
		b.Run(c[0], func(b *testing.B) {
			nodes := nodetest.Cluster(b, 2, "history", c[1])
			runPublishBenchmark(b, publishLoad(b, nodes[0], nodetest.Subscriber(b, nodes[1], "SUBSCRIBE "+loadChannel)))
		})
	}
}
