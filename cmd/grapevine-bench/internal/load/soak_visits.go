package load

import (
	"context"
	"fmt"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// A visitor stays for visitSteps. At soakPace its room then has none for 2.6 s, which
// is longer than the default --presence-grace, so a step seldom waits for a leave.
const visitRooms, visitSteps = 16, 3

const browserOK = `{"id":1}`

// visits are WebSockets of ever new users, who enter rooms with presence, publish and leave.
type visits struct {
	target   Target
	rooms    [visitRooms]visitRoom
	arrivals int
}

type visitRoom struct {
	name string
	// host is a user who stays in the room, and hosts has its connection to each node.
	host  string
	hosts []*conn

	// These are of the latest visitor, if there has been one.
	user       string
	visitor    *conn
	disconnect context.CancelFunc
}

func (r *run) openVisits(ctx context.Context, target Target) (*visits, error) {
	v := &visits{target: target}
	for number := range v.rooms {
		room := &v.rooms[number]
		room.name, room.host = fmt.Sprint("bench.visits.", number), newUser()
		for _, addr := range target.Addrs {
			c, err := dialAs(ctx, target, addr, room.host)
			if err != nil {
				return nil, err
			}
			if err := room.enter(c, fmt.Sprintf(`{"user":%q}`, room.host)); err != nil {
				return nil, err
			}
			room.hosts = append(room.hosts, c)
		}
		r.progress.Store(true)
	}
	return v, nil
}

// step ends the oldest visit, and starts one in the next room on the next node.
// Every other visitor unsubscribes before it disconnects.
func (v *visits) step(ctx context.Context) (int, error) {
	if oldest := v.arrivals - visitSteps; oldest >= 0 {
		if err := v.rooms[oldest%visitRooms].endVisit(oldest%2 == 0); err != nil {
			return 0, err
		}
	}
	room, addr := &v.rooms[v.arrivals%visitRooms], v.target.Addrs[v.arrivals%len(v.target.Addrs)]
	v.arrivals++
	return 1, room.startVisit(ctx, v.target, addr)
}

// startVisit waits until every node has told of the last visitor's leave, which
// makes the next list of members and count of receivers certain.
func (room *visitRoom) startVisit(ctx context.Context, target Target, addr string) (err error) {
	if room.visitor != nil {
		if err := room.expectAtHosts(room.event("leave")); err != nil {
			return err
		}
	}
	room.user = newUser()
	ctx, room.disconnect = context.WithCancel(ctx)
	if room.visitor, err = dialAs(ctx, target, addr, room.user); err != nil {
		return err
	}
	if err := room.enter(room.visitor, fmt.Sprintf(`{"user":%q},{"user":%q}`, room.host, room.user)); err != nil {
		return err
	}
	publish := append(target.Protocol.PublishHead(room.name, len(room.user)), room.user+target.Protocol.PublishTail()...)
	if err := room.visitor.write(publish); err != nil {
		return err
	}
	message := fmt.Sprintf(`{"channel":%q,"payload":%q}`, room.name, room.user)
	if err := room.visitor.expectLines(message, fmt.Sprintf(`{"id":1,"receivers":%d}`, len(room.hosts)+1)); err != nil {
		return err
	}
	return room.expectAtHosts(room.event("join"), message)
}

func (room *visitRoom) endVisit(unsubscribes bool) error {
	defer room.disconnect()
	if !unsubscribes {
		return nil
	}
	if err := room.visitor.write(wire.GrapevineWS{}.Leave(room.name)); err != nil {
		return err
	}
	return room.visitor.expectLines(browserOK)
}

// enter subscribes with presence, and checks the list of members.
func (room *visitRoom) enter(c *conn, members string) error {
	if err := c.write(wire.GrapevineWS{}.Enter(room.name, nil)); err != nil {
		return err
	}
	return c.expectLines(browserOK, fmt.Sprintf(`{"event":"presence","channel":%q,"members":[%s]}`, room.name, members))
}

// event returns the line that tells of the latest visitor's join or leave.
func (room *visitRoom) event(kind string) string {
	return fmt.Sprintf(`{"event":%q,"channel":%q,"user":%q}`, kind, room.name, room.user)
}

func (room *visitRoom) expectAtHosts(lines ...string) error {
	for _, c := range room.hosts {
		if err := c.expectLines(lines...); err != nil {
			return err
		}
	}
	return nil
}
