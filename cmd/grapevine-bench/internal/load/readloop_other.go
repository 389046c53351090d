//go:build !unix

package load

// readLoop reads until there is an error.
func (c *conn) readLoop(consume consumer) error { return c.readLoopPortable(consume) }
