package cpu

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mote/mote/internal/conformance"
)

func TestGoroutinesMayRunLanesOnOneDevice(t *testing.T) {
	withWorkers(t, 3)
	d := open(t, Options{Threads: 7})
	defer d.team.stop()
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

func TestSharedItemsMayShareOthers(t *testing.T) {
	const outer, inner = 7, 50
	withWorkers(t, 4)
	d := open(t, Options{Threads: 4})
	defer d.team.stop()
	each := func(n int, do func(item int) error) error {
		return d.share(n, func() func(int) error { return do })
	}
	for range 100 {
		var counts [outer][inner]atomic.Int32
		err := each(outer, func(i int) error {
			return each(inner, func(j int) error {
				counts[i][j].Add(1)
				return nil
			})
		})
		for i := range outer * inner {
			if n := counts[i/inner][i%inner].Load(); n != 1 || err != nil {
				t.Fatalf("item %d was done %d times, with the error %v", i, n, err)
			}
		}
	}
	failure := errors.New("no room")
	err := each(inner, func(item int) error {
		if item == inner/2 {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
