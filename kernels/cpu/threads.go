package cpu

import (
	"sync"
	"time"

	"github.com/mote/mote/internal/parallel"
)

// threads is a device's share of the pool: the caller, as worker 0, and helpers.
type threads struct {
	// size is the number of threads that work is cut for. No more workers than can run at once do it.
	size, workers int

	sleepers parallel.Counter
	alarm    *sync.Cond
}

func newThreads(size, workers int) *threads {
	return &threads{size: size, workers: min(size, workers), alarm: sync.NewCond(new(sync.Mutex))}
}

// job is a list of phases, which can be run many times.
type job struct {
	*parallel.Task
	phases []*phase
}

func (t *threads) newJob(phases ...*phase) *job {
	j := &job{phases: phases}
	j.Task = parallel.NewTask(t.workers, func(worker int) { t.join(j, j.Runs(), worker) })
	return j
}

// join takes a worker through a run of a job, and returns when that is finished.
// It waits only for the phases that the next one needs.
func (t *threads) join(j *job, run int64, worker int) {
	finished := 0
	for _, p := range j.phases {
		for ; finished < p.after; finished++ {
			t.finish(j.phases[finished], run, worker)
		}
		if queue, own := p.home(worker); own {
			p.drain(queue, run, worker)
		}
	}
	for _, p := range j.phases[finished:] {
		t.finish(p, run, worker)
	}
}

// finish waits for a phase, and takes over the items of workers that are slow or absent.
// It looks at one queue at a time, so a short phase ends before most have been disturbed.
func (t *threads) finish(p *phase, run int64, worker int) {
	const betweenLooks = 2 * time.Microsecond
	home, _ := p.home(worker)
	goal, found := run*int64(len(p.groups)), false
	for i := range p.queues {
		if !found && p.finished.Spin(goal, betweenLooks) {
			return
		}
		found = p.drain((home+1+i)%len(p.queues), run, worker)
	}
	t.waitUntil(&p.finished, goal)
}

// waitUntil spins first, since most waits are shorter than waking a thread takes.
func (t *threads) waitUntil(c *parallel.Counter, goal int64) {
	const patience = 300 * time.Microsecond
	if c.Spin(goal, patience) {
		return
	}
	t.alarm.L.Lock()
	defer t.alarm.L.Unlock()
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	for c.Load() < goal {
		t.alarm.Wait()
	}
}

// wake must follow each change to a counter that a worker may be waiting for.
func (t *threads) wake() {
	if t.sleepers.Load() > 0 {
		t.alarm.L.Lock()
		defer t.alarm.L.Unlock()
		t.alarm.Broadcast()
	}
}
