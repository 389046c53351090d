package node_test

import (
	"io"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

func TestANodeWhoseLoggerBlocksStartsMeshesServesAndStops(t *testing.T) {
	t.Parallel()
	unread, output := io.Pipe()
	defer unread.Close()
	config := nodetest.Config(t, "loglevel", "debug")
	config.Logger = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(output), zap.DebugLevel),
		zap.ErrorOutput(zapcore.AddSync(io.Discard)))
	n, err := node.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	}()

	// Each of these logs a line.
	c := redistest.Dial(t, n.Addr())
	subscriber := nodetest.Subscriber(t, nodetest.Start(t, "join", n.MeshAddr()), "SUBSCRIBE c")
	redistest.Eventually(t, "the link", func() bool { return c.Do("PUBLISH", "c", "x").Text == "1" })
	subscriber.Expect(`*["message" "c" "x"]`)
	closed := redistest.Dial(t, n.Addr())
	closed.Send("POST")
	closed.ExpectClosed()
	c.Check("+OK", "SAVE")
}
