package socket

// receiveOnLoop is receive for a connection on a loop, which tells when a read is worth making.
func (c *Conn) receiveOnLoop() error {
	for {
		err := c.receiveIfReady()
		if err != ErrInterrupted || c.inTurn { //nolint:errorlint // it is never wrapped
			return err
		}
		if c.inbound().shrink(); c.onLoop.AwaitInput() {
			return ErrInterrupted
		}
	}
}

func (c *Conn) receiveIfReady() error {
	s := c.onLoop
	fd, err := s.Use()
	if err != nil {
		return err
	}
	defer s.Done()
	if !s.TakeInput() {
		return ErrInterrupted
	}
	full, err := c.receiveNow(fd)
	switch {
	case err == ErrInterrupted: //nolint:errorlint // it is never wrapped
	case err != nil || full:
		s.KeepInput()
	default:
		s.NoteShortRead()
	}
	return err
}

// transmitOnLoop is transmit for a connection on a loop.
func (c *Conn) transmitOnLoop(wait bool) error {
	for s := c.onLoop; ; s.AwaitRoom() {
		fd, err := s.Use()
		if err != nil {
			return err
		}
		full, err := c.transmitNow(fd)
		if s.Done(); !full || !wait {
			return err
		}
	}
}

func (c *Conn) hungUpOnLoop() bool {
	fd, err := c.onLoop.Use()
	if err != nil {
		return true
	}
	defer c.onLoop.Done()
	return hungUp(fd)
}
