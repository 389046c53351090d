package redisconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These bound a file together with all that it includes.
const (
	maxBytes = 16 << 20
	maxFiles = 1000
)

// reader follows include, and leaves one list of directives.
type reader struct {
	directives []directive
	problems   problems
	lines      int

	// dir is where relative paths start. Redis changes to the folder of each
	// dir as it reads the line, and is in the working directory until then.
	dir          string
	open         []fs.FileInfo // the files being read, outermost first
	bytes, files int
}

func (r *reader) read(path string) error {
	text, info, err := r.load(path)
	if err != nil {
		return err
	}
	r.open = append(r.open, info)
	for d, err := range parse(path, text) {
		r.lines++
		switch d.order = r.lines; {
		case err != nil:
			r.problems.add(d, err.Error())
		case d.name == "include":
			if err := r.include(d); err != nil {
				r.problems.add(d, "include: "+err.Error())
			}
		case d.name == "dir" && len(d.args) == 1:
			r.dir = within(r.dir, d.args[0])
			d.args[0] = r.dir
			fallthrough
		default:
			r.directives = append(r.directives, d)
		}
		if r.problems.full() {
			break
		}
	}
	r.open = r.open[:len(r.open)-1]
	return nil
}

func (r *reader) load(path string) (string, fs.FileInfo, error) {
	if r.files++; r.files > maxFiles {
		return "", nil, fmt.Errorf("more than %d files are included", maxFiles)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", nil, err
	}
	if slices.ContainsFunc(r.open, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return "", nil, fmt.Errorf("%s includes itself, by way of this line", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, int64(maxBytes+1-r.bytes)))
	if r.bytes += len(text); r.bytes > maxBytes {
		err = fmt.Errorf("%s takes the configuration past %d MiB; is it the right file?", path, maxBytes>>20)
	} else if bytes.IndexByte(text, 0) >= 0 {
		err = fmt.Errorf("%s is binary or UTF-16; save it as UTF-8 text", path)
	}
	return string(text), info, err
}

func (r *reader) include(d directive) error {
	if len(d.args) != 1 || d.args[0] == "" {
		return errors.New("it takes one path; put one with spaces in quotes")
	}
	name := d.args[0]
	if !strings.ContainsAny(name, "*?[") {
		err := r.read(within(r.dir, name))
		if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(name) {
			err = fmt.Errorf("%w; a relative path starts at the last dir line, or else the working directory, and not at this file", err)
		}
		return err
	}
	paths, err := glob(r.dir, name)
	for _, path := range paths {
		if err := r.read(path); err != nil {
			return err
		}
	}
	return err
}

var literally = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// glob matches as the C library does for Redis: in order, with [!a] for a
// negated class, and without hidden files, such as those of an editor.
func glob(dir, pattern string) ([]string, error) {
	pattern = within(literally.Replace(dir), strings.ReplaceAll(pattern, "[!", "[^"))
	paths, err := filepath.Glob(pattern)
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir() || hidden(pattern, path)
	}), err
}

// hidden reports whether a wildcard stood for the dot that begins a name in the path.
func hidden(pattern, path string) bool {
	for ; filepath.Dir(path) != path; pattern, path = filepath.Dir(pattern), filepath.Dir(path) {
		if strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".") {
			return true
		}
	}
	return false
}

// within returns a path as seen from a folder.
func within(dir, path string) string {
	if dir == "" || path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
