// Package writable tells whether the process may write somewhere, without writing.
package writable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder says why no file can be created in a folder.
func Folder(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the folder %s does not exist", path)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	}
	return access(path)
}

// FolderOrParent is Folder for one that is created, with its parents, when it is needed.
func FolderOrParent(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		return FolderOrParent(filepath.Dir(path))
	}
	return Folder(path)
}

// File says why a file can be neither written nor created.
func File(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Folder(filepath.Dir(path))
	case info.IsDir():
		return fmt.Errorf("%s is a folder", path)
	}
	return access(path)
}
