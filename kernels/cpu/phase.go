package cpu

import (
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// phase is work whose items are independent. Its counters run on from one run to the
// next, so they need no reset, and a worker that arrives late finds nothing left to take.
type phase struct {
	threads *threads
	items   int
	work    func(item, worker int)
	after   int // how many phases of its job must be finished before it starts
	call    int // which call it belongs to

	// A queue is a stretch of the items. It is like its worker's stretch of the
	// last phase, whose results are in that core's cache.
	queues []parallel.Counter // items taken
	// Items are counted by groups of queues, so that few cores compete for any counter.
	groups   []parallel.Counter // items finished
	finished parallel.Counter   // groups
}

const queuesInGroup = 8

func (t *threads) newPhase(items int, work func(item, worker int)) *phase {
	queues := min(items, t.workers)
	return &phase{
		threads: t, items: items, work: work,
		queues: make([]parallel.Counter, queues), groups: make([]parallel.Counter, numeric.CeilDiv(queues, queuesInGroup)),
	}
}

// home returns the queue nearest to a worker, and whether it is the worker's own.
func (p *phase) home(worker int) (queue int, own bool) {
	at := worker * len(p.queues)
	return at / p.threads.workers, at%p.threads.workers < len(p.queues)
}

// stretch returns the items of some queues.
func (p *phase) stretch(first, queues int) span {
	start := func(queue int) int { return min(queue, len(p.queues)) * p.items / len(p.queues) }
	return span{start(first), start(first+queues) - start(first)}
}

// drain does the items that are left in a queue, and reports whether there were any.
func (p *phase) drain(queue int, run int64, worker int) bool {
	items, taken, done := p.stretch(queue, 1), &p.queues[queue], int64(0)
	end := run * int64(items.len)
	for next := taken.Load(); next < end; next = taken.Load() {
		if taken.CompareAndSwap(next, next+1) {
			p.work(items.end()-int(end-next), worker)
			done++
		}
	}
	if done == 0 {
		return false
	}
	group := queue / queuesInGroup
	if p.groups[group].Add(done) == run*int64(p.stretch(group*queuesInGroup, queuesInGroup).len) &&
		p.finished.Add(1) == run*int64(len(p.groups)) {
		p.threads.wake()
	}
	return true
}
