package node

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/resp"
)

type trackingMode uint8

const (
	trackingOff trackingMode = iota
	trackingAll
	trackingOptIn
	trackingOptOut
)

// trackingState is a client's CLIENT TRACKING.
type trackingState struct {
	mode   trackingMode
	noLoop bool
	opted  bool // CLIENT CACHING has reversed the mode for the next command or transaction
}

func trackingCommands() []*commandEntry {
	return inGroup(command.Connection,
		define("client|tracking", -3, 0, clientTracking, "ON|OFF [OPTIN|OPTOUT] [NOLOOP]", "Sends a RESP3 client an invalidation when a key that it has read changes."),
		define("client|caching", 3, 0, clientCaching, "YES|NO", "Opts the next command in to tracking, or out of it."),
	)
}

func clientTracking(c *client, args [][]byte) {
	var optIn, optOut, noLoop bool
	for _, option := range args[3:] {
		switch {
		case is(option, "optin"):
			optIn = true
		case is(option, "optout"):
			optOut = true
		case is(option, "noloop"):
			noLoop = true
		case is(option, "bcast"), is(option, "prefix"), is(option, "redirect"):
			c.out.Error(fmt.Sprintf("ERR CLIENT TRACKING option '%s' is not supported", option))
			return
		default:
			c.out.Error(errSyntax)
			return
		}
	}
	switch now := c.tracking.mode; {
	case is(args[2], "off"):
		c.stopTracking()
		c.out.OK()
	case !is(args[2], "on"):
		c.out.Error(errSyntax)
	case optIn && optOut:
		c.out.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case optIn && now == trackingOptOut, optOut && now == trackingOptIn:
		c.out.Error("ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then re-enabling it with a different mode.")
	default:
		c.tracking.mode, c.tracking.noLoop = trackingAll, noLoop
		if optIn {
			c.tracking.mode = trackingOptIn
		} else if optOut {
			c.tracking.mode = trackingOptOut
		}
		c.node.tracking.Start(c)
		c.out.OK()
	}
}

func clientCaching(c *client, args [][]byte) {
	switch mode, yes := c.tracking.mode, is(args[2], "yes"); {
	case mode == trackingOff:
		c.out.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !is(args[2], "no"):
		c.out.Error(errSyntax)
	case yes && mode != trackingOptIn:
		c.out.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && mode != trackingOptOut:
		c.out.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	default:
		c.tracking.opted = true
		c.out.OK()
	}
}

// afterCommand ends the effect of CLIENT CACHING, which lasts through CLIENT
// commands and a transaction.
func (s *trackingState) afterCommand(e *commandEntry, inTransaction bool) {
	if s.opted && !inTransaction && (e == nil || !strings.HasPrefix(e.Name, "client|")) {
		s.opted = false
	}
}

func (c *client) stopTracking() {
	c.node.tracking.Stop(c)
	c.tracking = trackingState{}
}

// trackReads remembers the keys of a command that only reads, if the client asked for that.
func (c *client) trackReads(keys command.Keys, args [][]byte) {
	n, s := c.node, c.tracking
	if s.mode == trackingOptIn && !s.opted || s.mode == trackingOptOut && s.opted {
		return
	}
	for key := range keys.In(args) {
		n.tracking.Remember(c, key)
	}
	if limit := n.config.TrackingTableMaxKeys; limit > 0 && n.tracking.Keys() > limit {
		n.tracking.Shrink(limit)
	}
}

const invalidationHeader = ">2\r\n$10\r\ninvalidate\r\n"

func (c *client) invalidate(key string) {
	c.pushInvalidation(resp.AppendBulkString(append(c.node.scratch[:0], invalidationHeader+"*1\r\n"...), key))
}

func (c *client) invalidateAll() {
	c.pushInvalidation(resp.AppendNull(append(c.node.scratch[:0], invalidationHeader...), resp.RESP3))
}

// pushInvalidation sends a frame that was built in the node's scratch space.
// RESP2 has no way to carry it. It counts in full against the limit for messages.
func (c *client) pushInvalidation(frame []byte) {
	if c.node.keepScratch(frame); c.out.Version() == resp.RESP3 {
		c.node.broker.Settle()
		c.out.Messages(outbox.Delivery{Size: len(frame)}).Append(frame)
	}
}
