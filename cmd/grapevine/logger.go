package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

// startLog sets the loggers, and logs what became of the configuration file.
func (s *setup) startLog() error {
	out, terminal := io.Writer(os.Stderr), term.IsTerminal(int(os.Stderr.Fd()))
	if s.LogFile != "" {
		file, err := openLogFile(s.LogFile)
		if err != nil {
			return s.locate(fmt.Errorf("logfile: %w", err))
		}
		out, terminal = zapcore.Lock(zapcore.AddSync(file)), false
	}
	s.Logger = newLogger(out, terminal)
	// The node filters and queues its own lines. These few need the level, and a bound on their wait.
	s.ownLog = newLogger(timeoutWriter{out}, terminal).WithOptions(zap.ErrorOutput(zapcore.AddSync(io.Discard)))
	switch s.LogLevel {
	case "nothing":
		s.ownLog = zap.NewNop()
	case "warning":
		s.ownLog = s.ownLog.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}

	if len(s.file.Ignored) > 0 {
		s.ownLog.Info("ignored the directives that mean nothing here", zap.String("file", s.ConfigFile), zap.Strings("directives", s.file.Ignored))
	}
	for _, note := range s.notes {
		s.ownLog.Warn(note)
	}
	return nil
}

// newLogger writes for people on a terminal, and JSON otherwise. The node filters by level.
func newLogger(out io.Writer, terminal bool) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	newEncoder := zapcore.NewJSONEncoder
	if terminal {
		format.EncodeTime, format.EncodeLevel = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalColorLevelEncoder
		format.ConsoleSeparator = " "
		newEncoder = zapcore.NewConsoleEncoder
	}
	return zap.New(zapcore.NewCore(newEncoder(format), zapcore.Lock(zapcore.AddSync(out)), zap.DebugLevel))
}
