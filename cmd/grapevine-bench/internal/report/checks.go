package report

import (
	"slices"
	"strings"
)

// Outcome is a case that passes or fails.
type Outcome struct {
	Case
	// Exceeded names the figures that are past their limits.
	Exceeded []string `json:"exceeded,omitempty"`
	// Error says why the case did not reach its right result, if it did not.
	Error string `json:"error,omitempty"`
}

// Passed reports whether the case reached its right result within its limits.
func (o Outcome) Passed() bool { return len(o.Exceeded) == 0 && o.Error == "" }

// Verdict is "pass", or "FAIL" and the reasons, on one line.
func (o Outcome) Verdict() string {
	if o.Passed() {
		return "pass"
	}
	reasons := slices.Clone(o.Exceeded)
	if o.Error != "" {
		reasons = append(reasons, strings.Join(strings.Fields(o.Error), " "))
	}
	return "FAIL: " + strings.Join(reasons, "; ")
}

// Checks is the result of stalls or memory. Its JSON form is the program's.
type Checks struct {
	Setup
	// Method says what the figures mean and what passes.
	Method   string    `json:"method"`
	Outcomes []Outcome `json:"cases"`
	// Columns names the figures that have a column each. The others share one.
	Columns []string `json:"-"`
}

// Markdown returns a line for each case, the method and the conditions of the run.
func (c *Checks) Markdown() string {
	return outcomeTable(c.Outcomes, c.Columns) + "\n" + c.Method + "\n\n" + c.conditions()
}

func outcomeTable(outcomes []Outcome, columns []string) string {
	var lines [][]string
	for _, o := range outcomes {
		cells := slices.Repeat([]string{unknown}, len(columns))
		var others []string
		for _, f := range o.Figures {
			if column := slices.Index(columns, f.Name); column >= 0 {
				cells[column] = f.Unit.format(f.Value)
			} else {
				others = append(others, f.Name+" "+f.cell())
			}
		}
		lines = append(lines, slices.Concat([]string{o.Name}, cells, []string{strings.Join(others, "; "), o.Verdict()}))
	}
	return table(slices.Concat([]string{"Case"}, columns, []string{"Result", "Verdict"}), lines)
}
