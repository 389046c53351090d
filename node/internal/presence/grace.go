package presence

import (
	"cmp"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/ordered"
)

// maxAbsentBytes bounds the members that only the grace period keeps, since no client's limits
// cover them. Past it the longest absent leave early.
const maxAbsentBytes = 64 << 20

// absentee is a member without a claim.
type absentee struct {
	since time.Duration
	room  *room
	user  string
}

func (a absentee) before(b absentee) bool {
	if a.since != b.since {
		return a.since < b.since
	}
	return cmp.Or(strings.Compare(a.user, b.user), strings.Compare(a.room.channel, b.room.channel)) < 0
}

// absentees has them in the order in which they leave.
type absentees struct {
	queue ordered.Set[absentee]
	bytes int64
}

func newAbsentees() absentees {
	return absentees{queue: ordered.New(absentee.before)}
}

func (q *absentees) add(a absentee, m member) {
	q.queue.Set(a)
	q.bytes += memberBytes(a.room.channel, a.user, m.info)
}

func (q *absentees) remove(a absentee, m member) {
	q.queue.Delete(a)
	q.bytes -= memberBytes(a.room.channel, a.user, m.info)
}

// ExpireOne removes a member whose grace period is over, and reports whether there was one.
func (t *Table) ExpireOne() bool {
	a, found := t.absent.queue.Min()
	if !found || t.options.Now()-a.since < t.Grace {
		return false
	}
	t.expelLongestAbsent()
	return true
}

func (t *Table) expelLongestAbsent() {
	a, _ := t.absent.queue.Min()
	m, _ := a.room.members.Get(a.user)
	t.absent.remove(a, m)
	t.expel(a.room, a.user)
	t.options.Budget.Charge(changeWork)
}
