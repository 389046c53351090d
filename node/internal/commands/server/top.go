package server

import (
	"math"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/top"
)

func meshTop(c *command.Context) {
	query := top.DefaultQuery
	for options := c.Args[2:]; len(options) > 0; options = options[2:] {
		if len(options) == 1 || len(c.Args) > 6 {
			c.Fail(command.ErrSyntax)
			return
		}
		if err := query.Set(string(command.Excerpt(options[0])), string(command.Excerpt(options[1]))); err != nil {
			c.Fail("ERR " + err.Error())
			return
		}
	}
	round := c.State.AskTop()
	answer := func(c *command.Context) { replyTop(c.Reply, round.Report(query)) }
	if round.Finished() {
		answer(c)
	} else {
		c.Park(command.Wait{For: engine.Received(c.State, round.Done(), new(struct{})), Then: answer})
	}
}

func replyTop(w *reply.Writer, r top.Report) {
	w.Map(8)
	w.BulkString("nodes")
	w.Strings(r.Nodes)
	w.BulkString("missing")
	w.Map(len(r.Missing))
	for _, m := range r.Missing {
		w.TextField(m.Node, string(m.Reason))
	}
	w.BulkString("estimated")
	w.Flag(r.Estimated)
	rateFields(w, r.Rate)

	w.BulkString("channels")
	w.Array(len(r.Channels))
	for _, channel := range r.Channels {
		w.Map(4)
		w.TextField("name", string(channel.Name))
		w.BulkString("shard")
		w.Flag(channel.Shard)
		rateFields(w, channel.Rate)
	}
	w.BulkString("publishers")
	w.Array(len(r.Publishers))
	for _, p := range r.Publishers {
		w.Map(10)
		clientFields(w, p.Client)
		w.IntField("closed", int64(p.Closed))
		rateFields(w, p.Rate)
		w.TextField("channel", string(p.Channel))
		w.IntField("channel-percent", int64(p.ChannelPercent))
	}
	w.BulkString("subscribers")
	w.Array(len(r.Subscribers))
	for _, s := range r.Subscribers {
		w.Map(6)
		clientFields(w, s.Client)
		w.IntField("pending-bytes", s.PendingBytes)
	}
}

// rateFields writes two fields of a map. It rounds up, so that a rate is 0 only without messages.
func rateFields(w *reply.Writer, r top.Rate) {
	w.IntField("messages-per-sec", int64(math.Ceil(r.Messages)))
	w.IntField("bytes-per-sec", int64(math.Ceil(r.Bytes)))
}

// clientFields writes five fields of a map.
func clientFields(w *reply.Writer, c top.Client) {
	w.TextField("node", c.Node)
	w.IntField("id", c.ID)
	w.TextField("addr", string(c.Addr))
	w.TextField("name", string(c.Name))
	w.TextField("user", string(c.User))
}
