package report

import (
	"fmt"
	"strings"
)

// Unit is what a Figure's value counts.
type Unit string

// The units of figures.
const (
	PerSecond   Unit = "per_second"
	Nanoseconds Unit = "ns"
	Bytes       Unit = "bytes"
	Count       Unit = "count"
	Times       Unit = "ratio"
)

func (u Unit) format(value float64) string {
	switch u {
	case PerSecond:
		return scaled(value, "/s", "k/s", "M/s")
	case Bytes:
		return scaled(value, " B", " KB", " MB", " GB")
	case Times:
		return fmt.Sprintf("%.2f×", value)
	case Nanoseconds:
		return nanoseconds(value)
	default:
		return fmt.Sprint(value)
	}
}

// Figure is one measurement or, with Rounds, the median of several.
type Figure struct {
	Name   string    `json:"name"`
	Unit   Unit      `json:"unit"`
	Value  float64   `json:"value"`
	Rounds []float64 `json:"rounds,omitempty"`
	// Ratio is Value over that of the same figure in the table's first case.
	Ratio float64 `json:"ratio,omitempty"`
	// Limit, if above zero, is what Value must not exceed.
	Limit float64 `json:"limit,omitempty"`
	// Least, if above zero, is what Value must reach.
	Least float64 `json:"least,omitempty"`
}

// Measured returns the Figure of one measurement.
func Measured[T ~int | ~int64 | float64](name string, unit Unit, value T) Figure {
	return Figure{Name: name, Unit: unit, Value: float64(value)}
}

func (f Figure) cell() string {
	text := f.Unit.format(f.Value)
	if len(f.Rounds) > 1 && f.Unit != Count {
		text += fmt.Sprintf(" ±%.0f%%", spread(f.Rounds)*100/2)
	}
	if f.Ratio > 0 {
		text += fmt.Sprintf(" (%.2f×)", f.Ratio)
	}
	if f.Limit > 0 {
		text += " (limit " + f.Unit.format(f.Limit) + ")"
	}
	if f.Least > 0 {
		text += " (at least " + f.Unit.format(f.Least) + ")"
	}
	return text
}

// Case is the figures of one size, setting, system or moment.
type Case struct {
	Name    string   `json:"name"`
	Figures []Figure `json:"figures"`
}

func (c Case) String() string {
	var figures []string
	for _, f := range c.Figures {
		figures = append(figures, f.Name+" "+f.cell())
	}
	return c.Name + ": " + strings.Join(figures, "; ")
}

// AddRound takes in one more round, which has the figures of any earlier one.
// A count shows its worst round, since a median would hide a rare fault.
func (c *Case) AddRound(figures []Figure) {
	if c.Figures == nil {
		c.Figures = figures
	}
	for i, measured := range figures {
		f := &c.Figures[i]
		if f.Rounds = append(f.Rounds, measured.Value); f.Unit == Count {
			f.Value = max(f.Value, measured.Value)
		} else {
			f.Value = median(f.Rounds)
		}
	}
}

// Table is one or more cases that have the same figures.
type Table struct {
	Title string `json:"title"`
	Cases []Case `json:"cases"`
	// Series gives each case a line, where otherwise it has a column.
	Series bool `json:"-"`
}

// Compare returns a Table whose later cases have ratios to the first.
func Compare(title string, cases []Case) Table {
	for _, c := range cases[1:] {
		for i, base := range cases[0].Figures {
			if f := &c.Figures[i]; base.Value > 0 && f.Unit != Count {
				f.Ratio = f.Value / base.Value
			}
		}
	}
	return Table{Title: title, Cases: cases}
}

// OverBaseline returns a Table of each case's figures over those of its
// baseline, round by round.
func OverBaseline(title string, cases, baselines []Case) Table {
	t := Table{Title: title}
	for i, baseline := range baselines {
		ratios := Case{Name: cases[i].Name}
		for j, theirs := range baseline.Figures {
			ratio := roundRatios(cases[i].Figures[j].Rounds, theirs.Rounds, func(ours, theirs float64) float64 {
				if theirs == 0 {
					return 0
				}
				return ours / theirs
			})
			ratio.Name = theirs.Name
			ratios.Figures = append(ratios.Figures, ratio)
		}
		t.Cases = append(t.Cases, ratios)
	}
	return t
}

func (t Table) markdown() string {
	grid := [][]string{{t.Title}}
	for _, f := range t.Cases[0].Figures {
		grid[0] = append(grid[0], f.Name)
	}
	for _, c := range t.Cases {
		cells := []string{c.Name}
		for _, f := range c.Figures {
			cells = append(cells, f.cell())
		}
		grid = append(grid, cells)
	}
	if !t.Series {
		turned := make([][]string, len(grid[0]))
		for _, cells := range grid {
			for i, cell := range cells {
				turned[i] = append(turned[i], cell)
			}
		}
		grid = turned
	}
	return table(grid[0], grid[1:])
}

// Study is the result of scale, soak, costs, keys or replicated. Its JSON form is the program's.
type Study struct {
	Setup
	Tables []Table `json:"tables"`
	// Outcomes holds figures of the tables to their targets.
	Outcomes []Outcome `json:"cases,omitempty"`
	// Method, if set, says what the figures mean and what passes.
	Method string `json:"method,omitempty"`
}

// Markdown returns the tables, any targets and the conditions of the run.
func (s *Study) Markdown() string {
	var out strings.Builder
	for _, t := range s.Tables {
		out.WriteString(t.markdown() + "\n")
	}
	if s.Rounds > 1 {
		out.WriteString("Figures are medians, ± half the range of the rounds; counts are of the worst round.\n")
	}
	if len(s.Tables) > 0 && !s.Tables[0].Series {
		out.WriteString("A ratio is the figure over the first of its line.\n\n")
	}
	if len(s.Outcomes) > 0 {
		out.WriteString(outcomeTable(s.Outcomes, nil) + "\n")
	}
	if s.Method != "" {
		out.WriteString(s.Method + "\n\n")
	}
	return out.String() + s.conditions()
}
