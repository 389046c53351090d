package report

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

// Metric names a figure and its unit.
type Metric string

const (
	rate   Metric = "deliveries_per_second"
	p50    Metric = "p50_ns"
	p99    Metric = "p99_ns"
	memory Metric = "bytes_per_connection"
)

func metricsOf(w load.Workload) []Metric {
	switch w.Kind {
	case load.Latency:
		return []Metric{p50, p99}
	case load.Idle:
		return []Metric{memory}
	default:
		return []Metric{rate}
	}
}

func (m Metric) of(s load.Sample) float64 {
	switch m {
	case p50:
		return float64(s.P50)
	case p99:
		return float64(s.P99)
	case memory:
		return s.BytesPerConnection
	default:
		return s.Rate()
	}
}

// advantage returns how many times better one figure is than another, or zero
// where that has no meaning: a server that has run before may not grow at all.
func (m Metric) advantage(ours, theirs float64) float64 {
	switch {
	case ours <= 0 || theirs <= 0:
		return 0
	case m == rate:
		return ours / theirs
	default:
		return theirs / ours
	}
}

// qualifier tells apart the rows of a workload that has several.
func (m Metric) qualifier() string {
	if percentile, ok := strings.CutSuffix(string(m), "_ns"); ok {
		return " " + percentile
	}
	return ""
}

func (m Metric) format(value float64) string {
	switch m {
	case rate:
		return PerSecond.format(value)
	case memory:
		return Bytes.format(value)
	default:
		return nanoseconds(value)
	}
}

func nanoseconds(value float64) string { return scaled(value, " ns", " µs", " ms", " s") }

// scaled shows about three digits, in the fitting one of units a thousand apart.
func scaled(value float64, units ...string) string {
	for len(units) > 1 && value >= 999.5 {
		value, units = value/1000, units[1:]
	}
	decimals := 0
	for limit := 99.95; value < limit && decimals < 2; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f%s", decimals, value, units[0])
}

// Brief shows one sample's figures on a line.
func Brief(w load.Workload, s load.Sample) string {
	var figures []string
	for _, metric := range metricsOf(w) {
		figures = append(figures, metric.format(metric.of(s))+metric.qualifier())
	}
	return strings.Join(figures, ", ")
}
