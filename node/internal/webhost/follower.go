package webhost

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// A page is about what a stream holds for a browser that has stopped reading.
const (
	pageMessages = 1000
	pageBytes    = 64 << 10
)

// Follow implements web.Node.
func (h *Host) Follow(asked web.Subscription, cursorText string) (web.Follower, error) {
	cursor, err := history.ParseCursor(cmp.Or(cursorText, "$"))
	if err != nil {
		return nil, web.Refusal(err.Error())
	}
	if kept, err := h.admitFollower(asked, cursor); !kept {
		return nil, err
	}
	return &follower{
		engine: h.engine, stopping: h.options.Stopping, cursor: cursor, selection: history.Select(asked.Channels, asked.Patterns),
	}, nil
}

// admitFollower checks a request, and counts it as a history stream if it reports true.
func (h *Host) admitFollower(asked web.Subscription, cursor history.Cursor) (admitted bool, err error) {
	s := h.engine.AcquireOrBusy()
	defer h.engine.Release()
	allKept, notKept := true, ""
	for kind, names := range [...][]string{gossip.Channel: asked.Channels, gossip.Pattern: asked.Patterns} {
		for _, name := range names {
			if err := s.Settings().CheckName(gossip.Kind(kind), len(name)); err != nil {
				return false, web.Refusal(err.Error())
			}
			if allKept && !keeps(s, gossip.Kind(kind), name) {
				allKept, notKept = false, name
			}
			h.engine.YieldIfSpent()
		}
	}
	switch limit := s.Settings().MaxSubscriptions; {
	case len(asked.Channels)+len(asked.Patterns) > limit:
		return false, web.Refusal(fmt.Sprintf("the number of names exceeds max-subscriptions (%d)", limit))
	case !allKept && cursor.IsNow():
		return false, nil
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

// follower implements web.Follower, as a loop of HISTORY calls would.
type follower struct {
	engine    *engine.Engine
	stopping  <-chan struct{}
	cursor    history.Cursor
	selection *history.Selection
}

func (f *follower) Close() { f.engine.DoOrBusy((*engine.State).CloseHistoryStream) }

func (f *follower) Next(ctx context.Context, wait time.Duration) (history.Page, bool) {
	timeout := time.After(wait)
	s := f.engine.AcquireOrBusy()
	defer f.engine.Release()
	for timedOut := wait == 0; !f.ended(ctx); {
		if fetched := s.History.Fetching(); fetched != nil {
			f.await(ctx, fetched, nil)
			continue
		}
		page, complete := f.read(ctx, s.History)
		if !complete {
			break
		}
		if f.cursor = page.Next; !page.Empty() || timedOut {
			return page, true
		}
		woken := make(chan struct{})
		waiter := s.History.Wait(f.cursor, f.selection, func() { close(woken) })
		timedOut = f.await(ctx, woken, timeout)
		s.History.EndWait(waiter)
		f.cursor = waiter.Cursor
	}
	return history.Page{}, false
}

// read yields the lock between its steps, and gives up if the stream ends.
func (f *follower) read(ctx context.Context, store *history.Store) (page history.Page, complete bool) {
	for read := store.BeginRead(f.cursor, f.selection, pageMessages, pageBytes); !f.ended(ctx); f.engine.YieldIfSpent() {
		if page, complete = read.Step(); complete {
			break
		}
	}
	return page, complete
}

// await releases the lock until there is news, the timeout passes or the stream ends.
func (f *follower) await(ctx context.Context, news <-chan struct{}, timeout <-chan time.Time) (timedOut bool) {
	f.engine.Release()
	defer f.engine.AcquireOrBusy()
	select {
	case <-timeout:
		return true
	case <-news:
	case <-ctx.Done():
	case <-f.stopping:
	}
	return false
}

func (f *follower) ended(ctx context.Context) bool {
	select {
	case <-f.stopping:
		return true
	default:
		return ctx.Err() != nil
	}
}
