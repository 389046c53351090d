package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

type outputFlags struct {
	JSON string `placeholder:"FILE" help:"Write the results as JSON too; - prints that in place of the tables."`
}

// Validate finds a missing folder before the run, not after it.
func (f *outputFlags) Validate() error {
	if _, err := os.Stat(filepath.Dir(f.JSON)); err != nil {
		return fmt.Errorf("--json: %w", err)
	}
	return nil
}

func newSetup(rounds int, duration time.Duration) report.Setup {
	return report.Setup{
		Started: time.Now().UTC().Truncate(time.Second), Machine: host.Describe(),
		Rounds: rounds, Seconds: duration.Seconds(),
	}
}

func (f *outputFlags) write(results interface{ Markdown() string }, stdout io.Writer) error {
	if f.JSON != "-" {
		if _, err := io.WriteString(stdout, results.Markdown()); err != nil || f.JSON == "" {
			return err
		}
	}
	text, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if f.JSON != "-" {
		return os.WriteFile(f.JSON, text, 0o666)
	}
	_, err = stdout.Write(text)
	return err
}
