// Package parallel is the one pool of threads, which plain Go loops and the CPU device share. GOMAXPROCS bounds it.
// Calls may nest, and may come from many goroutines: the caller always works too, so none waits for a free thread.
package parallel

import (
	"runtime"
	"sync"
)

// Threads returns how many calls can run at once. It is never more than the cores,
// since threads that spin would keep out those with work.
func Threads() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU(), MaxThreads) }

// Each calls do for every i below n, in any order, and returns when all are done.
func Each(n int, do func(i int)) {
	_ = Try(n, func(i int) error { // which cannot fail
		do(i)
		return nil
	})
}

// Spans is [Each] for runs of the numbers below n, each of which stands for about that many
// nanoseconds of work. A run is long enough to be worth waking a thread for.
func Spans(n, cost int, do func(from, to int)) {
	const worthWaking = 1 << 16
	size := max(worthWaking/max(cost, 1), 1)
	Each((n+size-1)/size, func(i int) { do(i*size, min((i+1)*size, n)) })
}

// Try is [Each] for calls that can fail. It returns the error of the lowest i that
// fails, however the calls are scheduled, and skips the higher ones.
func Try(n int, do func(i int) error) error {
	return Workers(n, func() func(int) error { return do })
}

// Workers is [Try] for calls that need memory of their own. Each thread that takes part makes one worker.
func Workers(n int, newWorker func() func(i int) error) error {
	return WorkersOn(Threads(), n, newWorker)
}

// WorkersOn is [Workers] on at most that many threads.
func WorkersOn(threads, n int, newWorker func() func(i int) error) error {
	switch {
	case n < 1:
		return nil
	case n == 1:
		return newWorker()(0)
	}
	l := &loop{items: int64(n), newWorker: newWorker, done: make(chan struct{})}
	l.end.Store(l.items)
	NewTask(min(threads, n), l.work).Run()
	return l.failure
}

// loop is items that threads take one by one.
type loop struct {
	items           int64
	newWorker       func() func(i int) error
	taken, finished Counter
	done            chan struct{}

	failing sync.Mutex
	end     Counter // the lowest item that has failed
	failure error
}

func (l *loop) work(seat int) {
	var do func(i int) error
	var count int64
	for i := l.taken.Add(1) - 1; i < l.items; i = l.taken.Add(1) - 1 {
		count++
		if i >= l.end.Load() {
			continue
		}
		if do == nil {
			do = l.newWorker()
		}
		if err := do(int(i)); err != nil {
			l.fail(i, err)
		}
	}
	if count > 0 && l.finished.Add(count) == l.items {
		close(l.done)
	}
	if seat == 0 && !l.finished.Spin(l.items, linger) {
		<-l.done
	}
}

func (l *loop) fail(i int64, err error) {
	l.failing.Lock()
	defer l.failing.Unlock()
	if i < l.end.Load() {
		l.failure = err
		l.end.Store(i)
	}
}
