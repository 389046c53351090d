package main

import (
	"os"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// newLogger writes for people on a terminal, and JSON otherwise. The node filters by level.
func newLogger(out *os.File) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	newEncoder := zapcore.NewJSONEncoder
	if term.IsTerminal(int(out.Fd())) {
		format.EncodeTime, format.EncodeLevel = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalColorLevelEncoder
		format.ConsoleSeparator = " "
		newEncoder = zapcore.NewConsoleEncoder
	}
	return zap.New(zapcore.NewCore(newEncoder(format), zapcore.Lock(out), zap.DebugLevel))
}
