package load

import (
	"context"
	"fmt"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// At soakPace these write 200 KB a second, so the voters compact
// their log of 32 MB several times within the warm-up.
const (
	soakKeys, soakValueBytes = 2000, 1000
	soakWrites               = 40
)

const (
	balanceKey, leaseKey = "soak.balance", "soak.lease"
	// jobsKey is a list that gets jobs, and emptyKey one that never does.
	jobsKey, emptyKey = "soak.jobs", "soak.empty"
)

// sharedKeys writes through one node and reads through the next.
type sharedKeys struct {
	target Target
	// clients has a connection to each node.
	clients []*conn
	// steps is also the value of balanceKey.
	steps int
	// dropWorker, if set, disconnects the worker of the last step.
	dropWorker context.CancelFunc
}

func (r *run) openSharedKeys(ctx context.Context) (*sharedKeys, error) {
	clients, err := r.dialAll(ctx, len(r.target.Addrs))
	if err != nil {
		return nil, err
	}
	return &sharedKeys{target: r.target, clients: clients}, clients[0].ask(replyOK, "SET", balanceKey, "0")
}

// step has a new worker wait for a job, makes writes and a transaction that
// pushes the job, and reads the writes back. The worker then watches and waits
// for keys until the next step disconnects it. It returns the commands that were answered.
func (k *sharedKeys) step(ctx context.Context) (int, error) {
	here, next := k.steps%len(k.clients), (k.steps+1)%len(k.clients)
	if k.dropWorker != nil {
		k.dropWorker()
	}
	ctx, k.dropWorker = context.WithCancel(ctx)
	worker, err := dial(ctx, k.target, k.target.Addrs[next])
	if err != nil {
		return 0, err
	}
	if err := worker.write(wire.AppendCommand(nil, "BLPOP", jobsKey, "0")); err != nil {
		return 0, err
	}

	var writes, transaction, reads exchange
	for i := k.steps * soakWrites; i < (k.steps+1)*soakWrites; i++ {
		key, value := fmt.Sprint("soak.key.", i%soakKeys), fmt.Sprintf("%0*d", soakValueBytes, i)
		writes.add(replyOK, "SET", key, value)
		reads.add(bulkReply(value), "GET", key)
	}
	writes.add(replyOK, "SET", leaseKey, "held", "PX", "50")
	writes.add(replyOK, "WATCH", balanceKey)
	writes.add(bulkReply(strconv.Itoa(k.steps)), "GET", balanceKey)
	k.steps++
	job := strconv.Itoa(k.steps)
	transaction.add(replyOK, "MULTI")
	transaction.add(replyQueued, "INCR", balanceKey)
	transaction.add(replyQueued, "RPUSH", jobsKey, job)
	transaction.add(arrayReply(integerReply(k.steps), integerReply(1)), "EXEC")

	if err := writes.on(k.clients[here]); err != nil {
		return 0, err
	}
	if err := transaction.on(k.clients[here]); err != nil {
		return 0, err
	}
	if err := worker.expect(bulksReply(jobsKey, job)); err != nil {
		return 0, err
	}
	if err := reads.on(k.clients[next]); err != nil {
		return 0, err
	}
	if err := worker.ask(replyOK, "WATCH", balanceKey); err != nil {
		return 0, err
	}
	commands := writes.count + transaction.count + reads.count + 2 // The worker's two.
	return commands, worker.write(wire.AppendCommand(nil, "BLPOP", emptyKey, "0"))
}
