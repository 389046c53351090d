package server

import (
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
)

var latencyCommands = []command.Spec{
	command.Define("latency", nil, -2, command.NoScript, command.NoKeys, "", "Reports on the events that reached latency-monitor-threshold on this node, and on its commands' times."),
	command.Define("latency|latest", latencyLatest, 2, command.Admin, command.NoKeys, "", "Returns each event's last spike and its worst, in milliseconds."),
	command.Define("latency|history", latencyHistory, 3, command.Admin, command.NoKeys, "event", "Returns an event's last 160 spikes, one to a second."),
	command.Define("latency|graph", latencyGraph, 3, command.Admin, command.NoKeys, "event", "Draws an event's spikes."),
	command.Define("latency|doctor", latencyDoctor, 2, command.Admin, command.NoKeys, "", "Sums up the spikes, and says where to look next."),
	command.Define("latency|reset", latencyReset, -2, command.Admin, command.NoKeys, "[event ...]", "Forgets the spikes of these events, or of all."),
	command.Define("latency|histogram", latencyHistogram, -2, command.Admin, command.NoKeys, "[command ...]", "Returns the distribution of times of these commands, or of all."),
}

// spikingEvents lists the events that have spikes and, if any names are given, one of those.
func spikingEvents(c *command.Context, names [][]byte) (events []stats.Event) {
	for event := range stats.Events {
		named := len(names) == 0 || slices.ContainsFunc(names, func(name []byte) bool { return command.Is(name, event.String()) })
		if named && len(c.State.Stats.Spikes.Of(event).Spikes) > 0 {
			events = append(events, event)
		}
	}
	return events
}

func latencyLatest(c *command.Context) {
	events := spikingEvents(c, nil)
	c.Reply.Array(len(events))
	for _, event := range events {
		history := c.State.Stats.Spikes.Of(event)
		last := history.Spikes[len(history.Spikes)-1]
		c.Reply.Array(4)
		c.Reply.BulkString(event.String())
		c.Reply.Int(last.Second)
		c.Reply.Int(last.Took.Milliseconds())
		c.Reply.Int(history.Worst.Milliseconds())
	}
}

func latencyHistory(c *command.Context) {
	var spikes []stats.Spike
	if events := spikingEvents(c, c.Args[2:]); events != nil {
		spikes = c.State.Stats.Spikes.Of(events[0]).Spikes
	}
	c.Reply.Array(len(spikes))
	for _, spike := range spikes {
		c.Reply.Array(2)
		c.Reply.Int(spike.Second)
		c.Reply.Int(spike.Took.Milliseconds())
	}
}

func latencyGraph(c *command.Context) {
	if events := spikingEvents(c, c.Args[2:]); events != nil {
		c.Reply.Verbatim(c.State.Stats.Spikes.Graph(events[0], time.Now()))
	} else {
		c.Failf("ERR No samples available for event '%s'", command.Excerpt(c.Args[2]))
	}
}

func latencyDoctor(c *command.Context) { c.Reply.Verbatim(c.State.Stats.Spikes.Report(time.Now())) }

func latencyReset(c *command.Context) {
	events := spikingEvents(c, c.Args[2:])
	for _, event := range events {
		c.State.Stats.Spikes.Reset(event)
	}
	c.Reply.Count(len(events))
}

func latencyHistogram(c *command.Context) {
	named := map[string]bool{}
	for _, name := range c.Args[2:] {
		if spec := c.Table.Find(name); spec != nil {
			named[spec.Name] = true
		}
	}
	listed := slices.DeleteFunc(c.State.Stats.Commands.Used(), func(used *stats.Command) bool {
		parent, _, _ := strings.Cut(used.Name, "|")
		return used.Histogram == nil || len(c.Args) > 2 && !named[used.Name] && !named[parent]
	})
	c.Reply.Map(len(listed))
	for _, used := range listed {
		c.Reply.BulkString(used.Name)
		c.Reply.Map(2)
		c.Reply.IntField("calls", int64(used.Histogram.Calls()))
		c.Reply.BulkString("histogram_usec")
		doublings := used.Histogram.Doublings()
		c.Reply.Map(len(doublings))
		for _, d := range doublings {
			c.Reply.Int(d.Limit.Microseconds())
			c.Reply.Int(int64(d.Calls))
		}
	}
}
