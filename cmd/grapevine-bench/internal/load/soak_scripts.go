package load

import (
	"context"
	"crypto/sha1"
	"fmt"
	"strconv"
)

const (
	scriptKey, scriptChannel = "soak.script.count", "soak.script"
	// countScript counts up a key, and publishes and returns the count.
	countScript = `local n = redis.call('INCR', KEYS[1]) redis.call('PUBLISH', ARGV[1], n) return n`
	// sumScript has a place for a number, which makes it another script.
	sumScript = `return cjson.encode({sum = tonumber(redis.call('GET', KEYS[1])) + %d})`
	// sumScripts is few enough that the script cache has them all within the warm-up.
	sumScripts = 200
)

var countScriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(countScript)))

// scripts has a caller and a subscriber on each node.
type scripts struct {
	callers, subscribers []*conn
	// count is the value of scriptKey.
	count int
}

func (r *run) openScripts(ctx context.Context) (s *scripts, err error) {
	s = new(scripts)
	if s.callers, err = r.dialAll(ctx, len(r.target.Addrs)); err != nil {
		return nil, err
	}
	if s.subscribers, err = r.dialAll(ctx, len(r.target.Addrs)); err != nil {
		return nil, err
	}
	for _, c := range s.subscribers {
		if err := c.ask(arrayReply(bulkReply("subscribe"), bulkReply(scriptChannel), integerReply(1)), "SUBSCRIBE", scriptChannel); err != nil {
			return nil, err
		}
	}
	return s, s.callers[0].ask(bulkReply(countScriptSHA), "SCRIPT", "LOAD", countScript)
}

// step runs three scripts through the next node. Two of them publish.
func (s *scripts) step(context.Context) (int, error) {
	turn := s.count / 2
	first, second, addend := s.count+1, s.count+2, turn%sumScripts
	s.count = second
	var e exchange
	e.add(integerReply(first), "EVALSHA", countScriptSHA, "1", scriptKey, scriptChannel)
	e.add(integerReply(second), "EVAL", countScript, "1", scriptKey, scriptChannel)
	e.add(bulkReply(fmt.Sprintf(`{"sum":%d}`, second+addend)), "EVAL", fmt.Sprintf(sumScript, addend), "1", scriptKey)
	if err := e.on(s.callers[turn%len(s.callers)]); err != nil {
		return 0, err
	}
	due := append(bulksReply("message", scriptChannel, strconv.Itoa(first)), bulksReply("message", scriptChannel, strconv.Itoa(second))...)
	for _, c := range s.subscribers {
		if err := c.expect(due); err != nil {
			return 0, err
		}
	}
	return 3, nil
}
