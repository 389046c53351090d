package report

import (
	"fmt"
	"slices"
	"strings"
)

const unknown = "–"

// Markdown returns the results, the CPU costs and the conditions of the run.
func (r *Report) Markdown() string {
	return sections(r.results(), r.costs(), r.conditions())
}

// sections joins the texts that are not empty.
func sections(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

func (r *Report) results() string {
	headings := r.headings("Workload")
	compared := slices.ContainsFunc(r.Systems[1:], func(s System) bool { return !s.Baseline })
	if compared {
		headings = append(headings, r.Systems[0].Name+" against the best peer")
	}
	if slices.ContainsFunc(r.Systems, func(s System) bool { return s.Baseline }) {
		headings = append(headings, r.Systems[0].Name+" against the baseline")
	}
	var lines [][]string
	for _, row := range r.Rows {
		cells := []string{row.Workload + row.Metric.qualifier()}
		for _, result := range row.Results {
			cells = append(cells, fmt.Sprintf("%s ±%.0f%%", row.Metric.format(result.Median), result.Spread*100/2))
		}
		if row.BestPeer != "" {
			cells = append(cells, fmt.Sprintf("%.2f× (%s)", row.Ratio, row.BestPeer))
		} else if compared {
			cells = append(cells, unknown)
		}
		if row.OverBaseline != nil {
			cells = append(cells, row.OverBaseline.cell())
		}
		lines = append(lines, cells)
	}
	return table(headings, lines) +
		"\nFigures are medians, ± half the range of the rounds. Rates count deliveries. A ratio above 1 is better.\n"
}

func (r *Report) costs() string {
	cost := func(ns float64) string {
		if ns == 0 {
			return unknown
		}
		return nanoseconds(ns)
	}
	var lines [][]string
	for _, row := range r.Rows {
		if row.Metric != rate {
			continue
		}
		cells := []string{row.Workload}
		for _, result := range row.Results {
			cells = append(cells, fmt.Sprintf("%s (%s)", cost(result.ServerCPU), cost(result.GeneratorCPU)))
		}
		lines = append(lines, cells)
	}
	return table(r.headings("CPU per delivery: servers (generator)"), lines)
}

func (r *Setup) conditions() string {
	var out strings.Builder
	for _, s := range r.Systems {
		fmt.Fprintf(&out, "- %s", s.Name)
		if s.Nodes > 0 {
			fmt.Fprintf(&out, ": %s", count(s.Nodes, "node"))
		}
		if s.Version != "" {
			fmt.Fprintf(&out, ", `%s`", s.Version)
		}
		if len(s.Extra) > 0 {
			fmt.Fprintf(&out, ", with `%s`", strings.Join(s.Extra, " "))
		}
		if s.ClientTLS != "" {
			fmt.Fprintf(&out, "; encrypted clients have %s", s.ClientTLS)
		}
		out.WriteByte('\n')
	}
	m := r.Machine
	fmt.Fprintf(&out, "- Machine: %s, %s", strings.TrimSpace(m.Platform+" "+m.Kernel), count(m.Cores, "core"))
	if m.CPU != "" {
		fmt.Fprintf(&out, " of %s", m.CPU)
	}
	if m.MemoryBytes > 0 {
		fmt.Fprintf(&out, ", %.1f GiB", float64(m.MemoryBytes)/(1<<30))
	}
	fmt.Fprintf(&out, "\n- Run: %s", count(r.Rounds, "round"))
	if r.Seconds > 0 {
		fmt.Fprintf(&out, " of %g s", r.Seconds)
	}
	fmt.Fprintf(&out, ", %s\n", r.Started.Format("2006-01-02"))
	return out.String()
}

func (r *Report) headings(first string) []string {
	headings := []string{first}
	for _, system := range r.Systems {
		headings = append(headings, system.Name)
	}
	return headings
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// table pads its columns so that it reads well on a terminal too. Without
// lines it is empty.
func table(headings []string, lines [][]string) string {
	if len(lines) == 0 {
		return ""
	}
	rule := make([]string, len(headings))
	lines = append([][]string{headings, rule}, lines...)
	for column := range rule {
		width := 0
		for _, cells := range lines {
			width = max(width, len([]rune(cells[column])))
		}
		rule[column] = strings.Repeat("-", width)
	}
	var out strings.Builder
	for _, cells := range lines {
		for column, cell := range cells {
			fmt.Fprintf(&out, "| %-*s ", len(rule[column]), cell)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
