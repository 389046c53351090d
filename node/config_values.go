package node

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// Size is a number of bytes.
type Size int64

var sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

// UnmarshalText reads a size with Redis's units: k, m and g are powers of 1000,
// and kb, mb and gb of 1024.
func (s *Size) UnmarshalText(text []byte) error {
	lower := strings.ToLower(string(text))
	digits := strings.TrimRight(lower, "bkmg ")
	unit, known := sizeUnits[strings.TrimSpace(lower[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || !known || int64(n) > math.MaxInt64/unit {
		return errors.New("argument must be a memory value")
	}
	*s = Size(int64(n) * unit)
	return nil
}

// Permissions is the setting unixsocketperm. The zero value leaves them to the umask.
type Permissions struct{ mode fs.FileMode }

// UnmarshalText reads an octal number, as chmod does.
func (p *Permissions) UnmarshalText(text []byte) error {
	mode, err := strconv.ParseUint(string(text), 8, 9)
	if err != nil {
		return errors.New("argument must be an octal number between 0 and 777")
	}
	p.mode = fs.FileMode(mode)
	return nil
}

// String spells the permissions as CONFIG GET does.
func (p Permissions) String() string { return strconv.FormatUint(uint64(p.mode), 8) }

// ClientMemory is the setting maxmemory-clients. The zero value is auto.
type ClientMemory struct {
	given   bool
	size    Size
	percent int // of maxmemory, in place of size
}

// UnmarshalText reads auto, a size, or a percentage.
func (m *ClientMemory) UnmarshalText(text []byte) error {
	*m = ClientMemory{given: !strings.EqualFold(string(text), "auto")}
	if digits, isShare := strings.CutSuffix(string(text), "%"); isShare {
		percent, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 31)
		if m.percent = int(percent); err == nil && percent > 100 {
			return errors.New("percentage argument must be less or equal to 100")
		} else if err == nil {
			return nil
		}
	} else if !m.given || m.size.UnmarshalText(text) == nil {
		return nil
	}
	return errors.New("argument must be a memory or percent value")
}

// String spells the limit as CONFIG GET does.
func (m ClientMemory) String() string {
	switch {
	case !m.given:
		return "auto"
	case m.percent > 0:
		return strconv.Itoa(m.percent) + "%"
	}
	return strconv.FormatInt(int64(m.size), 10)
}

// within turns auto into a size, for a process that may use so much memory.
func (m ClientMemory) within(memory int64) ClientMemory {
	if !m.given {
		return ClientMemory{given: true, size: Size(memory / 2)}
	}
	return m
}

func (m ClientMemory) bytes(maxMemory Size) int64 {
	return int64(m.size) + int64(maxMemory)/100*int64(m.percent)
}

// OutputLimit bounds what waits to be written to one client. It is closed above
// Hard, or after SoftFor above Soft. A size of 0 is no limit.
type OutputLimit struct {
	Hard, Soft Size
	SoftFor    time.Duration
}

// OutputLimits is the setting client-output-buffer-limit.
type OutputLimits struct {
	// Normal bounds replies, and output that the node itself is holding back.
	Normal OutputLimit
	// PubSub bounds messages.
	PubSub OutputLimit

	replica OutputLimit // kept only for tools that write back what CONFIG GET gave them
}

// UnmarshalText changes the classes that the text names.
func (l *OutputLimits) UnmarshalText(text []byte) error {
	words := strings.Fields(strings.ToLower(string(text)))
	if len(words) == 0 || len(words)%4 != 0 {
		return redisError("Wrong number of arguments in buffer limit configuration.")
	}
	for ; len(words) > 0; words = words[4:] {
		limit := map[string]*OutputLimit{"normal": &l.Normal, "pubsub": &l.PubSub, "slave": &l.replica, "replica": &l.replica}[words[0]]
		if limit == nil {
			return redisError("Invalid client class specified in buffer limit configuration.")
		}
		seconds, err := strconv.ParseUint(words[3], 10, 31)
		if errors.Join(err, limit.Hard.UnmarshalText([]byte(words[1])), limit.Soft.UnmarshalText([]byte(words[2]))) != nil {
			return redisError("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		limit.SoftFor = time.Duration(seconds) * time.Second
	}
	return nil
}

// String spells the limits as CONFIG GET does, in whole seconds.
func (l OutputLimits) String() string {
	spell := func(l OutputLimit) string {
		return fmt.Sprintf("%d %d %d", l.Hard, l.Soft, (l.SoftFor+time.Second-1)/time.Second)
	}
	return fmt.Sprintf("normal %s slave %s pubsub %s", spell(l.Normal), spell(l.replica), spell(l.PubSub))
}

// redisError is an error in Redis's wording, capitals and full stops included.
type redisError string

func (e redisError) Error() string { return string(e) }

// GapAction is what a node does for its subscribers when messages may have been lost.
type GapAction string

const (
	// GapNotify publishes an event on the node's channel __grapevine__:events.
	GapNotify GapAction = "notify"
	// GapDisconnect does that and then closes every subscriber of the node.
	GapDisconnect GapAction = "disconnect"
)

// UnmarshalText reads an action in any letter case.
func (a *GapAction) UnmarshalText(text []byte) error {
	return setting.OneOf(a, text, GapNotify, GapDisconnect)
}

// LogLevel is one of Redis's levels: debug, verbose, notice, warning or nothing.
type LogLevel string

// UnmarshalText reads a level in any letter case. It takes "info" and "warn",
// as the log itself spells them, too.
func (l *LogLevel) UnmarshalText(text []byte) error {
	if level, isAlias := map[string]LogLevel{"info": "notice", "warn": "warning"}[strings.ToLower(string(text))]; isAlias {
		text = []byte(level)
	}
	return setting.OneOf(l, text, "debug", "verbose", "notice", "warning", "nothing")
}

func (l LogLevel) zap() zapcore.Level {
	switch l {
	case "notice":
		return zapcore.InfoLevel
	case "warning":
		return zapcore.WarnLevel
	case "nothing":
		return zapcore.FatalLevel + 1
	}
	return zapcore.DebugLevel
}

// EvictionPolicy is the setting maxmemory-policy.
type EvictionPolicy string

// UnmarshalText reads a policy in any letter case.
func (p *EvictionPolicy) UnmarshalText(text []byte) error {
	return setting.OneOf((*string)(p), text, keyspace.PolicyNames...)
}

// KeyspaceEvents is the setting notify-keyspace-events. The zero value is none.
type KeyspaceEvents struct{ classes keyspace.Class }

// UnmarshalText reads Redis's letters, in which case matters.
func (e *KeyspaceEvents) UnmarshalText(text []byte) (err error) {
	e.classes, err = keyspace.ParseClass(string(text))
	return err
}

// String spells the events as CONFIG GET does.
func (e KeyspaceEvents) String() string { return e.classes.String() }

// SaveRules is the setting save. The zero value is no rules.
type SaveRules struct{ rules persist.Rules }

// UnmarshalText reads pairs of seconds and changes.
func (r *SaveRules) UnmarshalText(text []byte) (err error) {
	r.rules, err = persist.ParseRules(string(text))
	return err
}

// String spells the rules as CONFIG GET does.
func (r SaveRules) String() string { return r.rules.String() }

// FsyncPolicy is the setting appendfsync: always, everysec or no.
type FsyncPolicy string

// UnmarshalText reads a policy in any letter case.
func (p *FsyncPolicy) UnmarshalText(text []byte) error {
	policy, err := persist.ParseFsync(string(text))
	*p = FsyncPolicy(policy.String())
	return err
}
