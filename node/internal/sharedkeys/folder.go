package sharedkeys

import "path/filepath"

// Folder returns where a voter with this --dir keeps its log and snapshots.
func Folder(dir string) string { return filepath.Join(dir, "shared-keys") }
