package sim

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// sector is what a power cut keeps or loses as a whole. It is small, so that short writes tear too.
const sector = 64

var errPowerCut = errors.New("the power is cut")

// Disk is a folder whose unsynced changes a power cut drops or tears. It implements store.FS.
type Disk struct {
	// SkipSync plants a fault: a sync of a write to the log reports success and does nothing, so that writes are
	// acknowledged before they are on disk.
	SkipSync bool
	// Err, while it is set, is the result of every change, as on a disk that is full.
	Err error

	rand    *rand.Rand
	files   map[string]*file
	lasting map[string]*file // the names as of the last sync
	renames []rename         // since then
	fuse    int              // if positive, the power fails at that many changes from now
	dead    bool
}

// rename also stands for creating a file, with no from, and for removing one, with no to.
type rename struct {
	from, to string
	file     *file
}

// NewDisk returns an empty disk that draws from random how a power cut tears it.
func NewDisk(random *rand.Rand) *Disk {
	return &Disk{rand: random, files: map[string]*file{}, lasting: map[string]*file{}}
}

// FailAfter cuts the power in place of the given change from now, counted from 1. All later ones fail too.
func (d *Disk) FailAfter(changes int) { d.fuse = changes }

func (d *Disk) change() error {
	if d.fuse > 0 {
		d.fuse--
		d.dead = d.fuse == 0
	}
	if d.dead {
		return errPowerCut
	}
	return d.Err
}

// PowerCut keeps some of what was not synced, in any order, and makes the disk work again.
func (d *Disk) PowerCut() {
	for _, r := range d.renames {
		if d.rand.IntN(2) == 0 {
			r.apply(d.lasting)
		}
	}
	d.files, d.renames, d.fuse, d.dead = maps.Clone(d.lasting), nil, 0, false
	for _, name := range d.names() {
		d.files[name].tear()
	}
}

func (r rename) apply(files map[string]*file) {
	delete(files, r.from)
	if r.to != "" {
		files[r.to] = r.file
	}
}

func (d *Disk) move(r rename) error {
	if r.file == nil {
		return fs.ErrNotExist
	}
	if err := d.change(); err != nil {
		return err
	}
	r.apply(d.files)
	d.renames = append(d.renames, r)
	return nil
}

func (d *Disk) names() []string { return slices.Sorted(maps.Keys(d.files)) }

// Bytes returns a copy of a file's contents.
func (d *Disk) Bytes(name string) []byte { return slices.Clone(d.files[name].data) }

// Replace damages the disk: it gives a file other contents for good, or with nil removes it.
func (d *Disk) Replace(name string, data []byte) {
	_ = d.Sync()
	r := rename{from: name}
	if data != nil {
		r.to, r.file = name, &file{disk: d, data: slices.Clone(data), lasting: slices.Clone(data)}
	}
	r.apply(d.files)
	r.apply(d.lasting)
}

// Size is the sum of the files' sizes.
func (d *Disk) Size() (size int) {
	for _, f := range d.files {
		size += len(f.data)
	}
	return size
}

func (d *Disk) String() string { return "the simulated disk" }

// Claim implements store.FS.
func (d *Disk) Claim() error { return d.Err }

// List implements store.FS.
func (d *Disk) List() ([]string, error) { return d.names(), nil }

// Open implements store.FS.
func (d *Disk) Open(name string) (store.File, error) {
	f := d.files[name]
	if f == nil {
		return nil, fs.ErrNotExist
	}
	f.reopened = true
	return f, nil
}

// Create implements store.FS.
func (d *Disk) Create(name string) (store.File, error) {
	f := &file{disk: d}
	if err := d.move(rename{to: name, file: f}); err != nil {
		return nil, err
	}
	return f, nil
}

// Rename implements store.FS.
func (d *Disk) Rename(from, to string) error { return d.move(rename{from, to, d.files[from]}) }

// Remove implements store.FS.
func (d *Disk) Remove(name string) error { return d.move(rename{from: name, file: d.files[name]}) }

// Sync implements store.FS.
func (d *Disk) Sync() error {
	if err := d.change(); err != nil {
		return err
	}
	for _, r := range d.renames {
		r.apply(d.lasting)
	}
	d.renames = nil
	return nil
}

type file struct {
	disk          *Disk
	data, lasting []byte
	dirty         bool
	from          int  // data and lasting agree up to here, if dirty
	reopened      bool // as the log's segments are before they are appended to
}

func (f *file) Close() error         { return nil }
func (f *file) Size() (int64, error) { return int64(len(f.data)), nil }

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	n := copy(into, f.data[min(int(offset), len(f.data)):])
	if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) touch(offset int) {
	if offset = min(offset, len(f.data)); !f.dirty || offset < f.from {
		f.dirty, f.from = true, offset
	}
}

func resize(data []byte, size int) []byte {
	return append(data[:min(size, len(data))], make([]byte, max(0, size-len(data)))...)
}

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.disk.change(); err != nil {
		return 0, err
	}
	f.touch(int(offset))
	f.data = resize(f.data, max(len(f.data), int(offset)+len(data)))
	return copy(f.data[offset:], data), nil
}

func (f *file) Truncate(size int64) error {
	if err := f.disk.change(); err != nil {
		return err
	}
	f.touch(int(size))
	f.data = resize(f.data, int(size))
	return nil
}

func (f *file) Sync() error {
	if err := f.disk.change(); err != nil || !f.dirty || f.disk.SkipSync && f.reopened {
		return err
	}
	f.lasting, f.dirty = append(f.lasting[:f.from], f.data[f.from:]...), false
	return nil
}

func (f *file) WriteSynced(data []byte, at int64) error { return store.WriteThenSync(f, data, at) }

// tear keeps none, all or some of the sectors that were not synced.
func (f *file) tear() {
	if !f.dirty {
		return
	}
	random := f.disk.rand
	if share := random.IntN(4); share > 0 && !f.disk.SkipSync {
		if random.IntN(4) > 0 {
			f.lasting = resize(f.lasting, len(f.data))
		}
		for at := f.from / sector * sector; at < min(len(f.data), len(f.lasting)); at += sector {
			if random.IntN(3) < share {
				copy(f.lasting[at:], f.data[at:min(at+sector, len(f.data))])
			}
		}
	}
	f.data, f.dirty = slices.Clone(f.lasting), false
}
