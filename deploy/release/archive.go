package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// companionPatterns name what goes with the program. It keeps its paths, so that the manual's links lead to it.
var companionPatterns = []string{
	"README.md", "SECURITY.md", "docs/*.md", "docs/*.png", "docs/*.svg", "deploy/systemd/grapevine.service",
	"deploy/monitoring/alerts.yml", "deploy/monitoring/dashboard.json", "deploy/monitoring/prometheus.yml",
}

// modified is the time of every file, since those of a checkout differ from one to the next.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	path    string
	mode    int64
	content []byte
}

func readCompanions() (files []file, err error) {
	for _, pattern := range companionPatterns {
		paths, err := fs.Glob(os.DirFS("."), pattern)
		if err != nil || len(paths) == 0 {
			return nil, errors.Join(fmt.Errorf("found no %s; run this in the repository's root", pattern), err)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, file{path, 0o644, content})
		}
	}
	return files, nil
}

// pack returns a compressed tar archive that unpacks into one folder.
func pack(folder string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.path, Mode: f.mode, Size: int64(len(f.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}
