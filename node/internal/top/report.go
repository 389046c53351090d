package top

// Report is the figures of a cluster. Its lists are shared, and must not be changed.
type Report struct {
	// Nodes names those whose figures it has, the one that was asked first.
	Nodes   []string  `json:"nodes"`
	Missing []Missing `json:"missing"`
	Figures
}

// Missing is a member whose figures a report lacks.
type Missing struct {
	Node   string `json:"node"`
	Reason Reason `json:"reason"`
}

// Reason says why a member is missing.
type Reason string

// The reasons.
const (
	Unreachable Reason = "unreachable"
	Silent      Reason = "no answer in time"
	TooOld      Reason = "version too old"
	Malformed   Reason = "malformed answer"
)

// answer is what came of asking one member.
type answer struct {
	node    string
	figures Figures
	missing Reason // empty if there are figures
}

// combine adds up answers, and ranks the result in each order.
func combine(answers []answer) (reports [orders]Report) {
	type channelID struct {
		name  Name
		shard bool
	}
	all, places := Report{Missing: []Missing{}}, map[channelID]int{}
	for _, a := range answers {
		if a.missing != "" {
			all.Missing = append(all.Missing, Missing{a.node, a.missing})
			continue
		}
		all.Nodes = append(all.Nodes, a.node)
		all.add(a.figures.Rate)
		all.Estimated = all.Estimated || a.figures.Estimated
		for _, c := range a.figures.Channels {
			if place, found := places[channelID{c.Name, c.Shard}]; found {
				all.Channels[place].add(c.Rate)
			} else {
				places[channelID{c.Name, c.Shard}] = len(all.Channels)
				all.Channels = append(all.Channels, c)
			}
		}
		for _, p := range a.figures.Publishers {
			p.Node = a.node
			all.Publishers = append(all.Publishers, p)
		}
		for _, s := range a.figures.Subscribers {
			s.Node = a.node
			all.Subscribers = append(all.Subscribers, s)
		}
	}
	all.Subscribers = ranked(all.Subscribers, compareSubscribers)
	for o := range orders {
		reports[o] = all
		reports[o].Channels, reports[o].Publishers = ranked(all.Channels, o.compareChannels), ranked(all.Publishers, o.comparePublishers)
	}
	return reports
}
