package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/node"
)

const (
	// startGrace is how long a start that was told to stop may take to do so.
	startGrace = 5 * time.Second
	// writeGrace is how long a message for people may wait for a full pipe.
	writeGrace = time.Second
)

// errStopped is the result of a start that a signal cut short, which is no failure.
var errStopped = errors.New("stopped during the start")

// ignoreLostOutput keeps the process running when its terminal closes or the reader
// of its output exits. The commands that only print keep the usual behaviour.
func ignoreLostOutput() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) }

// startNode is node.Start, but returns errStopped if ctx ends the start. A start
// that is stuck in a call that cannot be cancelled, such as the read of a secret from
// a pipe, is left to end with the process: it has served nobody, so nothing is lost.
func startNode(ctx context.Context, config node.Config) (*node.Node, error) {
	var n *node.Node
	ended := make(chan error, 1)
	go func() {
		var err error
		n, err = node.Start(ctx, config)
		ended <- err
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(startGrace):
			return nil, errStopped
		}
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil, errStopped
	}
	return n, err
}

// timeoutWriter gives up on a write after writeGrace, so that output which nobody
// reads cannot keep the process from exiting. Such a write ends with the process.
type timeoutWriter struct{ out io.Writer }

func (w timeoutWriter) Write(data []byte) (int, error) {
	text, written := string(data), make(chan error, 1)
	go func() {
		_, err := io.WriteString(w.out, text)
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return 0, err
		}
		return len(data), nil
	case <-time.After(writeGrace):
		return 0, os.ErrDeadlineExceeded
	}
}
