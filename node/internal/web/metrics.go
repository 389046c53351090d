package web

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
)

func metricsHandler(node Node) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{node}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the node's own counters at each scrape, so the publish path
// pays nothing for metrics. No label takes text from a client.
type collector struct{ node Node }

// Describe sends nothing, which makes this an unchecked collector.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	f, m := c.node.Figures(), emitter(out)
	for _, figure := range f.Metrics() {
		m.emit(figure)
	}
	m.emit(figures.Metric{Name: "build_info", Help: "Always 1, with the version as a label.", Value: 1, Label: "version", LabelValue: f.Server.Version})
	m.peers(f.Mesh.Members[1:])
	if f.SharedKeys != nil && f.SharedKeys.Leading { // one node, so that each voter has one series
		m.voters(f.SharedKeys.Voters)
	}
}

func (m emitter) voters(voters []figures.Voter) {
	for _, v := range voters {
		gauge := func(metric, help string, value float64) {
			m.emit(figures.Metric{Name: metric, Help: help, Value: value, Label: "voter", LabelValue: v.Name})
		}
		gauge("voter_up", "1 while a voter answers the leader and votes.", oneIf(v.Votes()))
		gauge("voter_lag_entries", "Committed entries that a voter lacks.", float64(v.Lag))
	}
}

// peers labels by name, which outlives a restart. Of namesakes it shows one, a linked one if there is any.
func (m emitter) peers(peers []figures.Member) {
	byName := map[string]figures.Member{}
	for _, p := range peers {
		if byName[p.Name].State != string(gossip.StateAlive) {
			byName[p.Name] = p
		}
	}
	linked := 0
	for name, p := range byName {
		up := p.State == string(gossip.StateAlive)
		if up {
			linked++
		}
		gauge := func(metric, help string, value float64) {
			m.emit(figures.Metric{Name: metric, Help: help, Value: value, Label: "peer", LabelValue: name})
		}
		gauge("peer_up", "1 while the link to a peer is up.", oneIf(up))
		gauge("peer_relayed", "1 while the link to a peer goes through another member.", oneIf(up && p.Path != "direct"))
		gauge("peer_lag_records", "Records of this node that a peer has not acknowledged.", float64(p.Lag))
		gauge("peer_round_trip_seconds", "Last round trip on the link to a peer, queues included.", float64(p.RoundTripUS)/1e6)
	}
	m.emit(figures.Metric{Name: "mesh_links", Help: "Peers whose link is up.", Value: float64(linked)})
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// emitter sends the samples of one scrape.
type emitter chan<- prometheus.Metric

func (m emitter) emit(figure figures.Metric) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(figure.Name, "_total") {
		kind = prometheus.CounterValue
	}
	var labels, values []string
	if figure.Label != "" {
		labels, values = []string{figure.Label}, []string{figure.LabelValue}
	}
	m <- prometheus.MustNewConstMetric(prometheus.NewDesc("grapevine_"+figure.Name, figure.Help, labels, nil), kind, figure.Value, values...)
}
