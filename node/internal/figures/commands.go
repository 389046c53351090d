package figures

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Commandstats is the calls of each command that has had any.
type Commandstats struct {
	Commands []CommandCalls `info:"cmdstat_"`
}

// CommandCalls is one line of it. Rejected calls did not run, and failed ones ran and gave an error.
type CommandCalls struct {
	Name                    string
	Calls, Rejected, Failed uint64
	Time                    time.Duration
}

func (c CommandCalls) info() string {
	return fmt.Sprintf("%s:calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
		c.Name, c.Calls, c.Time.Microseconds(), microseconds(c.Time)/float64(max(c.Calls, 1)), c.Rejected, c.Failed)
}

// Errorstats is the error replies by their code.
type Errorstats struct {
	Errors ErrorCounts `info:"errorstat_"`
}

// ErrorCounts is spelled "ERR:count=1" in INFO.
type ErrorCounts map[string]uint64

// Latencystats is the distribution of each command's times.
type Latencystats struct {
	Commands []CommandLatency `info:"latency_percentiles_usec_"`
}

// CommandLatency is one line of it.
type CommandLatency struct {
	Name        string
	Percentiles []Percentile
}

// Percentile is the time within which a percentage of calls ended.
type Percentile struct {
	Percent float64
	Time    time.Duration
}

func (c CommandLatency) info() string {
	var fields []string
	for _, p := range c.Percentiles {
		fields = append(fields, fmt.Sprintf("p%s=%.3f", strconv.FormatFloat(p.Percent, 'f', -1, 64), microseconds(p.Time)))
	}
	return c.Name + ":" + strings.Join(fields, ",")
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
