package connection

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

var trackingCommands = []command.Spec{
	command.Define("client|tracking", clientTracking, -3, command.ShapesCommands, command.NoKeys, "ON|OFF [OPTIN|OPTOUT] [NOLOOP]", "Sends a RESP3 client an invalidation when a key that it has read changes."),
	command.Define("client|caching", clientCaching, 3, command.ShapesCommands, command.NoKeys, "YES|NO", "Opts the next command in to tracking, or out of it."),
}

func clientTracking(c *command.Context) {
	var optIn, optOut, noLoop bool
	for _, option := range c.Args[3:] {
		switch {
		case command.Is(option, "optin"):
			optIn = true
		case command.Is(option, "optout"):
			optOut = true
		case command.Is(option, "noloop"):
			noLoop = true
		case command.Is(option, "bcast"), command.Is(option, "prefix"), command.Is(option, "redirect"):
			c.Failf("ERR CLIENT TRACKING option '%s' is not supported", option)
			return
		default:
			c.Fail(command.ErrSyntax)
			return
		}
	}
	switch now := c.Client.Tracking.Mode; {
	case command.Is(c.Args[2], "off"):
		c.Repeat(func() bool { return c.State.StopTrackingStep(c.Client) }, func(c *command.Context) { c.Reply.OK() })
	case !command.Is(c.Args[2], "on"):
		c.Fail(command.ErrSyntax)
	case optIn && optOut:
		c.Fail("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case optIn && now == engine.TrackingOptOut, optOut && now == engine.TrackingOptIn:
		c.Fail("ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then re-enabling it with a different mode.")
	default:
		mode := engine.TrackingAll
		if optIn {
			mode = engine.TrackingOptIn
		} else if optOut {
			mode = engine.TrackingOptOut
		}
		c.State.StartTracking(c.Client, mode, noLoop)
		c.Reply.OK()
	}
}

func clientCaching(c *command.Context) {
	switch mode, yes := c.Client.Tracking.Mode, command.Is(c.Args[2], "yes"); {
	case mode == engine.TrackingOff:
		c.Fail("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !command.Is(c.Args[2], "no"):
		c.Fail(command.ErrSyntax)
	case yes && mode != engine.TrackingOptIn:
		c.Fail("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && mode != engine.TrackingOptOut:
		c.Fail("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	default:
		c.Client.Tracking.Opted = true
		c.Reply.OK()
	}
}
