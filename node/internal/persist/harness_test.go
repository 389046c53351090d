package persist

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// engine drives a Manager as a node does.
type engine struct {
	*Manager
	t    testing.TB
	dir  string
	logs *observer.ObservedLogs
	stop func() error

	mu      sync.Mutex
	keys    mapData
	waiting map[Position]chan<- error
}

func defaultFiles(dir string) Files {
	return Files{Dir: dir, DBFilename: "dump.rdb", AppendDirname: "appendonlydir", AppendFilename: "appendonly.aof"}
}

func defaultSettings() Settings {
	return Settings{StopWritesOnBgsaveError: true, AutoAOFRewritePercentage: 100, AutoAOFRewriteMinSize: 64 << 20}
}

func logSettings(fsync Fsync) Settings {
	settings := defaultSettings()
	settings.AppendOnly, settings.AppendFsync = true, fsync
	return settings
}

func tryStart(t testing.TB, dir string, settings Settings, layer disk.FS) (*engine, error) {
	core, logs := observer.New(zap.InfoLevel)
	e := &engine{t: t, dir: dir, logs: logs, keys: mapData{}, waiting: map[Position]chan<- error{}}
	var err error
	e.Manager, err = Open(t.Context(), Options{
		Files: defaultFiles(dir), Settings: settings, Lock: &e.mu, Data: e.keys, Logger: zap.New(core), Disk: layer,
		OnDurable: func(durable Position) { e.release(durable, nil) },
		OnFailure: func(err error) { e.release(e.AppendedLocked(), err) },
	})
	if err == nil {
		e.stop = sync.OnceValue(e.Close)
		t.Cleanup(func() { _ = e.stop() })
	}
	return e, err
}

func start(t testing.TB, dir string, settings Settings, layer disk.FS) *engine {
	t.Helper()
	e, err := tryStart(t, dir, settings, layer)
	check(t, err)
	return e
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (e *engine) release(upTo Position, result error) {
	for position, waiter := range e.waiting {
		if position <= upTo {
			waiter <- result
			delete(e.waiting, position)
		}
	}
}

// command runs what a command would, under the lock.
func (e *engine) command(run func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	run()
	e.EndLocked()
}

// submit runs a transaction in database 1, and delivers its acknowledgement.
func (e *engine) submit(commands ...string) <-chan error {
	done := e.add(commands...)
	e.Flush()
	e.AwaitRoom()
	return done
}

// add is submit without the flush.
func (e *engine) add(commands ...string) <-chan error {
	done := make(chan error, 1)
	e.command(func() {
		if err := e.RefusalLocked(); err != nil {
			done <- err
			return
		}
		for _, command := range commands {
			args := bytes.Fields([]byte(command))
			check(e.t, e.keys.Apply(1, args))
			e.AppendLocked(1, args)
		}
		if e.EndLocked(); e.DurableLocked() >= e.AppendedLocked() {
			done <- nil
		} else {
			e.waiting[e.AppendedLocked()] = done
		}
	})
	return done
}

func (e *engine) write(commands ...string) {
	e.t.Helper()
	check(e.t, <-e.submit(commands...))
}

func (e *engine) status() (status Status) {
	e.command(func() { status = e.StatusLocked() })
	return status
}

func (e *engine) refusal() (err error) {
	e.command(func() { err = e.RefusalLocked() })
	return err
}

func (e *engine) configure(change func(*Settings)) {
	e.command(func() {
		settings := e.settings
		change(&settings)
		e.ConfigureLocked(settings)
	})
}

func (e *engine) ask(request func(Timing) (string, error), timing Timing) (reply string) {
	e.command(func() {
		var err error
		if reply, err = request(timing); err != nil {
			reply = err.Error()
		}
	})
	return reply
}

func (e *engine) save() error {
	var done <-chan error
	e.command(func() { done = e.SaveLocked() })
	return <-done
}

func (e *engine) await(what string, holds func(Status) bool) {
	e.t.Helper()
	redistest.Eventually(e.t, what, func() bool { return holds(e.status()) })
}

func (e *engine) awaitIdle() {
	e.t.Helper()
	e.await("the jobs to end", func(s Status) bool {
		return !s.Save.InProgress && !s.Save.Scheduled && !s.Rewrite.InProgress && !s.Rewrite.Scheduled
	})
}

// list returns a list in database 1, as one string.
func (e *engine) list(name string) (items string) {
	e.command(func() {
		for _, element := range e.keys[keyID{1, name}].Elements {
			items += element.Name
		}
	})
	return items
}

// image is the files under a folder, by relative path.
type image map[string]string

func capture(t testing.TB, dir string) image {
	files := image{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return files
}

func (files image) folder(t testing.TB) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

// afterKill starts a node on what a kill -9 at this moment would leave.
func (e *engine) afterKill() *engine {
	e.t.Helper()
	return start(e.t, capture(e.t, e.dir).folder(e.t), logSettings(FsyncAlways), quickDisk{})
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
