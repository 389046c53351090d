package sim

import (
	"cmp"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Node is a process and its disk.
type Node struct {
	// Config is read at each Start. SnapshotAfter is 8 KiB unless it is set, so that snapshots are common.
	consensus.Config
	Disk *Disk
	// OnCrash, if set, is called when the process has ended, for whatever reason.
	OnCrash func()
	// Delays bounds how long a job takes on each lane.
	Delays [consensus.Lanes]time.Duration
	// Failure is the error that stopped the voter in the latest process, unless that was a power cut.
	Failure error

	world   *World
	boot    func(consensus.Log) consensus.Machine
	process *process // nil while it is down
}

// Add adds a stopped node with an empty disk. At each Start, boot makes the Machine of the new process.
func (w *World) Add(config consensus.Config, boot func(consensus.Log) consensus.Machine) *Node {
	config.SnapshotAfter = cmp.Or(config.SnapshotAfter, 8<<10)
	node := &Node{Config: config, Disk: NewDisk(w.Rand), world: w, boot: boot}
	node.Delays = [...]time.Duration{
		consensus.LaneLog: 3 * time.Millisecond, consensus.LaneMachine: 500 * time.Microsecond,
		consensus.LaneSnapshot: 30 * time.Millisecond, consensus.LaneReceive: 30 * time.Millisecond,
	}
	w.nodes = append(w.nodes, node)
	return node
}

// Leader returns the running node that leads in the highest term, or nil.
func (w *World) Leader() (leader *Node) {
	var term uint64
	for _, node := range w.nodes {
		if status := node.Status(); status.Role == consensus.RoleLeader && status.Term > term {
			leader, term = node, status.Term
		}
	}
	return leader
}

// Start starts the process, unless it runs. It fails if the log is damaged.
func (n *Node) Start() error {
	if n.Up() {
		return nil
	}
	n.Disk.fuse = 0
	p := &process{node: n, world: n.world, arrivals: map[stream]time.Duration{}}
	var err error
	if p.core, err = consensus.NewCore(n.Config, n.Disk, p); err != nil {
		return err
	}
	n.process, n.Failure = p, nil
	p.core.Start(n.boot(p.core))
	p.after(n.world.Between(0, consensus.TickEvery), p.tick)
	return nil
}

// Up reports whether the process runs, frozen or not.
func (n *Node) Up() bool { return n.process != nil }

func (n *Node) end() {
	if n.Up() {
		n.process = nil
		if n.OnCrash != nil {
			n.OnCrash()
		}
	}
}

// Kill ends the process. What it wrote stays, and its peers see its connections close.
func (n *Node) Kill() {
	if !n.Up() {
		return
	}
	for _, other := range n.world.nodes {
		for _, bulk := range []bool{false, true} {
			if other != n {
				n.process.transmit(stream{other.Name, bulk}, func(core *consensus.Core) { core.Closed(n.Name) })
			}
		}
	}
	n.end()
}

// Crash is a power cut: the process ends in silence, and unsynced bytes are dropped or torn.
func (n *Node) Crash() {
	n.Disk.PowerCut()
	n.end()
}

// CrashSoon cuts the power in the middle of one of the next few operations on the disk.
func (n *Node) CrashSoon() { n.Disk.FailAfter(1 + n.world.Rand.IntN(12)) }

// Wipe crashes the node and empties its disk.
func (n *Node) Wipe() {
	skipSync := n.Disk.SkipSync
	n.Disk = NewDisk(n.world.Rand)
	n.Disk.SkipSync = skipSync
	n.end()
}

// Stop is SIGTERM: the node hands over, and the process then ends.
func (n *Node) Stop() {
	n.drive(func(p *process) {
		p.core.HandOver(func() {
			p.after(0, func() {
				if _ = p.core.Close(); !n.Disk.dead {
					n.Kill()
				}
			})
		})
	})
}

// Freeze stops the process for span. Its events, and messages for it, wait.
func (n *Node) Freeze(span time.Duration) {
	if n.Up() {
		n.process.thaw = max(n.process.thaw, n.world.now+span)
	}
}

// After is World.After for the running process: do waits while it is frozen, and is dropped if it has ended.
func (n *Node) After(delay time.Duration, do func()) {
	if n.Up() {
		n.process.after(delay, do)
	}
}

// Status is the running process's status, or zero.
func (n *Node) Status() consensus.Status {
	if !n.Up() {
		return consensus.Status{}
	}
	return n.process.core.Status()
}

// SetVoters is Runner.SetVoters. done may be nil, and is not called if the process ends first.
func (n *Node) SetVoters(names []string, done func(error)) {
	n.drive(func(p *process) {
		p.core.SetVoters(names, func(err error) {
			if done != nil {
				p.after(0, func() { done(err) })
			}
		})
	})
}

func (n *Node) drive(news func(*process)) {
	if p := n.process; p != nil {
		p.drive(0, func() { news(p) })
	}
}
