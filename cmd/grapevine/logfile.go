package main

import (
	"io/fs"
	"os"
)

// logFile appends to whichever file has a path. Debian's logrotate renames Redis's
// log and sends no signal, so each write looks whether the file is still there.
// It is for one goroutine at a time, and stays open until the process ends.
type logFile struct {
	path string
	file *os.File
	info fs.FileInfo // of file
}

func openLogFile(path string) (*logFile, error) {
	l := &logFile{path: path}
	return l, l.reopen()
}

func (l *logFile) reopen() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.info = file, info
	return nil
}

func (l *logFile) Write(line []byte) (int, error) {
	if now, err := os.Stat(l.path); err != nil || !os.SameFile(now, l.info) {
		_ = l.reopen() // if it fails, the old file is better than none
	}
	return l.file.Write(line)
}
