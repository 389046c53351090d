package forward

import "github.com/grapevine-pubsub/grapevine/node/internal/consensus"

// Undo says that the leader's keys hold changes that were not given to Write, and must never take effect. No other
// batch runs. Once the answers so far have left, the node gives up its leadership and restores the committed state.
// Until Host.Restore, the host must neither Write, nor answer from the keys, nor capture them.
func (n *Node) Undo() {
	if l := n.leader; l != nil {
		l.undoing, n.due = true, true
	}
}

// Deposed reports whether a Session's run is in vain, since Host.Follow only waits for the lock.
func (n *Node) Deposed() bool {
	status := n.log.Status()
	return n.leader != nil && (status.Term != n.leader.term || status.Role != consensus.RoleLeader)
}

// undoIfIdle waits for the answers, or the batch that caused the Undo would be sent to the next leader.
func (l *leader) undoIfIdle() {
	if r := &l.node.replica; !r.void && l.held.len() == 0 && r.undecided.len() == 0 {
		r.rebuild()
	}
}
