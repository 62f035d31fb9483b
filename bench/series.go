package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
)

// The workloads on series do the same work as series_peers.py. Each prepares its model
// and data, and returns the call to time, which allocates its results.
var seriesWorkloads = map[string]struct {
	states, mostStates int
	prepare            func(seriesJob, context.Context) (func() error, error)
}{
	"hmm_smooth":  {16, hmm.MaxStates, seriesJob.hmmSmooth},
	"hmm_viterbi": {16, hmm.MaxStates, seriesJob.hmmViterbi},
	"hmm_fit":     {16, hmm.MaxStates, seriesJob.hmmFit},
	"kalman":      {4, kalman.MaxSize, seriesJob.kalmanFilter},
}

const (
	symbols      = 16
	emIterations = 10
)

type seriesJob struct {
	device                kernels.Device
	batch, length, states int
	random                *rand.Rand
}

func runSeries(ctx context.Context, device kernels.Device, name string, o Options) (Result, error) {
	workload := seriesWorkloads[name]
	j := seriesJob{
		device: device, batch: cmp.Or(o.Batch, 1024), length: cmp.Or(o.Length, 1000), states: cmp.Or(o.Size, workload.states),
		random: philox.Stream{Seed: o.Seed, Purpose: philox.Testing}.Rand(),
	}
	if j.states > workload.mostStates {
		return Result{}, fmt.Errorf("%s takes a size of at most %d states, not %d", name, workload.mostStates, j.states)
	}
	// The data and a result each hold at most a number for each state.
	bytes := min(16*float64(j.batch)*float64(j.length)*float64(j.states), 1<<62)
	if err := memory.Check("the workload "+name, int64(bytes)); err != nil {
		return Result{}, err
	}
	call, err := workload.prepare(j, ctx)
	if err != nil {
		return Result{}, err
	}
	var t timer
	for t.lap(1) == nil {
		if err := call(); err != nil {
			return Result{}, err
		}
	}
	return Result{Workload: name, Device: device.String(), Seconds: t.median(), Batch: j.batch, Length: j.length, Size: j.states}, nil
}

func (j seriesJob) hmmSmooth(ctx context.Context) (func() error, error) {
	engine, err := hmm.New(j.device, j.randomHMM())
	data := j.randomSymbols()
	return func() error {
		posterior, err := engine.Smooth(ctx, data)
		return cmp.Or(err, posterior.Err())
	}, err
}

func (j seriesJob) hmmViterbi(ctx context.Context) (func() error, error) {
	engine, err := hmm.New(j.device, j.randomHMM())
	data := j.randomSymbols()
	return func() error {
		paths, err := engine.Decode(ctx, data)
		return cmp.Or(err, paths.Err())
	}, err
}

func (j seriesJob) hmmFit(ctx context.Context) (func() error, error) {
	start, data := j.randomHMM(), j.randomSymbols()
	return func() error {
		estimate, err := hmm.Fit(ctx, j.device, data, ssm.Limits{Iterations: emIterations, Tolerance: math.Inf(-1)}, start)
		if err == nil && estimate.Stop != ssm.Capped {
			err = fmt.Errorf("the fit stopped short of %d iterations: %s", emIterations, estimate.Stop)
		}
		return err
	}, nil
}

// kalmanFilter sees half of the states, and the others are their velocities.
func (j seriesJob) kalmanFilter(ctx context.Context) (func() error, error) {
	n, seen := j.states, max(j.states/2, 1)
	model := kalman.Model{
		Transition: diagonal(n, n, 1), Observation: diagonal(seen, n, 1),
		ProcessNoise: diagonal(n, n, 0.01), ObservationNoise: diagonal(seen, seen, 0.5),
		InitialMean: make([]float64, n), InitialCovariance: diagonal(n, n, 1),
	}
	for i := range n - seen {
		model.Transition.Set(i, i+seen, 0.1)
	}
	engine, err := kalman.New(j.device, model)
	data := kalman.Data{Series: j.randomWalks(seen)}
	return func() error {
		posterior, err := engine.Filter(ctx, data, kalman.MeansOnly)
		return cmp.Or(err, posterior.Err())
	}, err
}

func diagonal(rows, cols int, value float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	for i := range rows {
		m.Set(i, i, value)
	}
	return m
}

func (j seriesJob) randomHMM() hmm.Model {
	start := slices.Repeat([]float64{1 / float64(j.states)}, j.states)
	return hmm.Model{
		Chain:    markov.Chain{Start: start, Transition: j.randomDistributions(j.states)},
		Emission: hmm.Categorical{Probabilities: j.randomDistributions(symbols)},
	}
}

// randomDistributions returns a draw from the flat Dirichlet distribution for each state.
func (j seriesJob) randomDistributions(outcomes int) *mat.Dense {
	m := mat.NewDense(j.states, outcomes, nil)
	for i := range j.states {
		row := m.RawRowView(i)
		for k := range row {
			row[k] = j.random.ExpFloat64()
		}
		floats.Scale(1/floats.Sum(row), row)
	}
	return m
}

func (j seriesJob) zeros(dim int) datasets.Series {
	return datasets.NewSeries(dim, slices.Repeat([][]float64{make([]float64, j.length*dim)}, j.batch)...)
}

func (j seriesJob) randomSymbols() datasets.Series {
	data := j.zeros(1)
	for i := range data.Values {
		data.Values[i] = float64(j.random.IntN(symbols))
	}
	return data
}

// randomWalks loses a tenth of the steps at random, so that no two series share a gain.
func (j seriesJob) randomWalks(dim int) datasets.Series {
	data := j.zeros(dim)
	for i := range j.batch {
		position := make([]float64, dim)
		for step := range slices.Chunk(data.At(i), dim) {
			missing := j.random.Float64() < 0.1
			for k := range step {
				position[k] += j.random.NormFloat64()
				if step[k] = position[k]; missing {
					step[k] = math.NaN()
				}
			}
		}
	}
	return data
}
