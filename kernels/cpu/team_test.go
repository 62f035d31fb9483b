package cpu

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

// withWorkers lets a team have more workers than this machine has cores.
func withWorkers(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	cores = n
	t.Cleanup(func() {
		runtime.GOMAXPROCS(before)
		cores = runtime.NumCPU()
	})
}

func TestWorkersDoNotOutnumberCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 1))
	team := newTeam(runtime.GOMAXPROCS(0))
	if team.stop(); team.workers != runtime.NumCPU() {
		t.Errorf("%d workers share %d cores", team.workers, runtime.NumCPU())
	}
}

func TestTeamDoesEachItemOnceAndInOrder(t *testing.T) {
	withWorkers(t, 20)
	rapid.Check(t, func(t *rapid.T) {
		team := newTeam(rapid.IntRange(1, 24).Draw(t, "size"))
		defer team.stop()
		var j job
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
			if team.run(&j); faults.Load() > 0 || !allEqual(runs, run+1) {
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

// In these two the clock stands still, as a coarse one does between ticks.

func TestOthersTakeOverFromAStuckWorker(t *testing.T) {
	withWorkers(t, 4)
	synctest.Test(t, func(*testing.T) {
		team := newTeam(4)
		defer team.stop()
		const items = 16
		others := make(chan struct{}, items)
		team.run(team.newJob(items, func(item, _ int) {
			if item > 0 {
				others <- struct{}{}
				return
			}
			for range items - 1 { // three of them are in this item's own queue
				<-others
			}
		}))
	})
}

func TestIdleHelpersSleep(t *testing.T) {
	withWorkers(t, 4)
	synctest.Test(t, func(t *testing.T) {
		team := newTeam(64)
		defer team.stop()
		team.run(team.newJob(64, func(int, int) {}))
		if synctest.Wait(); team.workers != 4 || team.sleepers.Load() != 3 {
			t.Errorf("%d workers share 4 cores, and %d sleep", team.workers, team.sleepers.Load())
		}
	})
}
