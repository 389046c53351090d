package differential_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	dataGroups = strings.Fields("string bitmap hyperloglog list set sorted-set hash stream generic scripting transactions")
	// leftOut is what docs/commands.md says that a node lacks, with its subcommands.
	leftOut = strings.Fields("function fcall fcall_ro migrate pfdebug pfselftest")
	// notDriven exists, but has no outcome to compare here.
	notDriven = strings.Fields("wait script|kill script|debug")
)

func TestEveryDataCommandOfRedisExistsAndIsDriven(t *testing.T) {
	driven, source := map[string]bool{}, newStepSource(0)
	for range 50_000 {
		for _, args := range source.next().sent {
			driven[strings.ToLower(args[0])] = true
			driven[strings.ToLower(strings.Join(args[:min(len(args), 2)], "|"))] = true
		}
	}
	redis, node := redistest.Dial(t, redistest.StartRedis(t)), redistest.Dial(t, proctest.StartNode(t, t.TempDir()).Address)
	checked := 0
	for _, item := range redis.Do("COMMAND", "LIST").Items {
		name := item.Text
		parent, sub, _ := strings.Cut(name, "|")
		if group := redis.Do("COMMAND", "DOCS", name).Field(name).Field("group").Text; !slices.Contains(dataGroups, group) || slices.Contains(leftOut, parent) {
			continue
		}
		if checked++; node.Do("COMMAND", "INFO", name).Items[0].Null {
			t.Errorf("a node lacks %s", name)
		} else if !driven[name] && sub != "help" && !slices.Contains(notDriven, name) {
			t.Errorf("%s has no template in internal/keytest", name)
		}
	}
	if checked < 180 {
		t.Errorf("Redis lists only %d commands on data", checked)
	}
}
