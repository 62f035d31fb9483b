package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/conformance"
)

// withHelpers lets the pool have more threads than this machine has cores.
func withHelpers(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestWorkersDoNotOutnumberCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 1))
	team := open(t, Options{}).threads
	if team.workers != runtime.NumCPU() {
		t.Errorf("%d workers share %d cores", team.workers, runtime.NumCPU())
	}
}

func TestTeamDoesEachItemOnceAndInOrder(t *testing.T) {
	withHelpers(t, 20)
	rapid.Check(t, func(t *rapid.T) {
		team := newThreads(rapid.IntRange(1, 24).Draw(t, "size"), 20)
		j := team.newJob()
		var faults atomic.Int64
		busy := make([]atomic.Bool, team.workers)
		runs := make([][]int64, rapid.IntRange(1, 6).Draw(t, "phases")) // the race detector watches these
		for i := range runs {
			runs[i] = make([]int64, rapid.IntRange(1, 50).Draw(t, "items"))
			after := rapid.IntRange(0, i).Draw(t, "after")
			p := team.newPhase(len(runs[i]), func(item, worker int) {
				runs[i][item]++
				if busy[worker].Swap(true) || !allEqual(runs[:after], runs[i][item]) {
					faults.Add(1)
				}
				runtime.Gosched()
				busy[worker].Store(false)
			})
			p.after, j.phases = after, append(j.phases, p)
		}
		for run := range int64(3) {
			j.Run()
			if faults.Load() > 0 || !allEqual(runs, run+1) {
				t.Fatalf("run %d had %d faults, and its items have run %v times", run+1, faults.Load(), runs)
			}
		}
	})
}

func allEqual(rows [][]int64, want int64) bool {
	for _, row := range rows {
		for _, n := range row {
			if n != want {
				return false
			}
		}
	}
	return true
}

func TestOthersTakeOverFromAStuckWorker(t *testing.T) {
	withHelpers(t, 4)
	const items = 16
	four, others := newThreads(4, 4), make(chan struct{}, items)
	four.newJob(four.newPhase(items, func(item, _ int) {
		if item > 0 {
			others <- struct{}{}
			return
		}
		for range items - 1 { // three of them are in this item's own queue
			<-others
		}
	})).Run()
}

func TestGoroutinesMayRunLanesOnOneDevice(t *testing.T) {
	withHelpers(t, 3)
	d := open(t, Options{Threads: 7})
	d.threads.workers = 3
	var callers sync.WaitGroup
	for _, seed := range []int{2, 15, 20, 21, 22, 44} { // a recursion, a sampler and teams
		callers.Go(func() {
			if err := (conformance.LaneCase{Seed: seed}).Check(d); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		})
	}
	callers.Wait()
}
