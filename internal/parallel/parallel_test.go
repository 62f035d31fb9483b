package parallel

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
)

func TestSpansCoverEachNumberOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		for _, cost := range []int{0, 1, 1000, 1 << 30} {
			visits := make([]int, n)
			Spans(n, cost, func(from, to int) {
				for i := from; i < to; i++ {
					visits[i]++
				}
			})
			if slices.ContainsFunc(visits, func(v int) bool { return v != 1 }) {
				t.Errorf("%d numbers of cost %d: visits %v", n, cost, visits)
			}
		}
	}
}

func TestTryReportsTheLowestFailure(t *testing.T) {
	done := make([]bool, 1000)
	err := Try(len(done), func(i int) error {
		if done[i] = true; i%7 == 3 && i > 500 {
			return errors.New(strconv.Itoa(i))
		}
		return nil
	})
	if err == nil || err.Error() != "507" || slices.Contains(done[:507], false) {
		t.Errorf("got %v, and the first call that was skipped is %d", err, slices.Index(done, false))
	}
}

func TestItemsMayShareOthersAndHelpersEnd(t *testing.T) {
	const threads, outer, inner = 4, 7, 50
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	each := func(n int, do func(item int) error) error {
		return WorkersOn(threads, n, func() func(int) error { return do })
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
	for helper := range pool.alive {
		for pool.alive[helper].Load() {
			runtime.Gosched()
		}
	}
}

func TestEverySeatIsFilledAtEachRun(t *testing.T) {
	const seats = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(seats))
	arrived, leave := make(chan int), make(chan struct{})
	task := NewTask(seats, func(seat int) {
		if seat > 0 {
			arrived <- seat
			<-leave
			return
		}
		if got := slices.Sorted(slices.Values([]int{<-arrived, <-arrived, <-arrived})); !slices.Equal(got, []int{1, 2, 3}) {
			t.Errorf("the seats taken are %v", got)
		}
		for range seats - 1 {
			leave <- struct{}{}
		}
	})
	for range 50 {
		task.Run()
	}
}
