package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// The pool is helper goroutines, numbered from 1. Each serves whatever tasks are open, lingers in case
// another comes, and then ends. Nothing in it takes a lock, since a particle filter opens a task every few microseconds.
var pool struct {
	open   [MaxThreads]atomic.Pointer[Task]
	used   atomic.Int64 // how many of those have ever been
	demand Counter      // the helpers that they could use
	posted Counter      // tasks so far
	alive  [MaxThreads]atomic.Bool
}

// MaxThreads is the most threads that work at once.
const MaxThreads = 1024

// linger is about how long starting a goroutine on another core takes, which is longer than many tasks do.
const linger = 300 * time.Microsecond

// Task is work that several threads may join, each in a seat of its own. It can be run many times, but not at once.
type Task struct {
	work  func(seat int)
	runs  atomic.Int64
	seats []Counter // twice the last run that each has served, less 1 while it is taken
}

// NewTask returns a task for at most that many threads. Any seat but 0 may be taken late or never,
// so work must take over what the others leave, and return only when all is done if its seat is 0.
func NewTask(seats int, work func(seat int)) *Task {
	return &Task{work: work, seats: make([]Counter, seats)}
}

// Runs returns how many runs have begun.
func (t *Task) Runs() int64 { return t.runs.Load() }

// Run works in seat 0, and offers the others to the pool until that returns. It allocates nothing but the helpers that it starts.
func (t *Task) Run() {
	t.runs.Add(1)
	if helpers := int64(len(t.seats) - 1); helpers > 0 {
		if place := t.post(); place != nil {
			defer place.Store(nil)
			defer pool.demand.Add(-helpers)
			hire(pool.demand.Add(helpers))
		}
	}
	t.work(0)
}

// post returns the task's place among the open ones, or nil if there are already more than there can be helpers.
func (t *Task) post() *atomic.Pointer[Task] {
	for i := range pool.open {
		if pool.open[i].CompareAndSwap(nil, t) {
			for used := pool.used.Load(); used <= int64(i); used = pool.used.Load() {
				pool.used.CompareAndSwap(used, int64(i+1))
			}
			pool.posted.Add(1)
			return &pool.open[i]
		}
	}
	return nil
}

// hire starts any of the first helpers that have ended.
func hire(helpers int64) {
	for helper := 1; helper <= int(helpers) && helper < MaxThreads; helper++ {
		if alive := &pool.alive[helper]; !alive.Load() {
			if helper >= runtime.GOMAXPROCS(0) {
				return
			}
			if alive.CompareAndSwap(false, true) {
				go help(helper)
			}
		}
	}
}

func help(helper int) {
	for {
		seen := pool.posted.Load()
		for i := range pool.used.Load() {
			if t := pool.open[i].Load(); t != nil {
				t.join(helper)
			}
		}
		if pool.posted.Spin(seen+1, linger) {
			continue
		}
		pool.alive[helper].Store(false)
		// A task that came just now has counted on this helper.
		if pool.posted.Load() == seen || !pool.alive[helper].CompareAndSwap(false, true) {
			return
		}
	}
}

// join works in a free seat, if there is one. A helper tries its own first, whose memory is in its cache from the last run.
func (t *Task) join(helper int) {
	served, others := 2*t.runs.Load(), len(t.seats)-1
	for i := range others {
		seat := 1 + (helper-1+i)%others
		state := &t.seats[seat]
		if last := state.Load(); last%2 == 0 && last < served && state.CompareAndSwap(last, served-1) {
			t.work(seat)
			state.Store(served)
			return
		}
	}
}
