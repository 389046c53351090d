//go:build !linux || 386

package socket

import (
	"errors"
	"net"
)

// Direct returns conn, which has no faster path here.
func Direct(conn net.Conn) net.Conn { return conn }

// directIO has no implementation here, so every Conn takes the portable path.
type directIO struct{}

func newDirectIO(*Conn) *directIO { return nil }

func (*directIO) read() error      { return errors.ErrUnsupported }
func (*directIO) write(bool) error { return errors.ErrUnsupported }
func (*directIO) hungUp() bool     { return false }

// No connection is on a loop here either.
func (*Conn) receiveNow(uintptr) (bool, error)  { return false, errors.ErrUnsupported }
func (*Conn) transmitNow(uintptr) (bool, error) { return false, errors.ErrUnsupported }
func hungUp(uintptr) bool                       { return false }
