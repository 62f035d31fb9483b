package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// job is a list of phases, which can be run many times.
type job struct {
	phases []*phase
	runs   atomic.Int64
}

// team is the caller, as worker 0, and helper goroutines.
type team struct {
	// size is the number of threads that work is cut for. No more workers than can run at once do it.
	size, workers int

	job    atomic.Pointer[job] // nil once the team has stopped
	posted counter             // jobs so far

	sleepers counter
	alarm    *sync.Cond
}

// cores bounds a team even where GOMAXPROCS is higher, since workers that spin would keep out those with items.
var cores = runtime.NumCPU()

func newTeam(size int) *team {
	t := &team{size: size, workers: min(size, runtime.GOMAXPROCS(0), cores), alarm: sync.NewCond(new(sync.Mutex))}
	for worker := 1; worker < t.workers; worker++ {
		go t.help(worker)
	}
	return t
}

// newJob returns a job of one phase.
func (t *team) newJob(items int, work func(item, worker int)) *job {
	return &job{phases: []*phase{t.newPhase(items, work)}}
}

// run does a job.
func (t *team) run(j *job) {
	run := j.runs.Add(1)
	t.post(j)
	t.join(j, run, 0)
}

func (t *team) stop() { t.post(nil) }

func (t *team) post(j *job) {
	t.job.Store(j)
	t.posted.Add(1)
	t.wake()
}

func (t *team) help(worker int) {
	t.sleepUntil(&t.posted, 1)
	for {
		seen, j := t.posted.Load(), t.job.Load()
		if j == nil {
			return
		}
		t.join(j, j.runs.Load(), worker)
		t.waitUntil(&t.posted, seen+1)
	}
}

// join takes a worker through a run of a job, and returns when that is finished.
// It waits only for the phases that the next one needs.
func (t *team) join(j *job, run int64, worker int) {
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
func (t *team) finish(p *phase, run int64, worker int) {
	const betweenLooks = 2 * time.Microsecond
	home, _ := p.home(worker)
	goal, found := run*int64(len(p.groups)), false
	for i := range p.queues {
		if !found && spinUntil(&p.finished, goal, betweenLooks) {
			return
		}
		found = p.drain((home+1+i)%len(p.queues), run, worker)
	}
	t.waitUntil(&p.finished, goal)
}

// waitUntil spins first, since most waits are shorter than waking a thread takes.
func (t *team) waitUntil(c *counter, goal int64) {
	const patience = 300 * time.Microsecond
	if !spinUntil(c, goal, patience) {
		t.sleepUntil(c, goal)
	}
}

func (t *team) sleepUntil(c *counter, goal int64) {
	t.alarm.L.Lock()
	defer t.alarm.L.Unlock()
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	for c.Load() < goal {
		t.alarm.Wait()
	}
}

// wake must follow each change to a counter that a worker may be waiting for.
func (t *team) wake() {
	if t.sleepers.Load() > 0 {
		t.alarm.L.Lock()
		defer t.alarm.L.Unlock()
		t.alarm.Broadcast()
	}
}

// spinUntil reports whether c reached the goal in time. It counts its pauses too,
// since the clock of Windows stands still for up to 16 ms.
func spinUntil(c *counter, goal int64, patience time.Duration) bool {
	const shortPause = 8 * time.Nanosecond
	var start time.Time
	for spins := time.Duration(1); c.Load() < goal; spins++ {
		pause()
		switch {
		case spins%16 != 0:
		case start.IsZero():
			start = time.Now()
		case max(time.Since(start), spins*shortPause) > patience:
			return false
		}
	}
	return true
}
