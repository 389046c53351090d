package persist

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// losses says what skipping does to the content that needs each feature.
var losses = map[rdb.Feature]string{
	rdb.FieldDeadlines: "keep such fields without their deadlines",
	rdb.Modules:        "leave out all keys and state of modules",
	rdb.Functions:      "leave out all functions",
	rdb.HighDatabases:  "leave out their keys rather than raise --databases",
}

// withRemedy adds the way past it to an error about unsupported content.
func withRemedy(err error) error {
	if content, ok := errors.AsType[*rdb.Unsupported](err); ok {
		return fmt.Errorf("%w; to %s, start with --skip-unsupported yes", err, losses[content.Feature])
	}
	return err
}

// apply runs a logged command, unless it needs a feature that a node lacks.
func (l *loader) apply(db int, args [][]byte) (err error) {
	feature := featureOf(args[0])
	if feature == "" {
		err = l.data.Apply(db, args)
	} else {
		err = &rdb.Unsupported{Feature: feature, Detail: fmt.Sprintf("command %.40q", args[0])}
	}
	content, unsupported := errors.AsType[*rdb.Unsupported](err)
	if !unsupported {
		return err
	}
	if feature != rdb.Functions && len(args) > 1 {
		content.Key = string(args[1])
		err = fmt.Errorf("key %.100q: %w", content.Key, err)
	}
	if l.skips == nil {
		return err
	}
	l.skips.note(content)
	return nil
}

// featureOf returns the feature that a logged command needs, or "". Redis logs every
// deadline of a field as HPEXPIREAT, and a module's commands have a dot by convention.
func featureOf(command []byte) rdb.Feature {
	switch {
	case bytes.EqualFold(command, []byte("HPEXPIREAT")), bytes.EqualFold(command, []byte("HPERSIST")):
		return rdb.FieldDeadlines
	case bytes.EqualFold(command, []byte("FUNCTION")):
		return rdb.Functions
	case bytes.IndexByte(command, '.') > 0:
		return rdb.Modules
	}
	return ""
}

// maxExamples is how many skipped things of one feature a warning names.
const maxExamples = 10

// skips tallies what was skipped in the file that is being read.
type skips struct{ byFeature map[rdb.Feature]tally }

type tally struct {
	count    int
	examples []string
}

// inRDB returns nil, which skips nothing, if s is nil.
func (s *skips) inRDB(now int64) *rdb.Skip {
	if s == nil {
		return nil
	}
	return &rdb.Skip{Note: s.note, Now: now}
}

func (s *skips) note(content *rdb.Unsupported) {
	if s.byFeature == nil {
		s.byFeature = map[rdb.Feature]tally{}
	}
	t := s.byFeature[content.Feature]
	if t.count++; t.count <= maxExamples {
		example := content.Detail
		if content.Key != "" {
			example = fmt.Sprintf("key %.100q: %s", content.Key, example)
		}
		t.examples = append(t.examples, example)
	}
	s.byFeature[content.Feature] = t
}

// report warns once for each feature, and starts a new tally.
func (s *skips) report(logger *zap.Logger, path string) {
	if s == nil {
		return
	}
	for _, feature := range slices.Sorted(maps.Keys(s.byFeature)) {
		t := s.byFeature[feature]
		logger.Warn("skipped "+string(feature)+", which the next save or rewrite will not have",
			zap.String("file", path), zap.Int("count", t.count), zap.Strings("first", t.examples))
	}
	clear(s.byFeature)
}
