package sharedkeys

import (
	"fmt"
	"maps"
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// sharedSettings are those that only the leader acts on, so CONFIG SET changes them on every voter.
var sharedSettings = []string{
	"notify-keyspace-events", "maxmemory", "maxmemory-policy", "maxmemory-samples", "lfu-log-factor", "lfu-decay-time",
	"tracking-table-max-keys", "busy-reply-threshold", "lua-time-limit", "max-script-memory",
}

func isSharedSetting(name []byte) bool {
	return slices.ContainsFunc(sharedSettings, func(shared string) bool { return command.Is(name, shared) })
}

// mixesSettings reports whether some of the names among the arguments of CONFIG SET are shared, and some are not.
func mixesSettings(pairs [][]byte) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if len(pair) == 2 && isSharedSetting(pair[0]) != isSharedSetting(pairs[0]) {
			return true
		}
	}
	return false
}

// settings is what CONFIG SET has changed for the cluster.
type settings struct {
	atStart []setting.Setting // of this node
	changed map[string]string
}

func (s *settings) note(name, value string) {
	if s.changed == nil {
		s.changed = map[string]string{}
	}
	s.changed[name] = value
}

func appendSetting(b []byte, name, value string) []byte {
	return appendString(appendString(append(b, recordSetting), []byte(name)), []byte(value))
}

func (s *settings) appendTo(b []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(s.changed)) {
		b = appendSetting(b, name, s.changed[name])
	}
	return b
}

// recordSettings follows a CONFIG SET on the leader.
func (k *Keys) recordSettings(pairs [][]byte) {
	all, _ := k.options.Settings.Draft()
	for pair := range slices.Chunk(pairs, 2) {
		if s, found := setting.Find(all, string(pair[0])); found {
			k.settings.note(s.Name, s.String())
			k.journal.records = appendSetting(k.journal.records, s.Name, s.String())
		}
	}
}

// applySetting repeats a leader's CONFIG SET. It passes over a setting of a later release.
func (k *Keys) applySetting(name, value string) error {
	k.settings.note(name, value)
	all, apply := k.options.Settings.Draft()
	s, found := setting.Find(all, name)
	if !found || !isSharedSetting([]byte(name)) || s.String() == value {
		return nil
	}
	err := s.Set(value)
	if err == nil {
		_, err = apply(k.state)
	}
	if err != nil {
		return fmt.Errorf("setting %s: %w", name, err)
	}
	return nil
}

// resetSettings goes back to those with which the node started.
func (k *Keys) resetSettings() error {
	for name := range k.settings.changed {
		if s, found := setting.Find(k.settings.atStart, name); found {
			if err := k.applySetting(name, s.String()); err != nil {
				return err
			}
		}
	}
	k.settings.changed = nil
	return nil
}
