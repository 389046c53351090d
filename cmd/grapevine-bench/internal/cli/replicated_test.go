package cli

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestReplicatedComparesEveryWorkloadWithRedis(t *testing.T) {
	redistest.Long(t)
	redistest.Tool(t, "redis-server")
	tables, err := runStudy(t, "replicated -t append,appendbatch,appendone -s Redis,grapevine -r 1 -d 10ms")
	if err != nil || len(tables) != 6 || tables[5].Title != "appendone: Grapevine over" || tables[5].Cases[0].Name != "Redis with WAIT" {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		expectMeasured(t, table.Cases)
	}
}

func TestReplicatedOnJetStream(t *testing.T) {
	if _, err := exec.LookPath("nats-server"); err != nil {
		t.Skip("nats-server is not on PATH")
	}
	tables, err := runStudy(t, "replicated -t appendbatch -s jetstream -r 1 -d 10ms")
	if err != nil || len(tables) != 1 {
		t.Fatalf("got %v, %v", tables, err)
	}
	expectMeasured(t, tables[0].Cases)
}

func TestReplicatedFailsATableInWhichAWriteIsRefused(t *testing.T) {
	redistest.Long(t)
	full := script(t, "exec "+redistest.Tool(t, "redis-server")+` "$@" --maxmemory 1`)
	tables, err := runStudy(t, "replicated -t append,level --size 100 -s redis -r 1 -d 10ms --redis-server "+full)
	if err == nil || !strings.Contains(err.Error(), "append, Redis with WAIT") || !strings.Contains(err.Error(), "OOM") || len(tables) != 1 {
		t.Fatalf("got %v, %v", tables, err)
	}
	if cases := tables[0].Cases; len(cases) != levelPasses || cases[0].Figures[0].Value <= 0 || cases[levelPasses-1].Figures[1].Limit <= 0 {
		t.Errorf("got %v", cases)
	}
}

func TestReplicatedReplacesAVoter(t *testing.T) {
	redistest.Long(t)
	tables, err := runStudy(t, "replicated -t replace --size 2000")
	// A wait over the limit keeps the table, and says only that this machine is busy.
	if len(tables) != 1 {
		t.Fatalf("got %v, %v", tables, err)
	}
	expectMeasured(t, tables[0].Cases)
}

func TestAFigureOverItsLimitFails(t *testing.T) {
	err := overLimits([]report.Case{{Name: "late", Figures: []report.Figure{
		{Name: "free", Value: 9}, {Name: "level", Value: 2, Limit: 2}, {Name: "grown", Value: 3, Limit: 2},
	}}})
	if err == nil || err.Error() != "over the limit at late: grown 3 (limit 2)" {
		t.Errorf("got %v", err)
	}
}

func TestReplicatedRefusesBadArguments(t *testing.T) {
	for args, want := range map[string]string{"--size 0": "--size must be", "-t apend": `no table "apend"`, "-s nats": `no system "nats"`} {
		if err := Main(t.Context(), strings.Fields("replicated "+args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
