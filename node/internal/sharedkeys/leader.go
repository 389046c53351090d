package sharedkeys

// Leader names the node that runs this node's commands on keys, or none while it lacks a majority.
// It may be called in the middle of a script.
func (k *Keys) Leader() string {
	if view := k.node.View(); view.Majority {
		return view.Leader
	}
	return ""
}
