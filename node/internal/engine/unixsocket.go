package engine

import "strings"

// socketPath returns the Unix socket on which the client has connected, here or
// to its own node. Only such an address has port 0, apart from an unknown one.
func (c *Client) socketPath() (path string, local bool) {
	path, local = strings.CutSuffix(c.Addr(), ":0")
	return path, local && path != "?"
}
