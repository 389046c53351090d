//go:build !unix

package load

// pump reads until there is an error.
func (c *conn) pump(consume consumer) error { return c.pumpPortably(consume) }
