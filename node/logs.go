package node

import (
	"cmp"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/node/internal/logqueue"
)

// logs is a node's loggers. Neither ever waits for whoever reads the log.
type logs struct {
	all     *zap.Logger
	sampled *zap.Logger // for what clients can cause without end
	level   zap.AtomicLevel
	queue   *logqueue.Queue
}

func newLogs(target *zap.Logger, level LogLevel) *logs {
	// The level starts at its highest, since zap checks that it only raises the logger's.
	l := &logs{level: zap.NewAtomicLevelAt(zap.FatalLevel + 1)}
	l.all, l.queue = logqueue.New(cmp.Or(target, zap.NewNop()))
	l.all = l.all.WithOptions(zap.IncreaseLevel(l.level))
	l.sampled = l.all.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 10, 0)
	}))
	l.level.SetLevel(level.zap())
	return l
}
