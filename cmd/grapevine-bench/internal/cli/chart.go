package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

type chartCommand struct {
	Results string `arg:"" help:"The file that compare --json wrote."`
	Output  string `short:"o" placeholder:"FILE" help:"Where to write the SVG (default: standard output)."`
}

func (c *chartCommand) Run(out console) error {
	text, err := os.ReadFile(c.Results)
	if err != nil {
		return err
	}
	var results report.Report
	if err := json.Unmarshal(text, &results); err != nil {
		return fmt.Errorf("%s is not the JSON of compare: %w", c.Results, err)
	}
	if len(results.Rows) == 0 {
		return fmt.Errorf("%s is not the JSON of compare: it has no rows", c.Results)
	}
	if c.Output != "" {
		return os.WriteFile(c.Output, []byte(results.Chart()), 0o666)
	}
	_, err = io.WriteString(out.results, results.Chart())
	return err
}
