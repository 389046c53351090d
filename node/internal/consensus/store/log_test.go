package store_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/sim"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const segmentSize = 1200

func describe(s store.State) string {
	text := fmt.Sprint(s.Identity, s.Ballot, s.Base)
	for _, e := range s.Entries {
		text += fmt.Sprintf(" %d/%d/%x", e.GetTerm(), e.GetIndex(), e.GetData())
	}
	return text
}

// writer makes random changes to a log, and knows what it should then hold.
type writer struct {
	random        *rand.Rand
	disk          *sim.Disk
	log           *store.Log
	synced, tried store.State
}

func newWriter(seed uint64) *writer {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &writer{random: random, disk: sim.NewDisk(random)}
	w.log, _, _ = store.Open(w.disk, segmentSize)
	return w
}

func (w *writer) step() error {
	s := w.synced
	s.Entries = slices.Clone(s.Entries)
	s.Ballot.Term++
	var batch store.Batch
	switch choice := w.random.IntN(30); {
	case s.Identity.ID == 0 || choice == 0:
		s = store.State{Identity: store.Identity{Name: "a", ID: w.random.Uint64()}}
		batch.Become(s.Identity)
	case choice < 4:
		covered := w.random.IntN(len(s.Entries) + 1)
		s.Base = store.Base{Term: s.Ballot.Term, Index: s.Base.Index + uint64(covered), File: w.random.Uint64(), Meta: []byte("meta")}
		var err error
		if s.Base.Size, err = store.WriteSnapshot(w.disk, s.Base.File, func(out io.Writer) error {
			_, err := io.WriteString(out, "the keys")
			return err
		}); err != nil {
			return err
		}
		if s.Entries, s.Ballot.Commit = s.Entries[covered:], s.Base.Index; choice == 1 {
			s.Entries = nil
			batch.Install(s.Base)
		} else {
			batch.Compact(s.Base)
		}
	default:
		keep := max(0, len(s.Entries)-w.random.IntN(2)*w.random.IntN(3))
		s.Entries = s.Entries[:keep]
		for range 1 + w.random.IntN(3) {
			data := bytes.Repeat([]byte{byte(w.random.IntN(3))}, w.random.IntN(70))
			s.Entries = append(s.Entries, &raftpb.Entry{Term: new(s.Ballot.Term), Index: new(s.Base.Index + uint64(len(s.Entries)) + 1), Data: data})
		}
		batch.Append(s.Entries[keep:])
	}
	w.tried = s
	obsolete, err := w.log.Write(batch, s.Ballot)
	if err != nil {
		return err
	}
	if w.synced = s; w.random.IntN(3) == 0 {
		err = w.log.Mark()
	}
	return errors.Join(err, store.RemoveSegments(w.disk, obsolete))
}

func TestAPowerCutKeepsAllThatWasSyncedAndIsNeverDamage(t *testing.T) {
	for seed := range uint64(100) {
		w := newWriter(seed)
		for range 20 {
			w.disk.FailAfter(1 + w.random.IntN(60))
			for w.step() == nil {
			}
			w.disk.PowerCut()
			w.disk.FailAfter(1 + w.random.IntN(12)) // and again, while it is opened
			_, _, _ = store.Open(w.disk, segmentSize)
			w.disk.PowerCut()
			log, state, err := store.Open(w.disk, segmentSize)
			if got := describe(state); err != nil || got != describe(w.synced) && got != describe(w.tried) {
				t.Fatalf("seed %d: %v\n got %s\nwant %s\n  or %s", seed, err, got, describe(w.synced), describe(w.tried))
			}
			w.log, w.synced, w.tried = log, state, state
		}
	}
}

// written returns a closed log with a snapshot and several segments.
func written(t testing.TB) *writer {
	w := newWriter(1)
	for names := []string(nil); len(names) < 5 || w.synced.Base.File == 0 || len(w.synced.Entries) < 30; names, _ = w.disk.List() {
		if err := w.step(); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.log.Close(); err != nil {
		t.Fatal(err)
	}
	w.log, _, _ = store.Open(w.disk, segmentSize) // which removes old snapshots
	return w
}

// with returns a copy of the disk in which one file has other contents.
func (w *writer) with(name string, data []byte) *sim.Disk {
	disk := sim.NewDisk(w.random)
	names, _ := w.disk.List()
	for _, name := range names {
		disk.Replace(name, w.disk.Bytes(name))
	}
	disk.Replace(name, data)
	return disk
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	w := written(t)
	want, refused := describe(w.synced), 0
	try := func(name, harm string, data []byte) {
		disk := w.with(name, data)
		size := disk.Size()
		_, state, err := store.Open(disk, segmentSize)
		switch {
		case errors.Is(err, store.ErrDamaged) && strings.Contains(err.Error(), "To rejoin") && disk.Size() == size:
			refused++
		case err != nil || describe(state) != want:
			t.Fatalf("%s %s: %v\n got %s\nwant %s", name, harm, err, describe(state), want)
		}
	}
	names, _ := w.disk.List()
	for _, name := range names {
		try(name, "removed", nil)
		data := w.disk.Bytes(name)
		for i := 0; i < len(data); i += 3 {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1 << (i % 8)
			try(name, fmt.Sprint("changed at ", i), flipped)
			try(name, fmt.Sprint("cut at ", i), data[:i])
			try(name, fmt.Sprint("zeroed from ", i), append(data[:i:i], make([]byte, len(data)-i)...))
		}
	}
	if refused < 1000 {
		t.Errorf("only %d kinds of damage were refused", refused)
	}
}

func TestDamageBeforeTheLastFrameIsSeenWithoutTheMark(t *testing.T) {
	disk := sim.NewDisk(nil)
	log, _, _ := store.Open(disk, 1<<20)
	for i, value := range []string{"first", "second", "third"} {
		var batch store.Batch
		batch.Become(store.Identity{Name: "a", ID: 1})
		if i > 0 {
			batch = store.Batch{}
			batch.Append([]*raftpb.Entry{{Index: new(uint64(i)), Data: []byte(value)}})
		}
		if _, err := log.Write(batch, store.Ballot{}); err != nil {
			t.Fatal(err)
		}
	}
	const name = "log-0000000000000001"
	disk.Replace(name, bytes.Replace(disk.Bytes(name), []byte("second"), []byte("sec0nd"), 1))
	if _, err := store.Read(disk); !errors.Is(err, store.ErrDamaged) {
		t.Fatalf("got %v", err)
	}
}

func TestAnotherFormatIsNotCalledDamage(t *testing.T) {
	w := written(t)
	names, _ := w.disk.List()
	for _, name := range names[:len(names)-1] {
		data, header := w.disk.Bytes(name), 36
		if strings.HasPrefix(name, "snapshot") {
			header = 12
		}
		data[8] = 2
		binary.LittleEndian.PutUint32(data[header:], crc32.Checksum(data[:header], crc32.MakeTable(crc32.Castagnoli)))
		_, _, err := store.Open(w.with(name, data), segmentSize)
		if err == nil || errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), "format 2") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
