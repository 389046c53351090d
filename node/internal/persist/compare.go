package persist

import (
	"bufio"
	"cmp"
	"context"
	"hash/maphash"
	"io"
	"os"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// holdsLoadedKeys reports whether a snapshot file has the same live keys as the dataset.
func (m *Manager) holdsLoadedKeys(ctx context.Context, path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	d := newDigester()
	if m.settings.SkipUnsupported {
		d.skip = &rdb.Skip{Note: func(*rdb.Unsupported) {}}
	}
	ofFile, err := d.digest(ctx, file)
	if err != nil {
		return false, err
	}

	m.lock.Lock()
	snapshot := m.data.SnapshotLocked()
	m.lock.Unlock()
	encoded, out := io.Pipe()
	var encoding sync.WaitGroup
	encoding.Go(func() {
		w := rdb.NewWriter(out)
		out.CloseWithError(cmp.Or(snapshot.Encode(w), w.Finish()))
	})
	ofDataset, err := d.digest(ctx, encoded)
	encoded.Close()
	encoding.Wait()
	m.lock.Lock()
	snapshot.ReleaseLocked()
	m.lock.Unlock()
	return err == nil && ofFile == ofDataset, err
}

// digester sums up the keys that are live at one time, whatever their order and encoding.
type digester struct {
	seed maphash.Seed
	now  int64
	skip *rdb.Skip
}

func newDigester() digester { return digester{seed: maphash.MakeSeed(), now: time.Now().UnixMilli()} }

func (d digester) digest(ctx context.Context, in io.Reader) (sum uint64, err error) {
	_, err = rdb.ReadSkipping(bufio.NewReaderSize(in, loadChunk), func(entry rdb.Entry) error {
		if at := entry.Key.Deadline; at == 0 || at >= d.now {
			sum += d.ofEntry(entry)
		}
		return ctx.Err()
	}, d.skip)
	return sum, err
}

func (d digester) ofEntry(entry rdb.Entry) uint64 {
	type placedElement struct {
		rdb.Element
		index int // in a list; the other types have no order
	}
	type summary struct {
		key     rdb.Key
		of      rdb.Type
		content uint64
	}
	var content uint64
	switch entry.Type {
	case rdb.String:
		content = maphash.Bytes(d.seed, entry.Value)
	case rdb.Stream:
		content = d.ofStream(entry.Stream)
	}
	for i, element := range entry.Elements {
		if entry.Type != rdb.List {
			i = 0
		}
		content += maphash.Comparable(d.seed, placedElement{element, i})
	}
	return maphash.Comparable(d.seed, summary{entry.Key, entry.Type, content})
}

// ofStream leaves out the times and counters that replaying a log does not bring back exactly.
func (d digester) ofStream(s *stream.Stream) uint64 {
	var sum maphash.Hash
	sum.SetSeed(d.seed)
	maphash.WriteComparable(&sum, s.LastID)
	for entry := range s.Range(stream.Everything, false) {
		maphash.WriteComparable(&sum, entry.ID)
		for item := range entry.Items() {
			maphash.WriteComparable(&sum, item.Int+int64(maphash.Bytes(d.seed, item.Text)))
		}
	}
	for g := range s.Groups() {
		maphash.WriteComparable(&sum, g.Name)
		maphash.WriteComparable(&sum, g.LastID)
		for p := range g.Pending(stream.Everything, nil) {
			maphash.WriteComparable(&sum, p.ID)
			maphash.WriteComparable(&sum, p.Consumer)
		}
	}
	return sum.Sum64()
}
