// Command grapevine runs a node of a Redis-compatible pub/sub cluster.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
	"github.com/grapevine-pubsub/grapevine/internal/version"
)

const description = `A Redis-compatible pub/sub gateway. Run any number of nodes and connect any Redis
client to any of them: for pub/sub, the cluster is one Redis. Keys stay on the node
that stores them, unless --shared-keys gives all nodes one keyspace.

Try three nodes in one process, or start them one by one:

    grapevine dev
    grapevine dev --shared-keys

    grapevine
    grapevine --port 6380 --gossip-port 7947 --http-port 8380 --join 127.0.0.1:7946

Or bring the configuration of a Redis:

    grapevine check --config /etc/redis/redis.conf
    grapevine --config /etc/redis/redis.conf

Every flag can also be set in the environment, --gossip-port as GRAPEVINE_GOSSIP_PORT, or in
that file, as gossip-port 7947. A flag wins over the environment, and that over the file.
Sizes take Redis's units (64kb, 32mb), and times a unit (500ms, 2s, 5m).`

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version."`
	Config  string           `env:"GRAPEVINE_CONFIG" placeholder:"FILE" help:"Read settings from this file, in the format of redis.conf. As for redis-server, its path may also come first, without the flag."`

	Run     runCommand     `cmd:"" default:"1" help:"Run a node. This is the default."`
	Dev     devCommand     `cmd:"" help:"Run three meshed nodes in one process, each on the ports after those of the last."`
	Check   checkCommand   `cmd:"" help:"Exit with 0 if these settings, and the files that they name, are fit to start a node. It listens nowhere and writes nothing."`
	Status  statusCommand  `cmd:"" help:"Print the members and voters as a running node sees them. Give it that node's settings."`
	Top     topCommand     `cmd:"" help:"Show the cluster's busiest channels and publishers, and its slowest subscribers. Give it a running node's settings."`
	Health  healthCommand  `cmd:"" help:"Exit with 0 if the node with these settings is ready for clients."`
	Keygen  keygenCommand  `cmd:"" help:"Print a new key for --cluster-key or --token-secret."`
	Token   tokenCommand   `cmd:"" help:"Print a token for trying the routes for browsers. Give it the node's token secret."`
	Recover recoverCommand `cmd:"" help:"Let the stopped voter in --dir go on alone, when most voters of the shared keys are lost for good."`
}

func main() {
	flags := newSettingFlags()
	var line commandLine
	parser := kong.Must(&line, kong.Name("grapevine"), kong.Description(description),
		kong.Vars{"version": "grapevine " + version.String()}, kong.Embed(flags.fields.Addr().Interface()),
		kong.Writers(os.Stdout, timeoutWriter{os.Stderr}), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	parsed, err := parser.Parse(joinWords(nameDevVoters(flagConfigFile(os.Args[1:]))))
	if err != nil {
		parser.FatalIfErrorf(withoutSecrets(err, os.Args[1:]))
	}

	oslimit.FitCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	s, err := loadSetup(flags, line.Config)
	parsed.FatalIfErrorf(err)
	switch parsed.Command() {
	case "check":
		parsed.FatalIfErrorf(s.checkStart())
	case "run", "dev":
		parsed.FatalIfErrorf(s.checkStart())
		parsed.FatalIfErrorf(s.startLog())
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	if err := parsed.Run(s, s.Config); !errors.Is(err, errStopped) {
		parsed.FatalIfErrorf(err)
	}
}
