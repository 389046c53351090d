package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/grapevine-pubsub/grapevine/gossip"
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
	m.gauge("build_info", "Always 1, with the version as a label.", 1, "version", f.Version)
	m.clients(&f)
	m.mesh(&f)
	m.peers(f.Members[1:])
	m.keys(&f)
	m.gauge("history_messages", "Messages kept for HISTORY.", float64(f.HistoryMessages))
	m.gauge("history_bytes", "Memory that they take.", float64(f.HistoryBytes))
	if !f.CertificateExpiry.IsZero() {
		m.gauge("tls_certificate_expiry_timestamp_seconds", "When the certificate in use runs out.", float64(f.CertificateExpiry.Unix()))
	}
}

func (m emitter) clients(f *Figures) {
	m.gauge("clients", "Open client connections.", float64(f.Clients))
	m.gauge("clients_limit", "The setting maxclients.", float64(f.MaxClients))
	m.gauge("subscriptions", "Subscriptions of this node's clients.", float64(f.Subscriptions))
	m.counter("connections_total", "Client connections accepted.", f.Connections)
	m.counter("connections_rejected_total", "Client connections refused for maxclients.", f.RejectedConnections)
	m.counter("auth_failures_total", "Wrong passwords from Redis clients.", f.FailedLogins)
	m.counter("commands_total", "Commands run.", f.Commands)
	m.counter("messages_published_total", "Messages published on this node.", f.Published)
	m.counter("messages_delivered_total", "Deliveries to this node's subscribers.", f.Delivered)
	for reason, closed := range f.ClosedClients {
		m.counter("clients_closed_total", "Clients that the node closed, by reason.", closed, "reason", reason)
	}
}

func (m emitter) mesh(f *Figures) {
	m.counter("mesh_messages_sent_total", "Messages sent to peers.", f.Sent)
	m.counter("mesh_messages_received_total", "Messages received from peers.", f.Received)
	m.counter("mesh_sent_bytes_total", "Bytes sent on links.", f.BytesSent)
	m.counter("mesh_received_bytes_total", "Bytes received on links.", f.BytesReceived)
	m.counter("mesh_links_opened_total", "Links opened.", f.LinksOpened)
	m.counter("mesh_replays_total", "Links that opened with records to catch up on.", f.Replays)
	m.counter("mesh_gaps_total", "Times that messages from a peer may have been lost.", f.Gaps)
	m.gauge("mesh_replay_log_bytes", "Size of the replay log.", float64(f.ReplayLogBytes))
	m.flag("publishers_held", "1 while publishers wait for a slow peer or disk.", f.PublishersHeld)
}

// peers labels by name, which outlives a restart. Of namesakes it shows one, a linked one if there is any.
func (m emitter) peers(peers []Member) {
	byName := map[string]Member{}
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
		m.flag("peer_up", "1 while the link to a peer is up.", up, "peer", name)
		m.flag("peer_relayed", "1 while the link to a peer goes through another member.", up && p.Path != "direct", "peer", name)
		m.gauge("peer_lag_records", "Records of this node that a peer has not acknowledged.", float64(p.Lag), "peer", name)
		m.gauge("peer_round_trip_seconds", "Last round trip on the link to a peer, queues included.", float64(p.RoundTripUS)/1e6, "peer", name)
	}
	m.gauge("mesh_links", "Peers whose link is up.", float64(linked))
}

func (m emitter) keys(f *Figures) {
	m.gauge("keys", "Keys in all databases.", float64(f.Keys))
	m.gauge("keys_bytes", "Estimated memory of keys and values.", float64(f.KeysBytes))
	m.gauge("keys_limit_bytes", "The setting maxmemory; 0 is no limit.", float64(f.MaxMemory))
	m.flag("writes_refused", "1 while writes are refused because the disk is failing.", f.WritesRefused)
	m.flag("aof_enabled", "1 if the append-only log is on.", f.LogEnabled)
	m.gauge("aof_bytes", "Size of the append-only log.", float64(f.LogBytes))
	m.flag("aof_rewrite_failing", "1 if the last rewrite of that log failed.", f.RewriteFailing)
	m.flag("snapshot_failing", "1 if the last snapshot failed.", f.SaveFailing)
	m.gauge("snapshot_timestamp_seconds", "Time of the last snapshot, or of the start.", float64(f.LastSave.Unix()))
	m.gauge("snapshot_unsaved_changes", "Changes since the last snapshot.", float64(f.ChangesSinceSave))
}

// emitter sends metrics that have no label, or one given as its name and value.
type emitter chan<- prometheus.Metric

func (m emitter) emit(kind prometheus.ValueType, name, help string, value float64, label []string) {
	names, values := label[:len(label)/2], label[len(label)/2:]
	m <- prometheus.MustNewConstMetric(prometheus.NewDesc("grapevine_"+name, help, names, nil), kind, value, values...)
}

func (m emitter) counter(name, help string, value uint64, label ...string) {
	m.emit(prometheus.CounterValue, name, help, float64(value), label)
}

func (m emitter) gauge(name, help string, value float64, label ...string) {
	m.emit(prometheus.GaugeValue, name, help, value, label)
}

func (m emitter) flag(name, help string, set bool, label ...string) {
	m.gauge(name, help, map[bool]float64{true: 1}[set], label...)
}
