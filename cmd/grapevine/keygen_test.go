package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestKeygenWritesAPrivateFileOnce(t *testing.T) {
	command := keygenCommand{File: filepath.Join(t.TempDir(), "key")}
	var keys [2][]byte
	for i := range keys {
		if err := command.Run(); err != nil {
			t.Fatal(err)
		}
		keys[i], _ = os.ReadFile(command.File)
	}
	if len(keys[0]) < 32 || !bytes.Equal(keys[0], keys[1]) {
		t.Errorf("the file held %q and then %q", keys[0], keys[1])
	}
	if info, err := os.Stat(command.File); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the file: %v, %v", info, err)
	}
}

func TestKeygenNamesAFileThatItCannotUse(t *testing.T) {
	folder := t.TempDir()
	empty := filepath.Join(folder, "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{empty, folder, filepath.Join(folder, "missing", "key")} {
		if err := (keygenCommand{File: path}).Run(); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want an error that names it", path, err)
		}
	}
}
