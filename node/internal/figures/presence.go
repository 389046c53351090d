package figures

// Presence is the users in channels. All but Seats cover the cluster, so they are not to be added up over nodes.
type Presence struct {
	Channels int    `info:"presence_channels" metric:"presence_channels" help:"Channels that have members on any node."`
	Members  int    `info:"presence_members" metric:"presence_members" help:"Members of those channels, a user counting once in each."`
	Seats    int    `info:"presence_subscriptions" metric:"presence_subscriptions" help:"Subscriptions with presence of this node's clients."`
	Joins    uint64 `info:"presence_joins" metric:"presence_joins_total" help:"Users who became members of a channel on any node."`
	Leaves   uint64 `info:"presence_leaves" metric:"presence_leaves_total" help:"Users who ceased to be members."`
}
