package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's geometry, in pixels.
const (
	chartWidth = 760
	margin     = 16
	barsLeft   = 290
	longestBar = 370
	barPitch   = 22
	groupGap   = 20
)

// chartStyle paints its own background, so the chart stays legible on a page
// whose theme is not the system's.
const chartStyle = `<style>
svg { font: 13px system-ui, sans-serif }
text { fill: #1f2328 } .note { fill: #59636e; font-size: 12px } .name { font-weight: 600 }
.page { fill: #fff } .first { fill: #7c3aed } .peer { fill: #9aa4af } line { stroke: #8884 }
@media (prefers-color-scheme: dark) {
text { fill: #f0f6fc } .note { fill: #9198a1 } .page { fill: #0d1117 } .first { fill: #a78bfa } .peer { fill: #656c76 }
}
</style>
`

// Chart returns an SVG with a group of bars for each row, scaled by itself.
func (r *Report) Chart() string {
	var body strings.Builder
	y := 0
	text := func(x float64, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y+13, attributes, html.EscapeString(content))
	}
	for i, row := range r.Rows {
		if i > 0 {
			fmt.Fprintf(&body, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%[3]d\"/>\n", margin, chartWidth-margin, y+groupGap/2-2)
		}
		y += groupGap
		text(margin, y, `class="name"`, row.Workload+row.Metric.qualifier())
		better := "lower is better"
		if row.Metric == rate {
			better = "higher is better"
		}
		text(margin, y+barPitch-4, `class="note"`, better)
		// The chart is of the peers. A baseline is in the table only.
		row.Results = slices.DeleteFunc(slices.Clone(row.Results), func(result Result) bool {
			return slices.ContainsFunc(r.Systems, func(s System) bool { return s.Baseline && s.Name == result.System })
		})
		var largest float64
		for _, result := range row.Results {
			largest = max(largest, result.Median)
		}
		for j, result := range row.Results {
			top, length, bar, label := y+j*barPitch, 1.0, "peer", ""
			if result.Median > 0 {
				length = max(length, longestBar*result.Median/largest)
			}
			if j == 0 {
				bar, label = "first", `class="name"`
			}
			text(barsLeft-8, top, `text-anchor="end"`, result.System)
			fmt.Fprintf(&body, "<rect class=%q x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"17\" rx=\"2\"/>\n", bar, barsLeft, top, length)
			text(barsLeft+length+6, top, label, row.Metric.format(result.Median))
		}
		y += max(2, len(row.Results)) * barPitch
	}
	text(margin, y+margin, `class="note"`, fmt.Sprintf("Medians of %s on %s. Rates count deliveries. Each group has its own scale.",
		count(r.Rounds, "round"), count(r.Machine.Cores, "core")))
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Benchmark results by workload</title>
%s<rect class="page" width="100%%" height="100%%" rx="8"/>
%s</svg>
`, chartWidth, y+3*margin, chartStyle, &body)
}
