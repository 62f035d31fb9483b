package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// phase is work whose items are independent. Its counters hold the number of the run,
// so they need no reset, and a thread that arrives late finds nothing left to take.
type phase struct {
	call   int // which call it belongs to
	work   func(item, worker int)
	claims []counter // by item: the last run that took it
	done   counter   // items finished, over all runs
}

// counter has a cache line to itself.
type counter struct {
	atomic.Int64
	_ [56]byte
}

// join takes the worker's own items, then any that no one has started, and returns
// when all are finished.
func (p *phase) join(run int64, worker, workers int) {
	items := len(p.claims)
	// The same items as in the last phase are likely to be in this core's cache.
	first := worker * max(items/workers, 1)
	for i := range items {
		item := (first + i) % items
		if claim := &p.claims[item]; first < items && claim.Load() < run && claim.CompareAndSwap(run-1, run) {
			p.work(item, worker)
			p.done.Add(1)
		}
	}
	for goal := run * int64(items); !spinUntil(&p.done, goal); {
		time.Sleep(50 * time.Microsecond) // the thread that we wait for has lost its core
	}
}

// spinUntil reports whether c reached the goal soon. Phases last microseconds, and
// waking a thread takes longer than that.
func spinUntil(c *counter, goal int64) bool {
	const patience = time.Millisecond
	var start time.Time
	for spins := 1; c.Load() < goal; spins++ {
		switch {
		case spins%8192 != 0:
		case start.IsZero():
			start = time.Now()
		case time.Since(start) > patience:
			return false
		default:
			runtime.Gosched()
		}
	}
	return true
}

// job is a run of a list of phases.
type job struct {
	phases []*phase
	run    int64
}

// team is the caller, as worker 0, and helper goroutines.
type team struct {
	size    int
	wake    []chan struct{}
	posted  counter // jobs so far
	mutex   sync.Mutex
	job     job
	stopped chan struct{}
	stop    func()
}

func newTeam(size int) *team {
	t := &team{size: size, stopped: make(chan struct{})}
	t.stop = sync.OnceFunc(func() { close(t.stopped) })
	for worker := 1; worker < size; worker++ {
		wake := make(chan struct{}, 1)
		t.wake = append(t.wake, wake)
		go t.help(worker, wake)
	}
	return t
}

func (t *team) help(worker int, wake chan struct{}) {
	for {
		select {
		case <-t.stopped:
			return
		case <-wake:
		}
		for more := true; more; {
			seen := t.posted.Load()
			t.mutex.Lock()
			j := t.job
			t.mutex.Unlock()
			for _, p := range j.phases {
				p.join(j.run, worker, t.size)
			}
			more = spinUntil(&t.posted, seen+1)
		}
	}
}

// post calls the helpers to a job. The caller must join each of its phases.
func (t *team) post(j job) {
	t.mutex.Lock()
	t.job = j
	t.mutex.Unlock()
	t.posted.Add(1)
	for _, wake := range t.wake {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}
