//go:build !unix

package writable

// access has no way to ask here, so it leaves the answer to the first write.
func access(string) error { return nil }
