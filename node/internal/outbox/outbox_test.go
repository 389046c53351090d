package outbox_test

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// rig is one outbox on a pipe, which unlike a socket buffers nothing, under a
// clock that moves only when the test sleeps.
type rig struct {
	outbox.Outbox
	t      *testing.T
	set    *outbox.Set
	peer   net.Conn
	serial uint64
	breach outbox.Breach
}

func withRig(t *testing.T, replies, messages outbox.Limit, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		r := &rig{t: t, peer: far}
		r.set = outbox.NewSet(func(_ int64, b outbox.Breach) {
			r.breach = b
			r.Abort()
		})
		r.set.SetLimits(outbox.Limits{Replies: replies, Messages: messages, LargestMessage: 1000})
		conn := new(socket.Conn)
		conn.Init(near, 512, nil)
		r.set.Open(&r.Outbox, conn, 1)
		test(r)
	})
}

func (r *rig) commit(open outbox.Gate) {
	if batch := r.set.Commit(open); batch != nil {
		batch.Flush()
	}
	synctest.Wait()
}

func (r *rig) message(text string) {
	r.serial++
	if out := r.Messages(outbox.Delivery{Size: len(text), Largest: len(text), Serial: r.serial}); out != nil {
		out.Append([]byte(text))
	}
}

func (r *rig) publish(sizes ...int) {
	for _, size := range sizes {
		r.message(string(make([]byte, size)))
		r.commit(outbox.Gate{})
	}
}

func (r *rig) reply(text string, gate outbox.Gate) {
	r.BeginReply(false)
	r.Reply.Status(text)
	r.EndReply()
	r.Hold(gate)
}

// read takes up to limit bytes of what has been let out.
func (r *rig) read(limit int64) string {
	_ = r.peer.SetReadDeadline(time.Now().Add(time.Nanosecond))
	data, _ := io.ReadAll(io.LimitReader(r.peer, limit)) // ends at the deadline
	synctest.Wait()
	return string(data)
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if got := r.read(1 << 20); got != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) expectBreach(want outbox.Breach) {
	r.t.Helper()
	if r.set.Sweep(); r.breach != want {
		r.t.Fatalf("closed for %q, want %q", r.breach, want)
	}
}

func TestOutputWaitsBehindEachGateInTurn(t *testing.T) {
	withRig(t, outbox.Limit{}, outbox.Limit{}, func(r *rig) {
		r.reply("first", outbox.Gate{Interest: 1})
		r.commit(outbox.Gate{})
		r.message("behind")
		r.commit(outbox.Gate{})
		r.reply("second", outbox.Gate{Saved: 5})
		r.Finish()
		r.commit(outbox.Gate{Saved: 4})
		r.expect("")
		r.commit(outbox.Gate{Interest: 1, Saved: 4})
		r.expect("+first\r\nbehind")
		r.commit(outbox.Gate{Interest: 1, Saved: 5})
		r.expect("+second\r\n")
		r.reply("after the end", outbox.Gate{})
		r.commit(outbox.Gate{Interest: 1, Saved: 5})
		r.expect("")
	})
}

func TestHeldMessagesCountAsTheNodesOwn(t *testing.T) {
	limits := func(test func(*rig)) {
		withRig(t, outbox.Limit{Hard: 1000}, outbox.Limit{Hard: 100}, func(r *rig) {
			r.reply("subscribed", outbox.Gate{Interest: 1})
			r.publish(300, 300, 300)
			test(r)
		})
	}
	limits(func(r *rig) {
		r.commit(outbox.Gate{Interest: 1})
		r.expectBreach("")
	})
	limits(func(r *rig) {
		r.publish(300)
		r.expectBreach(outbox.BreachReplies)
		r.commit(outbox.Gate{Interest: 1})
		r.expect("")
	})
}

func TestHardLimitExcusesOnlyTheLargestMessage(t *testing.T) {
	withRig(t, outbox.Limit{}, outbox.Limit{Hard: 100}, func(r *rig) {
		r.publish(50, 1000, 50)
		r.expectBreach("")
		r.read(1100)
		r.publish(50, 50, 50)
		r.expectBreach("")
		r.publish(1)
		r.expectBreach(outbox.BreachMessages)
	})
}

func TestSoftLimitNeedsAnUnbrokenPeriod(t *testing.T) {
	withRig(t, outbox.Limit{}, outbox.Limit{Soft: 100, SoftFor: time.Minute}, func(r *rig) {
		r.publish(100, 100, 100)
		time.Sleep(59 * time.Second)
		r.read(300)
		r.publish(100, 100, 100)
		time.Sleep(59 * time.Second)
		r.expectBreach("")
		time.Sleep(2 * time.Second)
		r.expectBreach(outbox.BreachMessages)
	})
}

func TestOneHugeReplyStopsGrowing(t *testing.T) {
	withRig(t, outbox.Limit{Hard: 1000}, outbox.Limit{Hard: 1000}, func(r *rig) {
		r.BeginReply(false)
		for range 10_000 {
			r.Reply.OK()
		}
		r.EndReply()
		if !r.Reply.Discarding() || r.Staged() > 3100 {
			r.t.Fatalf("%d bytes are staged", r.Staged())
		}
		r.commit(outbox.Gate{})
		r.expectBreach(outbox.BreachReplies)
		r.expect("")
	})
}

func TestOnlyADrainingSubscriberCongests(t *testing.T) {
	withRig(t, outbox.Limit{}, outbox.Limit{}, func(r *rig) {
		expect := func(want bool, when string) {
			if r.set.Congested() != want {
				r.t.Fatalf("congested is not %v when %s", want, when)
			}
		}
		r.publish(1<<20, 1<<20, 1<<20, 1<<20, 1<<20)
		expect(true, "it has just fallen behind")
		time.Sleep(2 * time.Second)
		expect(false, "it is stuck")
		r.read(1 << 20)
		expect(true, "it reads again")
		r.read(4 << 20)
		expect(false, "it has caught up")
	})
}
