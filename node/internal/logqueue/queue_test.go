package logqueue

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func pipeLogger() (*zap.Logger, *io.PipeReader) {
	r, w := io.Pipe()
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(w), zap.InfoLevel)), r
}

func TestAnUnreadLogDropsLinesAndSaysSoWhenItIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target, output := pipeLogger()
		logger, q := New(target)
		defer q.Close()
		logger.Info("0")
		synctest.Wait() // the writer is blocked on that line
		for i := 1; i <= capacity+7; i++ {
			logger.Info(strconv.Itoa(i))
			logger.Debug("below the level")
		}
		if q.Dropped() != 7 {
			t.Errorf("dropped %d lines, want 7", q.Dropped())
		}
		lines := bufio.NewScanner(output)
		for i := range capacity + 1 {
			if lines.Scan(); lines.Text() != strconv.Itoa(i) {
				t.Fatalf("line %d is %q", i, lines.Text())
			}
		}
		if lines.Scan(); !strings.Contains(lines.Text(), `"lines": 7`) {
			t.Errorf("the last line is %q", lines.Text())
		}
	})
}

func TestCloseDoesNotWaitForAnUnreadLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target, output := pipeLogger()
		logger, q := New(target)
		logger.Info("blocked")
		logger.Info("queued")
		q.Close()
		lines := bufio.NewScanner(output)
		if lines.Scan(); lines.Text() != "blocked" {
			t.Errorf("got %q", lines.Text())
		}
		<-q.ended
	})
}
