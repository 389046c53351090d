//go:build !linux || 386

package eventloop

import (
	"errors"
	"net"
)

// poller has no implementation here, so there is no Group and nothing below is called.
type poller struct{}

func newPoller() (*poller, error) { return nil, errors.ErrUnsupported }

func (*poller) add(int32) error   { return errors.ErrUnsupported }
func (*poller) poll(*events) int  { return 0 }
func (*poller) block(*events) int { return 0 }
func (*poller) park(*events) int  { return 0 }
func (*poller) unparkIfReady()    {}
func (*poller) signal()           {}
func (*poller) close()            {}

type events struct{}

func (*events) at(int) event { return event{} }

func duplicate(net.Conn) (int32, error) { return 0, errors.ErrUnsupported }
func read(int32, []byte) (int, error)   { return 0, errors.ErrUnsupported }
func write(int32, []byte) (int, error)  { return 0, errors.ErrUnsupported }
func shutdownOutput(int32) error        { return errors.ErrUnsupported }
func closeDescriptor(int32)             {}
