package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
)

// The workloads on series do the same work as series_peers.py.

const (
	symbols      = 16
	emIterations = 10
)

func (j *batchJob) hmmSmooth(ctx context.Context) (func() error, error) {
	engine, err := hmm.New(j.device, j.randomHMM())
	data := j.randomSymbols()
	var posterior hmm.Posterior
	j.rows = []*[]float64{&data.Values, &posterior.Probabilities.Values}
	return func() error {
		err := engine.SmoothInto(ctx, &posterior, data)
		j.answer = func() []float64 { return digest(posterior.LogLikelihoods, posterior.Probabilities.Values) }
		return cmp.Or(err, posterior.Err())
	}, err
}

func (j *batchJob) hmmViterbi(ctx context.Context) (func() error, error) {
	engine, err := hmm.New(j.device, j.randomHMM())
	data := j.randomSymbols()
	var paths hmm.Paths
	j.rows = []*[]float64{&data.Values, &paths.States.Values}
	return func() error {
		err := engine.DecodeInto(ctx, &paths, data)
		j.answer = func() []float64 { return digest(paths.LogLikelihoods) } // paths that tie may differ
		return cmp.Or(err, paths.Err())
	}, err
}

func (j *batchJob) hmmFit(ctx context.Context) (func() error, error) {
	start, data := j.randomHMM(), j.randomSymbols()
	return func() error {
		estimate, err := hmm.Fit(ctx, j.device, data, []hmm.Model{start}, hmm.FitOptions{Limits: ssm.Limits{Iterations: emIterations, Tolerance: math.Inf(-1)}})
		j.answer = func() []float64 { return digest(estimate.Model.Transition.RawMatrix().Data) }
		if err == nil && estimate.Stop != ssm.Capped {
			err = fmt.Errorf("the fit stopped short of %d iterations: %s", emIterations, estimate.Stop)
		}
		return err
	}, nil
}

func (j *batchJob) stationary(ctx context.Context) (func() error, error) {
	chain := j.randomHMM().Chain
	return func() error {
		for range j.Batch {
			stationary, err := chain.Stationary(ctx)
			if err != nil {
				return err
			}
			j.answer = func() []float64 { return digest(stationary.Average) }
		}
		return nil
	}, nil
}

// kalmanFilter sees half of the states, and the others are their velocities.
func (j *batchJob) kalmanFilter(ctx context.Context) (func() error, error) {
	n, seen := j.Size, max(j.Size/2, 1)
	transition := diagonal(n, n, 1)
	for i := range n - seen {
		transition.Set(i, i+seen, 0.1)
	}
	return j.filtering(ctx, transition, diagonal(seen, n, 1))
}

// kalmanDense has no zeros in its transition or its observation, so none can be skipped.
func (j *batchJob) kalmanDense(ctx context.Context) (func() error, error) {
	n, seen := j.Size, max(j.Size/2, 1)
	transition, observation := mat.NewDense(n, n, nil), mat.NewDense(seen, n, nil)
	for _, m := range []*mat.Dense{transition, observation} {
		m.Apply(func(_, _ int, _ float64) float64 { return 0.7 * j.normal() / math.Sqrt(float64(n)) }, m)
	}
	return j.filtering(ctx, transition, observation)
}

func (j *batchJob) filtering(ctx context.Context, transition, observation *mat.Dense) (func() error, error) {
	seen, n := observation.Dims()
	engine, err := kalman.New(j.device, kalman.Model{
		Transition: transition, Observation: observation,
		ProcessNoise: diagonal(n, n, 0.01), ObservationNoise: diagonal(seen, seen, 0.5),
		InitialMean: make([]float64, n), InitialCovariance: diagonal(n, n, 1),
	})
	data := kalman.Data{Series: j.randomWalks(seen)}
	var posterior kalman.Posterior
	j.rows = []*[]float64{&data.Values, &posterior.Means.Values}
	return func() error {
		err := engine.FilterInto(ctx, &posterior, data, kalman.MeansOnly)
		j.answer = func() []float64 { return digest(posterior.LogLikelihoods, posterior.Means.Values) }
		return cmp.Or(err, posterior.Err())
	}, err
}

// kalmanARMA smooths a seasonal ARMA model, whose observations are exact. Its season is two less than its states.
func (j *batchJob) kalmanARMA(ctx context.Context) (func() error, error) {
	n := j.Size
	if n < 4 {
		return nil, fmt.Errorf("kalman_arma takes a size of at least 4, not %d", n)
	}
	model := kalman.Model{
		Transition: mat.NewDense(n, n, nil), Observation: diagonal(1, n, 1),
		ProcessNoise: &mat.Dense{}, ObservationNoise: diagonal(1, 1, 0),
		InitialMean: make([]float64, n), InitialCovariance: diagonal(n, n, 1),
	}
	model.Transition.Set(0, 0, 0.9)
	for i := range n - 1 {
		model.Transition.Set(i, i+1, 1)
	}
	averages := mat.NewVecDense(n, slices.Concat([]float64{1, -0.4}, make([]float64, n-4), []float64{-0.5, 0.2}))
	model.ProcessNoise.Outer(1, averages, averages)
	engine, err := kalman.New(j.device, model)
	data := kalman.Data{Series: j.randomWalks(1)}
	var posterior kalman.Posterior
	j.rows = []*[]float64{&data.Values, &posterior.Means.Values, &posterior.Spreads.Values}
	return func() error {
		err := engine.SmoothInto(ctx, &posterior, data, kalman.Covariances) // as statsmodels gives
		j.answer = func() []float64 {
			return digest(posterior.LogLikelihoods, posterior.Means.Values, posterior.Spreads.Values)
		}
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

func (j *batchJob) randomHMM() hmm.Model {
	start := slices.Repeat([]float64{1 / float64(j.Size)}, j.Size)
	return hmm.Model{
		Chain:    markov.Chain{Start: start, Transition: j.randomDistributions(j.Size)},
		Emission: hmm.Categorical{Probabilities: j.randomDistributions(symbols)},
	}
}

// randomDistributions returns a draw from the flat Dirichlet distribution for each state.
func (j *batchJob) randomDistributions(outcomes int) *mat.Dense {
	m := mat.NewDense(j.Size, outcomes, nil)
	for i := range j.Size {
		row := m.RawRowView(i)
		for k := range row {
			row[k] = -math.Log(j.uniform())
		}
		floats.Scale(1/floats.Sum(row), row)
	}
	return m
}

func (j *batchJob) zeros(dim int) datasets.Series {
	return datasets.NewSeries(dim, slices.Repeat([][]float64{make([]float64, j.Length*dim)}, j.Batch)...)
}

func (j *batchJob) randomSymbols() datasets.Series {
	data := j.zeros(1)
	for i := range data.Values {
		data.Values[i] = math.Floor(symbols * j.uniform())
	}
	return data
}

// randomWalks loses a tenth of the steps at random, so that no two series share a gain.
func (j *batchJob) randomWalks(dim int) datasets.Series {
	data := j.zeros(dim)
	for i := range j.Batch {
		position := make([]float64, dim)
		for step := range slices.Chunk(data.At(i), dim) {
			missing := j.uniform() < 0.1
			for k := range step {
				position[k] += j.normal()
				if step[k] = position[k]; missing {
					step[k] = math.NaN()
				}
			}
		}
	}
	return data
}
