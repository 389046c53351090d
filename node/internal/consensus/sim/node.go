package sim

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Node is a process and its disk.
type Node struct {
	// Config is read at each Start. A small SnapshotAfter, such as 2000, makes snapshots common.
	consensus.Config
	Disk *Disk
	// OnCrash, if set, is called when the process has ended, for whatever reason.
	OnCrash func()
}

// Disk is a folder whose unsynced changes a power cut drops or tears.
type Disk struct {
	// SkipSync plants a fault: a sync of the log reports success and does nothing, so that writes are
	// acknowledged before they are on disk.
	SkipSync bool
}

// Add adds a stopped node with an empty disk. At each Start, boot makes the Machine of the new process.
func (w *World) Add(config consensus.Config, boot func(consensus.Log) consensus.Machine) *Node {
	node := &Node{Config: config, Disk: &Disk{}}
	w.nodes = append(w.nodes, node)
	return node
}

// Leader returns the running node that leads in the highest term, or nil.
func (w *World) Leader() *Node { return nil }

// Start starts the process, unless it runs. It fails if the log is damaged.
func (n *Node) Start() error { return nil }

// Up reports whether the process runs, frozen or not.
func (n *Node) Up() bool { return false }

// Kill ends the process. What it wrote stays, and its peers see its connections close.
func (n *Node) Kill() {}

// Crash is a power cut: the process ends in silence, and unsynced bytes are dropped or torn.
func (n *Node) Crash() {}

// CrashSoon cuts the power in the middle of one of the next few operations on the disk.
func (n *Node) CrashSoon() {}

// Wipe crashes the node and empties its disk.
func (n *Node) Wipe() {}

// Stop is SIGTERM: the node hands over, and the process then ends.
func (n *Node) Stop() {}

// Freeze stops the process for span. Its events, and messages for it, wait.
func (n *Node) Freeze(span time.Duration) {}

// After is World.After for the running process: do waits while it is frozen, and is dropped if it has ended.
func (n *Node) After(delay time.Duration, do func()) {}

// Status is the running process's status, or zero.
func (n *Node) Status() consensus.Status { return consensus.Status{} }

// SetVoters is Runner.SetVoters. done may be nil, and is not called if the process ends first.
func (n *Node) SetVoters(names []string, done func(error)) {}
