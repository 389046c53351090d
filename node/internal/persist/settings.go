package persist

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
)

// Files names the files. It is fixed at the start.
type Files struct {
	Dir            string
	DBFilename     string
	AppendDirname  string
	AppendFilename string
	Start          Start
}

func (f Files) validate() error {
	for _, setting := range [][2]string{
		{"dbfilename", f.DBFilename}, {"appenddirname", f.AppendDirname}, {"appendfilename", f.AppendFilename},
	} {
		if !aof.IsFileName(setting[1]) {
			return fmt.Errorf("%s must be a name without a path, not %q", setting[0], setting[1])
		}
	}
	return nil
}

const tempPrefix = "temp-"

func (f Files) dump() string             { return filepath.Join(f.Dir, f.DBFilename) }
func (f Files) tempDump() string         { return filepath.Join(f.Dir, tempPrefix+f.DBFilename) }
func (f Files) logDir() string           { return filepath.Join(f.Dir, f.AppendDirname) }
func (f Files) inLog(name string) string { return filepath.Join(f.logDir(), name) }
func (f Files) manifest() string         { return f.inLog(f.AppendFilename + ".manifest") }
func (f Files) tempManifest() string     { return f.inLog(tempPrefix + f.AppendFilename + ".manifest") }

// singleFileLog is where Redis kept its whole log before version 7.
func (f Files) singleFileLog() string { return filepath.Join(f.Dir, f.AppendFilename) }

// Settings holds what may change at run time, under Redis's names.
type Settings struct {
	Save                     Rules
	StopWritesOnBgsaveError  bool
	AppendOnly               bool
	AppendFsync              Fsync
	NoAppendFsyncOnRewrite   bool
	AutoAOFRewritePercentage int64 // 0 turns automatic rewrites off
	AutoAOFRewriteMinSize    int64
	// SkipUnsupported makes Open leave out what a node cannot hold, rather than fail.
	SkipUnsupported bool
}

// Fsync is a value of appendfsync.
type Fsync journal.Policy

// The values of appendfsync.
const (
	FsyncEverysec = Fsync(journal.EverySecond)
	FsyncAlways   = Fsync(journal.Always)
	FsyncNo       = Fsync(journal.Never)
)

var fsyncNames = [...]string{FsyncEverysec: "everysec", FsyncAlways: "always", FsyncNo: "no"}

// ParseFsync reads a value of appendfsync.
func ParseFsync(text string) (Fsync, error) {
	i := slices.Index(fsyncNames[:], strings.ToLower(strings.TrimSpace(text)))
	if i < 0 {
		return 0, errors.New("argument(s) must be one of the following: everysec, always, no")
	}
	return Fsync(i), nil
}

func (f Fsync) String() string { return fsyncNames[f] }

// Rule asks for a snapshot once the last is Seconds old and Changes behind.
type Rule struct{ Seconds, Changes int64 }

// Rules is a value of save.
type Rules []Rule

const errSaveRules ReplyError = "Invalid save parameters"

// ParseRules reads pairs of seconds and changes. No text means no rules, as does
// the pair of quotes that is left of `--save ""` where no shell removes them.
func ParseRules(text string) (Rules, error) {
	words := strings.Fields(strings.Trim(strings.TrimSpace(text), `"'`))
	if len(words)%2 != 0 {
		return nil, errSaveRules
	}
	var rules Rules
	for pair := range slices.Chunk(words, 2) {
		seconds, badSeconds := strconv.ParseInt(pair[0], 10, 64)
		changes, badChanges := strconv.ParseInt(pair[1], 10, 64)
		if badSeconds != nil || badChanges != nil || seconds < 1 || changes < 0 {
			return nil, errSaveRules
		}
		rules = append(rules, Rule{Seconds: seconds, Changes: changes})
	}
	return rules, nil
}

// String spells the rules as CONFIG GET does.
func (r Rules) String() string {
	pairs := make([]string, len(r))
	for i, rule := range r {
		pairs[i] = fmt.Sprint(rule.Seconds, rule.Changes)
	}
	return strings.Join(pairs, " ")
}

func (r Rules) met(age time.Duration, changes int64) bool {
	return slices.ContainsFunc(r, func(rule Rule) bool {
		return int64(age/time.Second) >= rule.Seconds && changes >= rule.Changes
	})
}

// hasGrownEnough reports whether a log of the given size is due for a rewrite.
func (s Settings) hasGrownEnough(size, base int64) bool {
	growth := 100 * float64(size-base) / math.Max(float64(base), 1)
	return s.AutoAOFRewritePercentage > 0 && size > s.AutoAOFRewriteMinSize && growth >= float64(s.AutoAOFRewritePercentage)
}
