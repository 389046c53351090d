package eventloop

import "sync/atomic"

// closedBit is set in descriptor.users once nobody more may use it.
const closedBit = 1 << 30

// descriptor is an open file that the last of its users closes. Closing it under one of
// them would let that one's system call reach whatever file gets the number next.
type descriptor struct {
	number int32
	users  atomic.Int32 // counts its owner too, until that has closed it
}

func (d *descriptor) use() bool {
	for {
		users := d.users.Load()
		if users&closedBit != 0 {
			return false
		}
		if d.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

func (d *descriptor) done() {
	if d.users.Add(-1) == closedBit {
		closeDescriptor(d.number)
	}
}

// markClosed reports whether this is its first call, which done must follow.
func (d *descriptor) markClosed() bool { return d.users.Or(closedBit)&closedBit == 0 }

func (d *descriptor) closed() bool { return d.users.Load()&closedBit != 0 }

// signalEvent stands for the descriptor in the event that ends a wait.
const signalEvent = -1

// event is what a poller reports of one descriptor.
type event struct {
	fd          int32
	input, room bool
	unusual     bool // see schedule.readsToEnd
}
