package consensus

import "sync"

type job struct{ work, done func() }

// lane is a queue of jobs. It is short, since the Core waits for one job of a kind before it adds the next.
type lane struct {
	ready chan struct{}
	mutex sync.Mutex
	jobs  []job
}

func (l *lane) add(j job) {
	l.mutex.Lock()
	l.jobs = append(l.jobs, j)
	l.mutex.Unlock()
	signal(l.ready)
}

// work does a lane's jobs until the Runner stops.
func (r *Runner) work(l *lane) {
	for range l.ready {
		l.mutex.Lock()
		jobs := l.jobs
		l.jobs = nil
		l.mutex.Unlock()
		for _, j := range jobs {
			j.work()
			r.drive(j.done)
		}
	}
}
