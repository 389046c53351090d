package report

// Target is what Grapevine is to reach in one figure of a workload. A zero field sets no target.
type Target struct {
	Workload string
	Metric   Metric
	// Advantage is how many times better than the best peer it is to be.
	Advantage float64
	// MostBytes is what a connection may take, whatever the peers do.
	MostBytes float64
}

// CompareTargets returns the targets against the better of NATS and Redis
// Cluster, on so many nodes.
func CompareTargets(nodes int) []Target {
	stream := Target{Workload: "stream", Metric: rate, Advantage: 4.5}
	switch nodes {
	case 9:
		return []Target{stream}
	case 3:
		return []Target{
			stream,
			{Workload: "encrypted", Metric: rate, Advantage: 3.5},
			{Workload: "fanout", Metric: rate, Advantage: 8},
			{Workload: "rooms", Metric: rate, Advantage: 6},
			{Workload: "patterns", Metric: rate, Advantage: 6},
			{Workload: "tenants", Metric: rate, Advantage: 4},
			{Workload: "unpipelined", Metric: rate, Advantage: 1.35},
			{Workload: "chat", Metric: rate, Advantage: 1.3},
			{Workload: "broadcast", Metric: rate, Advantage: 1.15},
			{Workload: "large", Metric: rate, Advantage: 1.6},
			{Workload: "latency", Metric: p50, Advantage: 1.5},
			{Workload: "idle", Metric: memory, MostBytes: 1500},
		}
	default:
		return nil
	}
}

// BrowserTargets returns the targets on WebSockets, against Centrifugo.
func BrowserTargets() []Target {
	return []Target{
		{Workload: "fanout", Metric: rate, Advantage: 3},
		{Workload: "chat", Metric: rate, Advantage: 2},
		{Workload: "idle", Metric: memory, Advantage: 3, MostBytes: 3000},
	}
}

// DurableTransactionsTarget is Grapevine's rate of transactions over one Redis's, under appendfsync always.
const DurableTransactionsTarget = 1

// AppendTargets returns Grapevine's rate of replicated writes over each peer's, by the peer's name.
func AppendTargets(workload string) map[string]float64 {
	return map[string]map[string]float64{
		"append":      {"JetStream": 2, "Redis with WAIT": 1},
		"appendbatch": {"JetStream": 2.5, "Redis with WAIT": 1},
		"appendone":   {"JetStream": 1.2},
	}[workload]
}

// Targets is a comparison, and cases that hold it and other figures to their targets.
// Its JSON form is the program's.
type Targets struct {
	Report
	Outcomes []Outcome `json:"cases,omitempty"`
}

// Against holds a comparison whose first system is Grapevine to the targets.
// It judges a ratio only with allPeers, since a missing peer may be the best.
func (r *Report) Against(targets []Target, allPeers bool) Targets {
	judged := Targets{Report: *r}
	for _, row := range r.Rows {
		for _, target := range targets {
			if target.Workload != row.Workload || target.Metric != row.Metric {
				continue
			}
			c := Case{Name: row.Workload + row.Metric.qualifier()}
			if target.Advantage > 0 && allPeers {
				c.Figures = append(c.Figures, Advantage(row.BestPeer, row.Ratio, target.Advantage))
			}
			if target.MostBytes > 0 {
				c.Figures = append(c.Figures, Figure{Name: "each connection", Unit: Bytes, Value: row.Results[0].Median, Limit: target.MostBytes})
			}
			if len(c.Figures) > 0 {
				judged.Outcomes = append(judged.Outcomes, Judge(c, nil))
			}
		}
	}
	return judged
}

// Advantage returns a ratio to a peer, and the least that it is to be.
func Advantage(peer string, ratio, least float64) Figure {
	return Figure{Name: "against " + peer, Unit: Times, Value: ratio, Least: least}
}

// Judge returns the outcome of a case: its error, or else its figures against their limits.
func Judge(c Case, err error) Outcome {
	if err != nil {
		return Outcome{Case: Case{Name: c.Name}, Error: err.Error()}
	}
	o := Outcome{Case: c}
	for _, f := range c.Figures {
		if f.Limit > 0 && f.Value > f.Limit || f.Value < f.Least {
			o.Exceeded = append(o.Exceeded, f.Name)
		}
	}
	return o
}

// Markdown returns the comparison, a line for each case and the conditions of the run.
func (t *Targets) Markdown() string {
	var compared string
	if len(t.Rows) > 0 {
		compared = t.results()
	}
	return sections(compared, t.costs(), outcomeTable(t.Outcomes, nil), t.conditions())
}
