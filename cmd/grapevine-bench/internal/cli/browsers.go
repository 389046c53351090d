package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	browserNodes               = 3
	resumeMembers, joinMembers = 15_000, 10_000
	resumeLimit                = 10 * time.Second
	// smallFrame is the most bytes that a join may cost another member.
	smallFrame = 128
)

type browsersCommand struct {
	Workloads   []string      `short:"w" placeholder:"NAME" help:"Any of fanout, crowd, chat, idle, resume and join (default: all)."`
	Systems     []string      `short:"s" placeholder:"NAME" help:"Any of grapevine and centrifugo, for the first four (default: both)."`
	Duration    time.Duration `short:"d" default:"2s" help:"How long each run is timed for."`
	Rounds      int           `short:"r" default:"5" help:"Runs of the first four on each system. Resume and join run once."`
	Shrink      int           `default:"1" help:"Divide the connections of idle, resume and join by this. The targets stay, so a pass then means little."`
	Centrifugo  string        `placeholder:"PROGRAM" help:"The centrifugo to run, v6."`
	RedisServer string        `placeholder:"PROGRAM" help:"The redis-server for Centrifugo's engine."`
	studyFlags
}

// Help is the command's long description.
func (*browsersCommand) Help() string {
	return fmt.Sprintf(`Every client is a WebSocket, with an HS256 token for a user of its own. Each run gets three new nodes. The command fails if a target is missed.

  fanout  3 times Centrifugo's deliveries
  crowd   No target: fanout from 30 publishers over all nodes, since Centrifugo takes a connection's publishes one at a time
  chat    2 times Centrifugo's deliveries
  idle    At most 3 KB for each connection, and a third of Centrifugo's
  resume  Of 15,000 connections, those of a killed node all catch up within %s
  join    Joining a room of 10,000 costs each of the others one frame, of at most %d bytes

grapevine-bench --help describes fanout, chat and idle. The systems take turns. Grapevine has --token-publish-rate 0. Centrifugo speaks JSON and uses its Redis engine, with one Redis, whose CPU counts and whose memory does not. It lets clients subscribe and publish, has its usage statistics off, and pings every 2 minutes with 100 s for the pong. All else is default. Programs are looked for beside this one, then on PATH.

Resume has rooms of %d, with history and presence, and %d messages a second over all rooms, published on A and B. C is killed. Its clients wait a random time of up to %s, as grapevine.js does, and subscribe on A or B with their cursors. One has caught up when it has the room's members and all that was published before its subscribe was confirmed. Every client must get every message once and in order.

In join, members enter %d at a time, and all watch the room's presence. Once each knows of all, one more joins. Frames are counted until --duration after the last member has heard of it.`,
		resumeLimit, smallFrame, load.RoomSize, load.SteadyRate, load.FirstBackoff, load.Joiners)
}

func (c *browsersCommand) Run(ctx context.Context, out console) error {
	if c.Shrink < 1 || c.Shrink > 1000 {
		return errors.New("--shrink must be from 1 to 1000")
	}
	itself := func(name string) string { return name }
	names, err := choose("workload", []string{"fanout", "crowd", "chat", "idle", "resume", "join"}, itself, c.Workloads)
	if err != nil {
		return err
	}
	systems, err := choose("system", []string{"grapevine", "centrifugo"}, itself, c.Systems)
	if err != nil {
		return err
	}
	if !host.Measurable {
		return errNeedsLinux
	}
	if c.Rounds < 1 || c.Duration <= 0 || c.Patience <= 0 {
		return errors.New("--rounds, --duration and --patience must be above zero")
	}
	compared, alone := c.split(names)
	if len(compared) == 0 {
		c.Rounds, systems = 1, []string{"grapevine"}
	} else if len(alone) > 0 && !slices.Contains(systems, "grapevine") {
		return errors.New("resume and join need grapevine among --systems; --workloads can leave them out")
	}
	programs, err := c.programs(systems)
	if err != nil {
		return err
	}
	var measured []measuredSystem
	for _, program := range programs {
		system, err := onNewClusters(ctx, program, browserNodes, out)
		if err != nil {
			return err
		}
		measured = append(measured, system)
	}

	rounds := roundFlags{Duration: c.Duration, Rounds: c.Rounds, Patience: c.Patience}
	comparison, failure := rounds.measureRounds(ctx, measured, compared, out)
	var targets []report.Target
	if slices.Contains(systems, "grapevine") {
		targets = report.BrowserTargets()
	}
	results := comparison.Against(targets, len(measured) > 1)
	for _, name := range alone {
		outcome := c.runAlone(ctx, name, programs[0])
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(out.progress, "%s: %s\n", name, outcome.Verdict())
		results.Outcomes = append(results.Outcomes, outcome)
	}
	return errors.Join(failure, c.write(&results, out.results), failedCases(results.Outcomes), ctx.Err())
}

