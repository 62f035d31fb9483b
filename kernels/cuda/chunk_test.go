//go:build gpu

package cuda

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// shrink makes small jobs take many chunks, blocks and launches.
func shrink(t *testing.T) {
	for limit, small := range map[*int]int{&leastChunkWords: 1, &stageWords: 128, &firstLaunchCost: 1} {
		old := *limit
		*limit = small
		t.Cleanup(func() { *limit = old })
	}
}

func TestLanesInSmallParts(t *testing.T) {
	shrink(t)
	TestLanes(t)
}

// sumsJob gives each step the sum of the running sums from it on. It returns the right answer too.
func sumsJob(count, longest int) (job lanes.Job, want []float64) {
	const in, between, out = 0, 1, 2
	adding := func(from, to int) *lanes.Program {
		b := lanes.NewBuilder(1, false)
		sum := b.State(1, 1, lanes.Filled(1, 0))
		sum.Put(lanes.I(0), b.Add(sum.Get(lanes.I(0)), b.Read(from, 1, 1).Get(lanes.I(0))))
		b.Write(to, sum)
		return b.Finish()
	}
	var values []float64
	var starts []int
	for lane := range count {
		n := longest - lane*7%(longest/2)
		job.Lengths, starts = append(job.Lengths, n), append(starts, len(values))
		for t := range n {
			values = append(values, float64(lane))
			want = append(want, float64(lane*(n*(n+1)-t*(t+1))/2))
		}
	}
	job.Streams = []lanes.Stream{in: {Values: values, Starts: starts}, out: {Values: make([]float64, len(values)), Starts: starts}}
	job.Passes = []lanes.Pass{{Program: adding(in, between)}, {Program: adding(between, out), Reverse: true}}
	return job, want
}

func TestAJobLargerThanTheCardRunsInParts(t *testing.T) {
	needStandIn(t)
	t.Setenv("STAND_IN_MEGABYTES", "1")
	d := open(t, Options{})
	job, want := sumsJob(300, 400)
	if check(t, lanes.Run(t.Context(), d, job)); !slices.Equal(job.Streams[2].Values, want) {
		t.Error("the sums are wrong")
	}
	must(d.Alloc(240_000)).Close() // which needs the arena's room

	job, _ = sumsJob(1, 100_000)
	if _, full := errors.AsType[*kernels.OutOfMemoryError](lanes.Run(t.Context(), d, job)); !full {
		t.Error("a lane that cannot fit was not refused")
	}
}

func TestAnEndlessLaneCanBeStopped(t *testing.T) {
	b := lanes.NewBuilder(1, false)
	x := b.State(1, 1, lanes.Filled(1, 0))
	x.Put(lanes.I(0), b.Add(x.Get(lanes.I(0)), b.Const(1)))
	shrink(t)
	d, job := open(t, Options{}), lanes.Job{Lengths: []int{math.MaxInt}, Passes: []lanes.Pass{{Program: b.Finish()}}}
	check(t, lanes.Run(t.Context(), d, lanes.Job{Lengths: []int{1}, Passes: job.Passes})) // which compiles it
	ctx, cancel := context.WithTimeout(t.Context(), launchTime)
	defer cancel()
	if err := lanes.Run(ctx, d, job); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	check(t, conformance.LaneCase{}.Check(d))
}
