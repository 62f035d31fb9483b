//go:build gpu

package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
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

func TestLanesMayShareRowsInAnyOrder(t *testing.T) {
	shrink(t)
	d, reference := open(t, Options{}), must(cpu.New(cpu.Options{}))
	programs, _ := sumsJob(1, 2)
	for seed := range uint64(20) {
		r, job := rand.New(rand.NewPCG(seed, 0)), lanes.Job{Passes: programs.Passes, Streams: make([]lanes.Stream, 3)}
		count, longest := 1+r.IntN(300), r.IntN(12)
		in, out := &job.Streams[0], &job.Streams[2]
		for range longest + r.IntN(3000) {
			in.Values = append(in.Values, r.NormFloat64())
		}
		for _, place := range r.Perm(count) {
			n := r.IntN(longest + 1)
			job.Lengths = append(job.Lengths, n)
			in.Starts, out.Starts = append(in.Starts, r.IntN(len(in.Values)-n+1)), append(out.Starts, place*longest)
		}
		run := func(device lanes.Runner) []float64 {
			out.Values = slices.Repeat([]float64{7}, count*longest) // The gaps must stay as they are.
			check(t, lanes.Run(t.Context(), device, job))
			return out.Values
		}
		if !slices.Equal(run(d), run(reference)) {
			t.Errorf("seed %d gives other sums than on the CPU", seed)
		}
	}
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

// A lane that reached its own rows would move a sector of 32 bytes for each word.
func TestRowsThatLieLaneByLaneCoalesce(t *testing.T) {
	needStandIn(t)
	log := filepath.Join(t.TempDir(), "traffic")
	t.Setenv("STAND_IN_TRAFFIC", log)
	job, _ := sumsJob(70, 400)
	check(t, lanes.Run(t.Context(), open(t, Options{}), job))
	for line := range strings.Lines(string(must(os.ReadFile(log)))) {
		var wanted, moved float64
		must(fmt.Sscan(line, &wanted, &moved))
		if t.Logf("a pass moves %.2f bytes for each that it wants", moved/wanted); !(moved < 1.3*wanted) {
			t.Fail()
		}
	}
}
