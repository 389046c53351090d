//go:build !linux || !(amd64 || arm64)

package store

func (f realFile) WriteSynced(data []byte, at int64) error { return WriteThenSync(f, data, at) }
