package server

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

func meshKick(c *command.Context) {
	sub := c.Args[2]
	if len(sub) > token.MaxSubjectBytes {
		c.Failf("ERR a token's sub has at most %d bytes, and this has %d", token.MaxSubjectBytes, len(sub))
		return
	}
	var result engine.KickResult
	c.Park(command.Wait{For: engine.Received(c.State, c.State.Kick(string(sub)), &result), Then: func(c *command.Context) {
		if len(result.Unreached) == 0 {
			c.Reply.Count(result.Closed)
		} else {
			c.Failf("UNREACHABLE closed %d, but got no answer from: %s", result.Closed, strings.Join(result.Unreached, ", "))
		}
	}})
}
