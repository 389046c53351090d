package server

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

var memoryCommands = []command.Spec{
	command.Define("memory", nil, -2, 0, command.NoKeys, "", "Reports on memory."),
	command.Define("memory|usage", memoryUsage, -3, command.ReadOnly, command.Keys{First: 2, Last: 2, Step: 1}.For(command.Inspecting),
		"key [SAMPLES count]", "Returns the bytes that a key and its value count for against maxmemory."),
	command.Define("memory|stats", memoryStats, 2, 0, command.NoKeys, "", "Returns what this node's memory is used for."),
	command.Define("memory|doctor", memoryDoctor, 2, 0, command.NoKeys, "", "Says what is near a limit on memory, or uses much."),
	command.Define("memory|malloc-stats", mallocStats, 2, 0, command.NoKeys, "", "Describes Go's heap."),
	command.Define("memory|purge", memoryPurge, 2, 0, command.NoKeys, "", "Starts to collect garbage and give free memory back to the system."),
}

// memoryUsage checks SAMPLES and ignores it, since every key's size is kept up to date.
func memoryUsage(c *command.Context) {
	for options := c.Args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "samples") {
			c.Fail(command.ErrSyntax)
			return
		}
		if samples, ok := c.Integer(options[1]); !ok || samples < 0 && !c.Fail(command.ErrSyntax) {
			return
		}
	}
	if key := c.Args[2]; c.DB().Presence(key) == keyspace.Live {
		c.Reply.Int(c.DB().MemoryOf(key))
	} else {
		c.Reply.Null()
	}
}

// memoryStats gives those of Redis's fields that mean something here, and then a node's own.
func memoryStats(c *command.Context) {
	f := c.State.Figures()
	m, heap := &f.Memory, &f.Memory.Allocator
	keys := 0 // those in this node's memory, which on a gateway are none
	for i := range c.Store.Databases() {
		keys += c.Store.DB(i).Len()
	}
	sinceStart := m.Used - min(m.AtStart, m.Used)
	counts := []struct {
		name  string
		value int64
	}{
		{"peak.allocated", int64(m.Peak)}, {"total.allocated", int64(m.Used)}, {"startup.allocated", int64(m.AtStart)},
		{"clients.normal", m.Clients}, {"aof.buffer", f.Persistence.LogBuffered}, {"lua.caches", int64(m.ScriptBytes)},
		{"overhead.total", int64(m.Overhead)}, {"keys.count", int64(keys)}, {"keys.bytes-per-key", m.Keys / int64(max(keys, 1))},
		{"dataset.bytes", m.Keys}, {"allocator.allocated", int64(heap.Allocated)}, {"allocator.active", int64(heap.Active)},
		{"allocator.resident", int64(heap.Resident)}, {"allocator-fragmentation.bytes", int64(heap.UnusedBytes)},
		{"allocator-rss.bytes", int64(heap.FreeBytes)}, {"rss-overhead.bytes", int64(m.Resident - heap.Resident)},
		{"fragmentation.bytes", int64(m.FragmentationBytes)},
		{"mesh.replay-log", int64(f.Mesh.LogBytes)}, {"mesh.history", f.Mesh.HistoryBytes},
	}
	ratios := []struct {
		name  string
		value float64
	}{
		{"dataset.percentage", min(100*float64(m.Keys)/float64(max(sinceStart, 1)), 100)},
		{"peak.percentage", 100 * float64(m.Used) / float64(m.Peak)},
		{"allocator-fragmentation.ratio", heap.UnusedRatio}, {"allocator-rss.ratio", heap.FreeRatio},
		{"rss-overhead.ratio", float64(m.Resident) / float64(heap.Resident)}, {"fragmentation", m.Fragmentation},
	}
	c.Reply.Map(len(counts) + len(ratios))
	for _, field := range counts {
		c.Reply.IntField(field.name, field.value)
	}
	for _, field := range ratios {
		c.Reply.BulkString(field.name)
		c.Reply.Double(field.value)
	}
}

// notableMemory is the least that MEMORY DOCTOR remarks on without a limit to compare it with.
const notableMemory = 64 << 20

func memoryDoctor(c *command.Context) {
	f := c.State.Figures()
	m := &f.Memory
	var remarks strings.Builder
	if m.KeysLimit > 0 && m.Keys > m.KeysLimit/10*9 {
		fmt.Fprintf(&remarks, "The keys are near maxmemory (%v), whose policy is %s. redis-cli --memkeys finds the largest.\n", m.KeysLimitHuman, m.Policy)
	}
	if m.ClientsLimit > 0 && m.Clients > m.ClientsLimit/2 || m.Clients > max(notableMemory, int64(m.Used/2)) {
		remarks.WriteString("Clients hold much, and past maxmemory-clients the largest are closed. See tot-mem in CLIENT LIST.\n")
	}
	if free := m.Allocator.FreeBytes; free > max(notableMemory, m.Used) {
		fmt.Fprintf(&remarks, "%v is free and not yet given back to the system. MEMORY PURGE does that now.\n", figures.Size(free))
	}
	if remarks.Len() == 0 {
		remarks.WriteString("Nothing stands out.\n")
	}
	c.Reply.Verbatim(fmt.Sprintf("%v is in use, garbage included: keys %v, clients %v, replay log %v, history %v. The peak was %v.\n%s",
		m.UsedHuman, figures.Size(m.Keys), figures.Size(m.Clients), figures.Size(f.Mesh.LogBytes), figures.Size(f.Mesh.HistoryBytes), m.PeakHuman, &remarks))
}

func mallocStats(c *command.Context) {
	m := c.State.Figures().Memory
	c.Reply.Verbatim(fmt.Sprintf("Go's memory in bytes\nobjects and garbage: %d\nunused beside them: %d\nfree: %d\nstacks and runtime: %d\n",
		m.Used, m.Allocator.UnusedBytes, m.Allocator.FreeBytes, m.Resident-m.Allocator.Resident))
}

func memoryPurge(c *command.Context) {
	c.State.PurgeMemory()
	c.Reply.OK()
}
