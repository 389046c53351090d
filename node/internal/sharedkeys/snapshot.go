package sharedkeys

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// snapshotFormat starts a snapshot. A string of records follows, with the time, the settings and the scripts, and
// then the keys as an RDB file.
const snapshotFormat = 1

const readAhead = 256 << 10

// capture implements consensus.Capture.
type capture struct {
	records []byte
	scripts []*script
	keys    persist.Snapshot
}

func (k *Keys) capture() *capture {
	return &capture{k.settings.appendTo(appendTime(nil, k.state.KeyTime())), k.scripts.all(), k.replica.data.SnapshotLocked()}
}

func (c *capture) Encode(w io.Writer) error {
	for _, s := range c.scripts {
		c.records = s.appendTo(c.records)
	}
	if _, err := w.Write(appendString([]byte{snapshotFormat}, c.records)); err != nil {
		return err
	}
	file := rdb.NewWriter(w)
	if err := c.keys.Encode(file); err != nil {
		return err
	}
	return file.Finish()
}

// Release leaves what only the snapshot holds to the garbage collector.
func (*capture) Release() {}

// restore is called without the lock, and holds it only to exchange the keys. The old ones go first, so that the
// node does not need memory for both.
func (k *Keys) restore(snapshot io.Reader) (err error) {
	var store *keyspace.Store
	k.options.Engine.Do(func(s *engine.State) {
		s.Keys.Adopt(keyspace.NewWithDatabases(s.Keys.Databases(), nil))
		s.ForgetUndoneScript()
		store, k.replica.restored = keyspace.NewWithDatabases(s.Keys.Databases(), nil), false
	})
	var records []byte
	if snapshot != nil {
		if records, err = k.load(bufio.NewReaderSize(snapshot, readAhead), store); err != nil {
			return err
		}
	}
	k.options.Engine.Do(func(s *engine.State) {
		s.Keys.Adopt(store)
		k.scripts.reset()
		if err = k.resetSettings(); err == nil {
			err = k.repeat(records)
		}
		k.replica.restored = err == nil
		s.CountWrite()
	})
	return err
}

// load fills a store that nobody else has, and returns the records before the keys.
func (k *Keys) load(in *bufio.Reader, store *keyspace.Store) (records []byte, err error) {
	format, err := in.ReadByte()
	if err != nil {
		return nil, err
	}
	if format != snapshotFormat {
		return nil, fmt.Errorf("its keys are in format %d, and this release reads format %d", format, snapshotFormat)
	}
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if records, err = io.ReadAll(io.LimitReader(in, int64(size))); err != nil {
		return nil, err
	}
	store.Limits = noLimits
	store.SetLoading(true)
	store.SetTime(time.Now().UnixMilli())
	data := dataset.New(store, k.options.Table)
	_, err = rdb.Read(in, data.Restore)
	return records, err
}
