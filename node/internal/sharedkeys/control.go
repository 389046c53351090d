package sharedkeys

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

const (
	// maxControlBytes bounds a request or response.
	maxControlBytes = 64 << 10
	// askAgain is the pause before the leader is asked again, or a voter's progress looked at.
	askAgain = 10 * time.Millisecond
	// positionWait is how long a save tries to learn how far the leader is. It outlasts a failover.
	positionWait = 2500 * time.Millisecond
)

var (
	errNoLeader  = errors.New("CLUSTERDOWN no leader of the shared keys has answered; MESH KEYS shows the state of the cluster")
	errNoKeysYet = errors.New("ERR " + errNoKeysHere.Error())
	errBehind    = errors.New("ERR this voter is still catching up; try again, or save on another voter")
)

// control carries what must not queue behind the commands on keys, which a long script holds up. Each request has a
// stream of its own.
type control struct {
	// Fixed.
	keys    *Keys
	service *gossip.Service
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	busy busyScript
}

type operation string

const (
	opPosition operation = "position"
	opVoters   operation = "voters"
	opKill     operation = "kill"
	opBusy     operation = "busy"
)

type request struct {
	Op    operation `json:"op"`
	Names []string  `json:"names,omitempty"`
}

type response struct {
	NotLeader bool   `json:"not_leader,omitempty"`
	Error     string `json:"error,omitempty"` // a reply
	Position  uint64 `json:"position,omitempty"`
}

func (c *control) init(k *Keys, service *gossip.Service) {
	c.keys, c.service = k, service
	c.ctx, c.cancel = context.WithCancel(context.Background())
}

// close is called without the lock.
func (c *control) close() {
	c.keys.options.Engine.Do(func(*engine.State) { c.cancel() })
	c.workers.Wait()
}

// start does work without the lock, for as long as a command may wait for a leader.
func (c *control) start(work func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	if c.ctx.Err() != nil {
		result <- errNoLeader
		return result
	}
	c.workers.Go(func() {
		ctx, cancel := context.WithTimeout(c.ctx, c.keys.options.Timeout)
		defer cancel()
		result <- work(ctx)
	})
	return result
}

func (c *control) setVoters(names []string) <-chan error {
	return c.start(func(ctx context.Context) error {
		_, err := c.ask(ctx, request{Op: opVoters, Names: names})
		return err
	})
}

func (c *control) killScript() <-chan error {
	return c.start(func(ctx context.Context) error {
		_, err := c.ask(ctx, request{Op: opKill})
		if err == nil {
			c.noteAnswer()
		}
		return err
	})
}

// catchUp does not need a leader, so that the survivor of a lost majority can still be backed up.
func (c *control) catchUp() <-chan error {
	return c.start(func(ctx context.Context) error {
		if c.keys.log.Status().Cluster == 0 {
			return errNoKeysYet
		}
		asking, cancel := context.WithTimeout(ctx, positionWait)
		defer cancel()
		leader, _ := c.ask(asking, request{Op: opPosition})
		for commit := c.keys.log.Status().Commit; c.position() < leader.Position || c.keys.log.Status().Applied < commit; {
			if !pause(ctx, askAgain) {
				return errBehind
			}
		}
		return nil
	})
}

func (c *control) position() (position uint64) {
	c.keys.options.Engine.DoOrBusy(func(*engine.State) { position = c.keys.node.Position() })
	return position
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// ask repeats a request until a leader has answered it. The error is a reply.
func (c *control) ask(ctx context.Context, req request) (response, error) {
	for {
		var leader string
		c.keys.options.Engine.DoOrBusy(func(*engine.State) { leader = c.keys.node.View().Leader })
		res := response{NotLeader: true}
		if leader == c.keys.options.Name {
			res = c.answer(ctx, req)
		} else if leader != "" {
			res = c.exchange(ctx, leader, req)
		}
		switch {
		case res.Error != "":
			return res, errors.New(res.Error)
		case !res.NotLeader:
			return res, nil
		case !pause(ctx, askAgain):
			return response{}, errNoLeader
		}
	}
}

func (c *control) exchange(ctx context.Context, name string, req request) (res response) {
	conn, err := c.service.Dial(ctx, name)
	if err != nil {
		return response{NotLeader: true}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if json.NewEncoder(conn).Encode(req) != nil || json.NewDecoder(io.LimitReader(conn, maxControlBytes)).Decode(&res) != nil {
		return response{NotLeader: true}
	}
	return res
}

// serve is called without the lock.
func (c *control) serve(conn net.Conn) {
	ctx, cancel := context.WithTimeout(c.ctx, c.keys.options.Timeout)
	defer cancel()
	_ = conn.SetDeadline(time.Now().Add(c.keys.options.Timeout))
	var req request
	switch {
	case json.NewDecoder(io.LimitReader(conn, maxControlBytes)).Decode(&req) != nil:
	case req.Op == opBusy:
		c.followBusy(conn)
	case req.Op == opBackup:
		c.serveBackup(conn)
	default:
		_ = json.NewEncoder(conn).Encode(c.answer(ctx, req)) // the other node asks again
	}
}

func (c *control) answer(ctx context.Context, req request) response {
	k := c.keys
	if k.log.Status().Role != consensus.RoleLeader {
		return response{NotLeader: true}
	}
	var err error
	switch req.Op {
	case opPosition:
		var res response
		// One that has just been elected may have yet to apply its log.
		k.options.Engine.DoOrBusy(func(*engine.State) { res = response{NotLeader: !k.node.Leading(), Position: k.node.Position()} })
		return res
	case opVoters:
		if err = k.log.SetVoters(ctx, req.Names); errors.Is(err, consensus.ErrNotLeader) || err != nil && ctx.Err() != nil {
			return response{NotLeader: true}
		} else if err != nil {
			err = fmt.Errorf("ERR %w", err)
		}
	case opKill:
		if k.options.Engine.DoOrBusy(func(s *engine.State) { err = s.KillScript() }); err == nil {
			k.options.Engine.Do(func(*engine.State) {}) // waits for its end
		}
	default:
		err = errors.New(errLaterRelease)
	}
	if err != nil {
		return response{Error: err.Error()}
	}
	return response{}
}
