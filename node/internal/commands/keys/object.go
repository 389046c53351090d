package keys

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

var secondKey = command.Keys{First: 2, Last: 2, Step: 1}

var objectCommands = []command.Spec{
	command.Define("object", nil, -2, 0, command.NoKeys, "", "Tells how a key is stored and used."),
	command.Define("object|encoding", inspect(objectEncoding), 3, reads, secondKey.For(command.Inspecting), "key", "Names the encoding that Redis would choose for a value."),
	command.Define("object|idletime", inspect(objectIdleTime), 3, reads, secondKey.For(command.Inspecting), "key", "Tells how many seconds ago a key was last used."),
	command.Define("object|freq", inspect(objectFrequency), 3, reads, secondKey.For(command.Inspecting), "key", "Tells how often a key is used, under an LFU policy."),
	command.Define("object|refcount", inspect(func(c *command.Context, _ keyspace.Value) { c.Reply.Int(1) }), 3, reads, secondKey.For(command.Inspecting), "key", "Answers 1, since keys share no values."),
}

func inspect(describe func(*command.Context, keyspace.Value)) command.Handler {
	return func(c *command.Context) {
		// As in Redis, a miss is counted but not announced.
		if value := c.DB().Lookup(c.Args[2], keyspace.Quietly); value != nil {
			c.Store.Stats.Hits++
			describe(c, *value)
		} else {
			c.Store.Stats.Misses++
			c.Reply.Null()
		}
	}
}

const policyNote = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func objectIdleTime(c *command.Context, _ keyspace.Value) {
	if c.Store.Eviction.Policy.ByFrequency() {
		c.Fail("ERR An LFU maxmemory policy is selected, idle time not tracked." + policyNote)
	} else {
		c.Reply.Int(c.DB().Idle(c.Args[2]))
	}
}

func objectFrequency(c *command.Context, _ keyspace.Value) {
	if c.Store.Eviction.Policy.ByFrequency() {
		c.Reply.Int(int64(c.DB().Frequency(c.Args[2])))
	} else {
		c.Fail("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + policyNote)
	}
}

// The most that Redis 7.2's compact encodings hold by default.
const (
	embeddedBytes   = 44
	listpackBytes   = 8 << 10 // of a list
	listpackText    = 64      // of one member, field or value
	listpackMembers = 128
	listpackFields  = 512
	intsetMembers   = 512
)

func objectEncoding(c *command.Context, value keyspace.Value) {
	c.Reply.BulkString(encodingOf(&value))
}

// encodingOf looks at no more elements than a compact encoding holds.
func encodingOf(value *keyspace.Value) string {
	short := func(e keyspace.Element) bool { return max(len(e.Name), len(e.Value)) <= listpackText }
	integer := func(e keyspace.Element) bool { return short(e) && isInteger([]byte(e.Name)) }
	const listpackFrame, itemFrame = 7, 2
	size := listpackFrame
	withinNode := func(e keyspace.Element) bool {
		size += len(e.Name) + itemFrame
		return size <= listpackBytes
	}
	switch kind, content := value.Type(), value.Collection(); {
	case kind == keyspace.TypeString && isInteger(value.Bytes()):
		return "int"
	case kind == keyspace.TypeString && len(value.Bytes()) <= embeddedBytes:
		return "embstr"
	case kind == keyspace.TypeSet && fewAndAll(content, intsetMembers, integer):
		return "intset"
	case kind == keyspace.TypeList && fewAndAll(content, listpackBytes/itemFrame, withinNode),
		kind == keyspace.TypeHash && fewAndAll(content, listpackFields, short),
		(kind == keyspace.TypeSet || kind == keyspace.TypeSortedSet) && fewAndAll(content, listpackMembers, short):
		return "listpack"
	default:
		return generalEncodings[kind.String()]
	}
}

var generalEncodings = map[string]string{
	"string": "raw", "list": "quicklist", "set": "hashtable", "hash": "hashtable", "zset": "skiplist", "stream": "stream",
}

func isInteger(text []byte) bool {
	_, ok := resp.ParseInt(text)
	return ok
}

func fewAndAll(collection keyspace.Collection, most int, fits func(keyspace.Element) bool) bool {
	if collection.Len() > most {
		return false
	}
	for element := range collection.Elements() {
		if !fits(element) {
			return false
		}
	}
	return true
}
