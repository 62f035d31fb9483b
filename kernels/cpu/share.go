package cpu

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// errand is items that any threads may take, each with a worker of its own.
type errand struct {
	items           int64
	newWorker       func() func(item int) error
	taken, finished counter
	done            chan struct{}
	failure         atomic.Pointer[error]
}

func (e *errand) work() {
	var do func(item int) error
	var count int64
	for ; e.taken.Load() < e.items; count++ {
		item := e.taken.Add(1) - 1
		if item >= e.items {
			break
		}
		if do == nil {
			do = e.newWorker()
		}
		if e.failure.Load() == nil {
			e.note(do(int(item)))
		}
	}
	if count > 0 && e.finished.Add(count) == e.items {
		close(e.done)
	}
}

func (e *errand) note(err error) {
	if err != nil {
		failure := err
		e.failure.CompareAndSwap(nil, &failure)
	}
}

// Starting a goroutine on another core takes about this long, which is more than many jobs do.
const linger = 200 * time.Microsecond

// errands is those that are open. Unlike a [team] it serves many callers at once,
// among them its own items. Its helpers linger after one errand, in case another comes.
type errands struct {
	changing      sync.Mutex
	open          atomic.Pointer[[]*errand]
	posted        counter
	helpers, busy atomic.Int64
}

// share does n items on the device's threads, each with a worker of its own.
func (d *Device) share(n int, newWorker func() func(item int) error) error {
	if n == 1 {
		return newWorker()(0)
	}
	e, all := &errand{items: int64(n), newWorker: newWorker, done: make(chan struct{})}, &d.errands
	all.change(func(open []*errand) []*errand { return append(open, e) })
	all.posted.Add(1)
	all.hire(int64(n-1), int64(d.team.workers-1))
	e.work()
	all.change(func(open []*errand) []*errand { return slices.DeleteFunc(open, func(o *errand) bool { return o == e }) })
	if !spinUntil(&e.finished, e.items, linger) {
		<-e.done
	}
	if err := e.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (all *errands) list() []*errand {
	if open := all.open.Load(); open != nil {
		return *open
	}
	return nil
}

func (all *errands) change(edit func([]*errand) []*errand) {
	all.changing.Lock()
	defer all.changing.Unlock()
	open := edit(slices.Clone(all.list()))
	all.open.Store(&open)
}

// hire starts helpers until that many are free, or there are the most.
func (all *errands) hire(free, most int64) {
	for {
		helpers := all.helpers.Load()
		if helpers >= min(all.busy.Load()+free, most) {
			return
		}
		if all.helpers.CompareAndSwap(helpers, helpers+1) {
			go all.help(most)
		}
	}
}

func (all *errands) help(most int64) {
	for {
		seen := all.posted.Load()
		for _, e := range all.list() {
			if e.taken.Load() < e.items {
				all.busy.Add(1)
				e.work()
				all.busy.Add(-1)
			}
		}
		if spinUntil(&all.posted, seen+1, linger) {
			continue
		}
		if all.helpers.Add(-1); all.posted.Load() > seen { // its caller counted on this helper
			all.hire(most, most)
		}
		return
	}
}
