package persist

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/grapevine-pubsub/grapevine/internal/writable"
)

// Check says why the files could not be opened or, if writes is set, written.
// It changes nothing, takes no lock and does not read them.
func (f Files) Check(writes bool) error {
	if err := f.validate(); err != nil {
		return err
	}
	if writes {
		if err := cmp.Or(writable.FolderOrParent(cmp.Or(f.Dir, ".")), writable.FolderOrParent(f.logDir())); err != nil {
			return fmt.Errorf("dir: %w", err)
		}
	}
	file, err := os.Open(f.dump())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("dir: %w", err)
	}
	return file.Close()
}
