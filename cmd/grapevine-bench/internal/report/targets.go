package report

// Targets is a comparison, and cases that hold it and other figures to their targets.
// Its JSON form is the program's.
type Targets struct {
	Report
	Outcomes []Outcome `json:"cases"`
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
