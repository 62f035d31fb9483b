package hmm

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// longestLane notes the most steps that a lane has run of a recursion.
type longestLane struct {
	lanes.Runner
	steps int
}

func (l *longestLane) RunLanes(ctx context.Context, job lanes.Job) error {
	if len(job.Passes[0].Program.State) > 0 {
		l.steps = max(l.steps, slices.Max(job.Lengths))
	}
	return l.Runner.RunLanes(ctx, job)
}

// spoilsPieces makes every job of pieces fail, so that series run whole.
type spoilsPieces struct{ lanes.Runner }

func (s spoilsPieces) RunLanes(ctx context.Context, job lanes.Job) error {
	err := s.Runner.RunLanes(ctx, job)
	if job.Passes[0].Initial != nil {
		clear(job.Passes[0].Final)
	}
	return err
}

func TestPiecesEqualWholeSeries(t *testing.T) {
	for seed := range 36 {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		m, forgets := randomModel(r, kinds[seed%len(kinds)], 3, 2, 0, 1), seed < 18
		switch seed / 6 {
		case 3:
			m.Transition = mat.NewDense(3, 3, []float64{1, 0, 0, 0, 1, 0, 0, 0, 1})
		case 4:
			m.Transition = mat.NewDense(3, 3, []float64{0, 1, 0, 0, 0, 1, 1, 0, 0})
		case 5:
			m.Transition = mat.NewDense(3, 3, []float64{0.999, 0.001, 0, 0, 0.999, 0.001, 0, 0, 1})
		}
		_, data, _ := m.Simulate(r.Uint64(), []int{20000 + seed, 0, 300})
		clear(data.Values[:7])
		for i := range 40 {
			data.Values[1200+i] = nan
		}
		data.Offsets = append(data.Offsets, slices.Repeat(data.Offsets[3:], seed%2*recur.FewLanes)...)
		results := func(device lanes.Runner) []float64 {
			e := must(New(device, m))
			smoothed, path := must(e.Smooth(t.Context(), data)), must(e.Decode(t.Context(), data))
			return slices.Concat(
				smoothed.LogLikelihoods[:3], smoothed.Probabilities.Values, path.LogLikelihoods[:3], path.States.Values,
				must(e.Filter(t.Context(), data)).Probabilities.Values, must(e.DrawPaths(t.Context(), data, 1, 1)).States.Values,
				must(Fit(t.Context(), device, data, []Model{m}, FitOptions{ssm.Limits{Iterations: 2}})).Trace)
		}
		watched := &longestLane{Runner: device}
		near(t, fmt.Sprint("seed ", seed), results(watched), results(spoilsPieces{device}), 1e-11)
		if forgets && watched.steps >= 20000 {
			t.Errorf("seed %d: a model that forgets was not run in pieces", seed)
		}
	}
}

// likeAGPU asks for large jobs, and counts them.
type likeAGPU struct {
	lanes.Runner
	jobs int
}

func (*likeAGPU) Capacity() lanes.Capacity { return lanes.Capacity{Lanes: 1 << 16} }

func (g *likeAGPU) RunLanes(ctx context.Context, job lanes.Job) error {
	g.jobs++
	return g.Runner.RunLanes(ctx, job)
}

func TestLargerJobsChangeNoBitOfAFit(t *testing.T) {
	const states, steps = 16, 1000
	r, series := rand.New(rand.NewPCG(5, 5)), make([][]float64, 5*chunkWords/4/states/steps)
	for i := range series {
		for range steps {
			series[i] = append(series[i], float64(r.IntN(3)))
		}
	}
	data, gpu := datasets.NewSeries(1, series...), &likeAGPU{Runner: device}
	start := must(Starts(data, Family{States: states, Emission: "categorical", Restarts: 1}))
	options := FitOptions{ssm.Limits{Iterations: 1}}
	got, want := must(Fit(t.Context(), gpu, data, start, options)), must(Fit(t.Context(), device, data, start, options))
	if !reflect.DeepEqual(got.Model, want.Model) || gpu.jobs != len(got.Trace) {
		t.Errorf("the fits differ, or %d E steps took %d jobs", len(got.Trace), gpu.jobs)
	}
}
