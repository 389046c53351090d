// Package usersync keeps a node's users in step with their file, and compares them with its peers' users.
package usersync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/filewatch"
)

// maxRequests bounds the calls of ACL LOAD and ACL SAVE that wait.
const maxRequests = 16

var (
	errEmpty = errors.New("the file has no users, as when a copy has failed; to drop them all, send ACL LOAD")
	errSave  = errors.New("ERR There was an error trying to save the ACLs. Please check the server logs for more information")
	errBusy  = errors.New("ERR too many calls of ACL LOAD and ACL SAVE are waiting; try again")
)

// File is the file of --aclfile. It implements engine.UserFile.
type File struct {
	path     string
	catalog  *acl.Catalog
	engine   *engine.Engine
	logger   *zap.Logger
	requests chan request

	// Owned by Run.
	watch *filewatch.Watch
}

type request struct {
	run    func(ctx context.Context, by []zap.Field) error
	by     []zap.Field
	result chan<- error
}

// NewFile returns a file whose content has given the engine its users. Run must follow.
func NewFile(path string, content []byte, catalog *acl.Catalog, e *engine.Engine, logger *zap.Logger) *File {
	return &File{path: path, catalog: catalog, engine: e, logger: logger, requests: make(chan request, maxRequests), watch: filewatch.New(path, content)}
}

// Run applies each change of the file, and serves Load and Save, until ctx ends.
func (f *File) Run(ctx context.Context) {
	ticker := time.NewTicker(filewatch.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-f.requests:
			r.result <- r.run(ctx, r.by)
		case <-ticker.C:
			if now, changed := f.watch.Poll(); changed {
				_ = f.apply(ctx, now, nil) // it logs
			}
		}
	}
}

// Load implements engine.UserFile.
func (f *File) Load(by []zap.Field) <-chan error {
	return f.submit(by, func(ctx context.Context, by []zap.Field) error {
		if err := f.apply(ctx, filewatch.Read(f.path), by); err != nil {
			return fmt.Errorf("ERR %w; no user was changed", err)
		}
		return nil
	})
}

// Save implements engine.UserFile.
func (f *File) Save(by []zap.Field) <-chan error { return f.submit(by, f.save) }

func (f *File) submit(by []zap.Field, run func(context.Context, []zap.Field) error) <-chan error {
	result := make(chan error, 1)
	select {
	case f.requests <- request{run, by, result}:
	default:
		result <- errBusy
	}
	return result
}

// apply makes the users those of a reading and closes the clients that this forbids, or changes nothing.
// By is nil unless a client has asked.
func (f *File) apply(ctx context.Context, r filewatch.Reading, by []zap.Field) error {
	f.watch.Handled = r
	editor, err := acl.Editor{Catalog: f.catalog}, r.Err
	f.engine.DoOrBusy(func(s *engine.State) { editor.AllChannels = s.Settings().NewUsersHaveChannels })
	var defined acl.Definitions
	if err == nil {
		defined, err = editor.ParseFile(f.path, r.Content)
	}
	if err == nil && len(defined) == 0 && by == nil {
		err = fmt.Errorf("%s: %w", f.path, errEmpty)
	}
	var change acl.Change
	var enforced <-chan error
	if err == nil {
		f.engine.DoOrBusy(func(s *engine.State) {
			if change, err = s.ReplaceUsers(defined); change.Narrowed {
				enforced = s.EnforceUsers()
			}
		})
	}
	if err != nil {
		f.logger.Error("cannot load the ACL file; keeping the old users", append(by, zap.Error(err))...)
		return err
	}
	if enforced != nil {
		select {
		case err = <-enforced:
		case <-ctx.Done():
		}
	}
	f.logger.Info("users loaded", append(by, zap.String("file", f.path),
		zap.Strings("added", change.Added), zap.Strings("changed", change.Changed), zap.Strings("removed", change.Removed))...)
	return err
}

func (f *File) save(_ context.Context, by []zap.Field) error {
	var defined acl.Definitions
	f.engine.DoOrBusy(func(s *engine.State) { defined = s.Users.Definitions() })
	content := []byte(strings.Join(defined.Lines(), "\n") + "\n")
	if err := replaceFile(f.path, content); err != nil {
		f.logger.Error("cannot save the ACL file", append(by, zap.Error(err))...)
		return errSave
	}
	f.watch.Handled = filewatch.Reading{Content: content}
	f.logger.Info("users saved", append(by, zap.String("file", f.path))...)
	return nil
}

// replaceFile gives a file, or what a link points to, new content in one step. It keeps the file's mode.
func replaceFile(path string, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(target)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(target), filepath.Base(target)+".tmp-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(content)
	if err = errors.Join(err, next.Chmod(old.Mode().Perm()), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), target)
}
