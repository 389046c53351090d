package webhost

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// A page is about what a stream holds for a browser that has stopped reading.
const (
	pageMessages = 1000
	pageBytes    = 64 << 10
)

func (c *caller) OpenHistory(asked web.Subscription, cursorText string) (web.HistoryStream, error) {
	cursor, err := history.ParseCursor(cmp.Or(cursorText, "$"))
	if err != nil {
		return nil, web.Refusal(err.Error())
	}
	if kept, err := c.admitHistoryStream(asked, cursor); !kept {
		return nil, err
	}
	return &historyStream{
		caller: c, asked: asked, stopping: c.options.Stopping, cursor: cursor, selection: history.Select(asked.Channels, asked.Patterns),
	}, nil
}

// admitHistoryStream checks a request, and counts it as a history stream if it reports true.
func (c *caller) admitHistoryStream(asked web.Subscription, cursor history.Cursor) (admitted bool, err error) {
	s := c.engine.AcquireOrBusy()
	defer c.engine.Release()
	if err := c.forbid(s, c.streamDenial(asked, false)); err != nil {
		return false, err
	}
	allKept, notKept := true, ""
	for kind, names := range [...][]string{gossip.Channel: asked.Channels, gossip.Pattern: asked.Patterns} {
		for _, name := range names {
			if err := s.Settings().CheckName(gossip.Kind(kind), len(name)); err != nil {
				return false, web.Refusal(err.Error())
			}
			if allKept && !keeps(s, gossip.Kind(kind), name) {
				allKept, notKept = false, name
			}
			c.engine.YieldIfSpent()
		}
	}
	denial := c.streamDenial(asked, true)
	switch limit := s.Settings().MaxSubscriptions; {
	case len(asked.Channels)+len(asked.Patterns) > limit:
		return false, web.Refusal(fmt.Sprintf("the number of names exceeds max-subscriptions (%d)", limit))
	case (!allKept || denial.Reason != acl.Permitted) && cursor.IsNow():
		return false, nil
	case denial.Reason != acl.Permitted:
		return false, c.forbid(s, denial)
	case !allKept:
		return false, web.Refusal(fmt.Sprintf("a cursor needs kept channels, and no --history pattern covers %.128q", notKept))
	}
	err = s.OpenHistoryStream()
	return err == nil, admissionError(err)
}

func keeps(s *engine.State, kind gossip.Kind, name string) bool {
	if kind == gossip.Channel {
		return s.Keeps([]byte(name))
	}
	return s.History != nil && name != engine.EventsChannel && s.History.KeepsAll(name)
}

// historyStream implements web.HistoryStream, as a loop of HISTORY calls would.
type historyStream struct {
	*caller
	asked     web.Subscription
	checked   *acl.Rules // that last permitted it
	stopping  <-chan struct{}
	cursor    history.Cursor
	selection *history.Selection
}

func (r *historyStream) Close() { r.engine.DoOrBusy((*engine.State).CloseHistoryStream) }

func (r *historyStream) Next(ctx context.Context, wait time.Duration) (history.Page, bool) {
	timeout := time.After(wait)
	s := r.engine.AcquireOrBusy()
	defer r.engine.Release()
	for timedOut := wait == 0; !r.ended(ctx); {
		if fetched := s.History.Fetching(); fetched != nil {
			r.await(ctx, fetched, nil)
			continue
		}
		page, complete := r.read(ctx, s.History)
		if !complete {
			break
		}
		if r.cursor = page.Next; !page.Empty() || timedOut {
			return page, true
		}
		woken := make(chan struct{})
		waiter := s.History.Wait(r.cursor, r.selection, func() { close(woken) })
		timedOut = r.await(ctx, woken, timeout)
		s.History.EndWait(waiter)
		r.cursor = waiter.Cursor
	}
	return history.Page{}, false
}

// read yields the lock between its steps, and gives up if the stream ends.
func (r *historyStream) read(ctx context.Context, store *history.Store) (page history.Page, complete bool) {
	for read := store.BeginRead(r.cursor, r.selection, pageMessages, pageBytes); !r.ended(ctx); r.engine.YieldIfSpent() {
		if page, complete = read.Step(); complete {
			break
		}
	}
	return page, complete
}

// await releases the lock until ready is closed, the timeout passes or the stream ends.
func (r *historyStream) await(ctx context.Context, ready <-chan struct{}, timeout <-chan time.Time) (timedOut bool) {
	r.engine.Release()
	defer r.engine.AcquireOrBusy()
	select {
	case <-timeout:
		return true
	case <-ready:
	case <-ctx.Done():
	case <-r.stopping:
	}
	return false
}

// ended is called under the lock.
func (r *historyStream) ended(ctx context.Context) bool {
	if r.checked != r.user.Rules {
		if r.streamDenial(r.asked, false).Reason != acl.Permitted || r.streamDenial(r.asked, true).Reason != acl.Permitted {
			return true
		}
		r.checked = r.user.Rules
	}
	select {
	case <-r.stopping:
		return true
	default:
		return ctx.Err() != nil
	}
}
