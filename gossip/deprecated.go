package gossip

import (
	"context"
	"io"
)

// Keeper is HistoryStore with Settle for Evict and Donate for ServeFetch.
//
// Deprecated: Use HistoryStore.
type Keeper interface {
	Patterns() []string
	Keep(origin, seq uint64, channel, payload []byte)
	Linked(origin, skipped uint64)
	Left(origin uint64)
	Lost(origin uint64)
	Settle()
	Donate(stream io.ReadWriter) error
}

type keeperAdapter struct{ Keeper }

func (k keeperAdapter) Evict()                                { k.Settle() }
func (k keeperAdapter) ServeFetch(stream io.ReadWriter) error { return k.Donate(stream) }

// DonorsLocked calls HistoryPeersLocked.
//
// Deprecated: Use HistoryPeersLocked.
func (m *Mesh) DonorsLocked() (origins []uint64) { return m.HistoryPeersLocked() }

// AskKeeper calls FetchHistory.
//
// Deprecated: Use FetchHistory.
func (m *Mesh) AskKeeper(ctx context.Context, origin uint64, talk func(io.ReadWriter) error) error {
	return m.FetchHistory(ctx, origin, talk)
}
