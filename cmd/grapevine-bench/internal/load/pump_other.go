//go:build !unix

package load

// pump reads until there is an error.
func (c *conn) pump(consume consumer) error {
	for {
		if _, err := c.readOnce(c.socket.Read, consume); err != nil {
			return err
		}
	}
}
