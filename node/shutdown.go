package node

import (
	"context"
	"sync"
	"time"
)

// drainTime bounds the wait for peers and clients to take what is theirs. With
// a second for memberlist's leave it stays under 8 seconds; Docker kills at 10.
const drainTime = 5 * time.Second

// Close passes on the leadership of shared keys and the role of Sentinel master, stops taking commands,
// sends peers and clients what they are owed,
// leaves the cluster, syncs the files and stops every goroutine. It waits under
// 7 seconds for others. An error means that some keys may not be on disk.
// A probe that memberlist had under way ends by itself within a few seconds.
// Further calls return the same result.
func (n *Node) Close() error {
	n.closing.Do(n.shutDown)
	return n.closeErr
}

// Stopping is closed once the node has begun to stop, by Close or by a client's SHUTDOWN.
// Close then waits for the end, and returns its result.
func (n *Node) Stopping() <-chan struct{} { return n.running.Done() }

func (n *Node) closeWhenAsked() {
	select {
	case <-n.engine.ShutdownAsked():
		n.log.all.Info("a client has sent SHUTDOWN")
		go n.closing.Do(n.shutDown) // which waits for this goroutine
	case <-n.running.Done():
	}
}

func (n *Node) shutDown() {
	n.log.all.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()

	n.ready.Store(false)
	n.engine.StopScripts()
	var draining sync.WaitGroup
	draining.Go(n.web.gateway.Drain)
	n.passOnRoles()
	draining.Wait()
	n.stop()
	n.workers.Wait()
	n.engine.StopCommands(ctx)
	if n.shared != nil {
		n.shared.Drain()
	}
	var saving sync.WaitGroup
	saving.Go(func() { n.closeErr = n.closeDisk() })

	n.engine.FinishClients()
	aborted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(aborted)
		n.engine.AbortClients()
	})
	n.mesh.Leave(ctx)
	n.clients.Wait()
	n.web.close()
	cancel()
	<-aborted
	n.mesh.Close()
	saving.Wait()
	n.engine.Wait()
	n.loops.Close()
	n.log.all.Info("stopped")
	n.log.queue.Close()
}

// passOnRoles has other nodes become the leader of the shared keys and the master of Sentinel clients,
// and closes the ports of clients.
func (n *Node) passOnRoles() {
	named := n.sentinel.watcher.Leave()
	if !named { // else clients are sent here until there is a successor
		n.closeClientPorts()
	}
	if n.shared != nil {
		n.shared.HandOver()
	}
	if named {
		n.sentinel.watcher.AwaitSuccessor()
		n.closeClientPorts()
	}
	n.sentinel.close()
}

func (n *Node) closeDisk() error {
	if n.shared != nil {
		return n.shared.Close()
	}
	return n.engine.CloseDisk()
}

// abandon undoes a failed open.
func (n *Node) abandon() {
	n.stop()
	n.closeClientPorts()
	n.sentinel.close()
	if n.web.gateway != nil {
		n.web.close()
	} else {
		closeAll(n.http, n.public)
	}
	if n.mesh != nil {
		_ = n.closeDisk() // nothing was written that could be lost
		n.mesh.Close()
	}
	n.loops.Close()
	n.log.queue.Close()
}
