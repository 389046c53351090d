package cli

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestScaleMeasuresNodesAndACrowd(t *testing.T) {
	redistest.Long(t)
	tables, err := runStudy(t, "scale -t nodes,crowd -n 2,4 --crowd 70 --size 100 -d 10ms")
	if err != nil || len(tables) != 2 || tables[0].Cases[1].Name != "4" || tables[1].Cases[1].Figures[0].Value != 70 {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		expectMeasured(t, table.Cases)
	}
}

func TestACrowdTakesMoreNodesWhenOneIsFull(t *testing.T) {
	tables, err := runStudy(t, "scale -t crowd --crowd 70 --size 100 --grapevine-arg=--maxclients=31")
	if err != nil || tables[0].Cases[0].Figures[1].Value != 30 {
		t.Fatalf("got %v, %v", tables, err)
	}
}

func TestACrowdFailsWhenASubscribeIsRefused(t *testing.T) {
	redistest.Long(t)
	tables, err := runStudy(t, "scale -t nodes,crowd -n 2 --crowd 10 --size 100 -d 1ns --patience 2s --grapevine-arg=--max-subscriptions=50")
	if err == nil || !strings.Contains(err.Error(), "was due") || len(tables) != 1 {
		t.Fatalf("got %v, %v", tables, err)
	}
}
