package persist

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
)

// quickDisk skips fsyncs, for tests that start hundreds of nodes.
type quickDisk struct{ disk.OS }

type quickFile struct{ disk.File }

func (quickFile) Sync() error          { return nil }
func (quickDisk) SyncDir(string) error { return nil }

func (d quickDisk) Create(path string) (disk.File, error) {
	file, err := d.OS.Create(path)
	return quickFile{file}, err
}

func (d quickDisk) Append(path string) (disk.File, error) {
	file, err := d.OS.Append(path)
	return quickFile{file}, err
}

// testDisk asks a hook before each operation, which it names like "sync
// dump.rdb", and models what a loss of power would keep.
type testDisk struct {
	disk.OS

	mu      sync.Mutex // held for each operation, but not for its hook
	hook    func(op string) error
	names   map[string]*content // as they are
	durable map[string]*content // as of the last sync of their folders
}

type content struct{ written, synced string }

func newTestDisk() *testDisk {
	return &testDisk{names: map[string]*content{}, durable: map[string]*content{}}
}

func (d *testDisk) setHook(hook func(op string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

func matches(op, verb, suffix string) bool {
	return strings.HasPrefix(op, verb) && strings.HasSuffix(op, suffix)
}

// fail makes the matching operations fail.
func (d *testDisk) fail(verb, suffix string, err error) {
	d.setHook(func(op string) error {
		if matches(op, verb, suffix) {
			return err
		}
		return nil
	})
}

// stall holds the matching operations until resume, and reports the first.
func (d *testDisk) stall(t testing.TB, verb, suffix string) (reached <-chan struct{}, resume func()) {
	first, gate := make(chan struct{}), make(chan struct{})
	report := sync.OnceFunc(func() { close(first) })
	d.setHook(func(op string) error {
		if matches(op, verb, suffix) {
			report()
			<-gate
		}
		return nil
	})
	resume = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(resume)
	return first, resume
}

func (d *testDisk) do(verb, path string, operation func() error) error {
	d.mu.Lock()
	hook := d.hook
	d.mu.Unlock()
	if hook != nil {
		if err := hook(verb + " " + filepath.Base(path)); err != nil {
			return &os.PathError{Op: verb, Path: path, Err: err}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return operation()
}

func (d *testDisk) Create(path string) (disk.File, error) {
	file := &testFile{disk: d, path: path, content: new(content)}
	return file, d.do("create", path, func() (err error) {
		d.names[path] = file.content
		file.File, err = d.OS.Create(path)
		return err
	})
}

func (d *testDisk) Rename(from, to string) error {
	return d.do("rename", to, func() error {
		d.names[to] = d.names[from]
		delete(d.names, from)
		return d.OS.Rename(from, to)
	})
}

func (d *testDisk) Remove(path string) error {
	return d.do("remove", path, func() error {
		delete(d.names, path)
		return d.OS.Remove(path)
	})
}

func (d *testDisk) SyncDir(dir string) error {
	return d.do("syncdir", dir, func() error {
		maps.DeleteFunc(d.durable, func(path string, _ *content) bool { return filepath.Dir(path) == dir })
		for path, file := range d.names {
			if filepath.Dir(path) == dir {
				d.durable[path] = file
			}
		}
		return nil
	})
}

// afterCrash returns what a killed process leaves, and what a loss of power does
// if names reach the disk at once or only when synced.
func (d *testDisk) afterCrash(dir string) (killed, namesEarly, namesLate image) {
	d.mu.Lock()
	defer d.mu.Unlock()
	killed, namesEarly, namesLate = image{}, image{}, image{}
	for path, file := range d.names {
		killed[strings.TrimPrefix(path, dir)], namesEarly[strings.TrimPrefix(path, dir)] = file.written, file.synced
	}
	for path, file := range d.durable {
		namesLate[strings.TrimPrefix(path, dir)] = file.synced
	}
	return killed, namesEarly, namesLate
}

type testFile struct {
	disk.File
	disk    *testDisk
	path    string
	content *content
}

// Write gets half of its bytes through when it fails, as on a full disk.
func (f *testFile) Write(data []byte) (n int, err error) {
	write := func() (err error) {
		n, err = f.File.Write(data)
		f.content.written += string(data[:n])
		return err
	}
	if err = f.disk.do("write", f.path, write); err != nil {
		f.disk.mu.Lock()
		defer f.disk.mu.Unlock()
		data = data[:len(data)/2]
		_ = write()
	}
	return n, err
}

// Sync covers only what was written before it began.
func (f *testFile) Sync() error {
	f.disk.mu.Lock()
	before := f.content.written
	f.disk.mu.Unlock()
	return f.disk.do("sync", f.path, func() error {
		f.content.synced = before
		return nil
	})
}
