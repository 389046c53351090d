package main

import (
	"context"
	"errors"

	"go.uber.org/zap"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context, s setup) error {
	ignoreLostOutput()
	err := s.locate(runNode(ctx, s))
	if err != nil && !errors.Is(err, errStopped) && s.LogFile != "" { // main tells standard error
		s.ownLog.Error("the node has failed", zap.Error(err))
	}
	return err
}

func runNode(ctx context.Context, s setup) error {
	pid := pidFile(s.PIDFile)
	pid.writeIfMissing()
	defer pid.remove()
	n, err := startNode(ctx, s.Config)
	if err != nil {
		return err
	}
	if err := pid.write(); err != nil {
		s.ownLog.Warn("cannot write the pidfile; running without it", zap.Error(err))
	}
	if err := notifySystemd("READY=1"); err != nil {
		s.ownLog.Warn("cannot tell systemd that the node is ready", zap.Error(err))
	}
	select {
	case <-ctx.Done():
	case <-n.Stopping():
	}
	return n.Close()
}
