package node

import (
	"context"
	"sync"
	"time"
)

// drainTime bounds the wait for peers and clients to take what is theirs. With
// a second for memberlist's leave it stays under 8 seconds; Docker kills at 10.
const drainTime = 5 * time.Second

// Close stops taking commands, sends peers and clients what they are owed,
// leaves the cluster, syncs the files and stops every goroutine. It waits under
// 7 seconds for others. An error means that some keys may not be on disk.
// A probe that memberlist had under way ends by itself within a few seconds.
// Further calls return the same result.
func (n *Node) Close() error {
	n.closing.Do(n.shutDown)
	return n.closeErr
}

func (n *Node) shutDown() {
	n.logger.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()

	n.ready.Store(false)
	n.closeClientPorts()
	n.stop()
	n.workers.Wait()
	n.mesh.Lock()
	n.stopping = true
	n.mesh.Unlock()
	n.awaitUnsaved(ctx)
	var saving sync.WaitGroup
	saving.Go(func() { n.closeErr = n.disk.Close() })

	n.forEachClient((*client).finish)
	aborted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(aborted)
		n.forEachClient((*client).abort)
	})
	n.mesh.Leave(ctx)
	n.serving.Wait()
	cancel()
	<-aborted
	n.web.Close()
	n.mesh.Close()
	saving.Wait()
	n.logger.Info("stopped")
}

// awaitUnsaved lets the messages that wait for the disk leave ahead of the
// goodbye, or drops them when ctx ends. It takes the lock itself.
func (n *Node) awaitUnsaved(ctx context.Context) {
	for n.disk.Flush(); ; time.Sleep(time.Millisecond) {
		n.mesh.Lock()
		if ctx.Err() != nil {
			n.dropUnsaved(ctx.Err())
		}
		settled := len(n.unsaved) == 0
		n.mesh.Unlock()
		if settled {
			return
		}
	}
}

// forEachClient takes the lock itself.
func (n *Node) forEachClient(do func(*client)) {
	n.mesh.Lock()
	defer n.mesh.Unlock()
	for _, c := range n.clients {
		do(c)
	}
	n.resumePaused()
}
