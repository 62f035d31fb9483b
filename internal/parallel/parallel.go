// Package parallel spreads plain Go loops over the cores that the process may use.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for every i below n, in any order, and returns when all are done.
func Each(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			do(i)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Spans is [Each] for runs of the numbers below n, each of which stands for about that many
// nanoseconds of work. A run is long enough to be worth waking a thread for.
func Spans(n, cost int, do func(from, to int)) {
	const worthWaking = 1 << 16
	size := max(worthWaking/max(cost, 1), 1)
	Each((n+size-1)/size, func(i int) { do(i*size, min((i+1)*size, n)) })
}

// Threads returns how many calls can run at once.
func Threads() int { return runtime.GOMAXPROCS(0) }

// Workers is [Try] for calls that need memory of their own. Each thread that takes part makes one worker.
func Workers(n int, newWorker func() func(i int) error) error {
	idle := make(chan func(int) error, Threads())
	return Try(n, func(i int) error {
		var work func(int) error
		select {
		case work = <-idle:
		default:
			work = newWorker()
		}
		defer func() { idle <- work }()
		return work(i)
	})
}