// split returns the workloads that both systems run, and the names of the others.
func (c *browsersCommand) split(names []string) (compared []load.Workload, alone []string) {
	for _, name := range names {
		switch name {
		case "fanout", "chat":
			compared = append(compared, load.Named(name))
		case "crowd":
			compared = append(compared, load.Crowd())
		case "idle":
			compared = append(compared, load.Idling(load.IdleSubscribers/c.Shrink))
		default:
			alone = append(alone, name)
		}
	}
	return compared, alone
}

// programs finds the servers, and puts Grapevine first.
func (c *browsersCommand) programs(systems []string) (found []cluster.Program, err error) {
	if slices.Contains(systems, "grapevine") {
		grapevine := c.program().ForBrowsers()
		if err := grapevine.Find(c.Grapevine); err != nil {
			return nil, err
		}
		found = append(found, grapevine)
	}
	if slices.Contains(systems, "centrifugo") {
		redis := cluster.PlainRedis()
		noRedis := redis.Find(c.RedisServer)
		centrifugo := cluster.Centrifugo(redis)
		if err := errors.Join(noRedis, centrifugo.Find(c.Centrifugo)); err != nil {
			return nil, fmt.Errorf("%w; --systems can leave centrifugo out", err)
		}
		found = append(found, centrifugo)
	}
	return found, nil
}

// runAlone runs resume or join.
func (c *browsersCommand) runAlone(ctx context.Context, name string, grapevine cluster.Program) report.Outcome {
	measure := c.join
	if name == "resume" {
		measure, grapevine = c.resume, grapevine.With("--history", "bench.*")
	}
	figures, err := onCluster(ctx, grapevine, browserNodes, measure)
	return report.Judge(report.Case{Name: name, Figures: figures}, err)
}

func (c *browsersCommand) resume(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	members := resumeMembers / c.Shrink
	result, err := load.RunResume(ctx, servers.Target, members, load.Timing{Duration: c.Duration, Patience: c.Patience},
		func() { servers.End(os.Kill, c.Patience, browserNodes-1) })
	return []report.Figure{
		report.Measured("connections", report.Count, members),
		report.Measured("on the killed node", report.Count, result.Clients),
		{Name: "all caught up after", Unit: report.Nanoseconds, Value: float64(result.Elapsed), Limit: float64(resumeLimit)},
		report.Measured("deliveries recovered", report.Count, result.Recovered),
		report.Measured("failed attempts", report.Count, result.Retries),
		report.Measured("leave events", report.Count, result.Leaves),
	}, err
}

func (c *browsersCommand) join(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	members := joinMembers / c.Shrink
	result, err := load.RunJoin(ctx, servers.Target, members, load.Timing{Duration: c.Duration, Patience: c.Patience})
	return []report.Figure{
		report.Measured("members", report.Count, members),
		{Name: "frames each", Unit: report.Count, Value: float64(result.Frames), Limit: 1},
		{Name: "bytes each", Unit: report.Bytes, Value: float64(result.Bytes), Limit: smallFrame},
		report.Measured("all told after", report.Nanoseconds, result.Spread),
		report.Measured("filling the room", report.Nanoseconds, result.Fill),
	}, err
}

// failedCases returns an error that names the cases which failed, if any did.
func failedCases(outcomes []report.Outcome) error {
	var failed []string
	for _, outcome := range outcomes {
		if !outcome.Passed() {
			failed = append(failed, outcome.Name)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
}
