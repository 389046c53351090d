// Package acl holds users and what they may do, by the rules of Redis 7. It is passive: the
// engine's lock guards Users and Log, and a Rules never changes once made.
package acl

import (
	"slices"
	"strings"
)

// MaxCommands bounds the commands and subcommands of a Catalog.
const MaxCommands = 512

// CommandID is a command's place in the Catalog.
type CommandID uint16

// Catalog is the commands that rules can name. The zero value is empty.
type Catalog struct {
	commands []catalogEntry
	byName   map[string]CommandID
}

type catalogEntry struct {
	categories  Categories
	subcommands []CommandID
}

// Add appends a command, named in lower case. A subcommand is named "parent|child", and follows its parent.
func (c *Catalog) Add(name string, categories Categories) CommandID {
	if len(c.commands) == MaxCommands {
		panic("acl: raise MaxCommands")
	}
	if c.byName == nil {
		c.byName = map[string]CommandID{}
	}
	id := CommandID(len(c.commands))
	c.commands, c.byName[name] = append(c.commands, catalogEntry{categories: categories}), id
	if parent, _, isSub := strings.Cut(name, "|"); isSub {
		entry := &c.commands[c.byName[parent]]
		entry.subcommands = append(entry.subcommands, id)
	}
	return id
}

// onlyInRedis lists commands of Redis 7 and Valkey 8, some of which a node lacks. Rules that were written for those
// servers name them, as in "-debug", and must load. Such a rule has no effect.
var onlyInRedis = map[string]string{
	"": "asking debug failover geoadd geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro " +
		"geosearch geosearchstore hexpire hexpireat hexpiretime hpersist hpexpire hpexpireat hpexpiretime hpttl httl lolwut migrate " +
		"module pfdebug pfselftest psync readonly readwrite replconf replicaof restore-asking slaveof sync waitaof",
	"client": "capa getredir import-source trackinginfo",
	"cluster": "addslots addslotsrange bumpepoch count-failure-reports countkeysinslot delslots delslotsrange failover flushslots " +
		"forget getkeysinslot help info keyslot links meet myid myshardid nodes replicas replicate reset saveconfig " +
		"set-config-epoch setslot shards slaves slot-stats slots",
	"command":  "getkeysandflags",
	"config":   "rewrite",
	"function": "delete dump flush help kill list load restore stats",
	"memory":   "doctor malloc-stats purge",
	"module":   "help list load loadex unload",
	"script":   "show",
}

func isOnlyInRedis(name string) bool {
	parent, child, isSub := strings.Cut(name, "|")
	if !isSub {
		parent, child = "", name
	} else if parent == "" {
		return false
	}
	return slices.Contains(strings.Fields(onlyInRedis[parent]), child)
}
