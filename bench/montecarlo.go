package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/examples"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/qmc"
	"github.com/mote/mote/sampling/stan"
	"github.com/mote/mote/ssm/particle"
)

// These do the same work as montecarlo_peers.py. A run of MCMC also compiles its programs
// and makes its diagnostics, which the peers' times leave out.

const funnel = `
param v
param x[n]
v ~ normal(0, 3)
x ~ normal(0, exp(v / 2))`

// metropolis is a plain random walk on Neal's funnel, which keeps only the final states.
func (j *batchJob) metropolis(ctx context.Context) (func() error, error) {
	f, err := formula.Parse("the funnel", funnel)
	if err != nil {
		return nil, err
	}
	model, err := f.Bind(datasets.Variables{"n": {Values: []float64{float64(j.Size - 1)}}})
	return func() error {
		r, err := mcmc.Run(ctx, j.device, model, mcmc.Options{
			Sampler: mcmc.Metropolis, Chains: j.Batch, Warmup: mcmc.NoWarmup, Draws: 1, Thin: j.Length,
			Step: 0.3, Start: [][]float64{make([]float64, j.Size)}, Seed: j.Seed,
		})
		j.answer = func() []float64 { return funnelMoments(r.Draws.Float64s(), j.Size) }
		return err
	}, err
}

// funnelMoments returns the mean over the chains of v, and of x² in units of its variance.
func funnelMoments(states []float64, dim int) []float64 {
	var v, squares []float64
	for state := range slices.Chunk(states, dim) {
		v = append(v, state[0])
		squares = append(squares, floats.Dot(state[1:], state[1:])*math.Exp(-state[0])/float64(dim-1))
	}
	return []float64{stat.Mean(v, nil), stat.Mean(squares, nil)}
}

func (j *batchJob) eightSchools(ctx context.Context) (func() error, error) {
	data := datasets.Variables{ // Rubin (1981)
		"J":     {Values: []float64{8}},
		"y":     {Shape: []int{8}, Values: []float64{28, 8, -3, 7, -1, 1, 18, 12}},
		"sigma": {Shape: []int{8}, Values: []float64{15, 10, 16, 11, 9, 11, 10, 18}},
	}
	f, err := formula.Parse("eight schools", examples.EightSchools)
	if err != nil {
		return nil, err
	}
	return j.nutsOn(ctx, f, data)
}

func (j *batchJob) kidiq(ctx context.Context) (func() error, error) {
	if j.Data == "" {
		return nil, errors.New("nuts_kidiq needs posteriordb's kidiq.json as its data")
	}
	f, err := formula.Parse("kidiq", examples.Kidiq)
	if err != nil {
		return nil, err
	}
	return j.nutsOn(ctx, f, nil)
}

func (j *batchJob) nuts(ctx context.Context) (func() error, error) {
	if filepath.Ext(j.Model) == ".stan" {
		return j.nutsOnStan(ctx)
	} else if filepath.Ext(j.Model) != ".mote" {
		return nil, errors.New("nuts needs a .mote formula or a .stan program as its model")
	}
	f, err := formula.Load(j.Model)
	if err != nil {
		return nil, err
	}
	return j.nutsOn(ctx, f, nil)
}

func (j *batchJob) nutsOnStan(ctx context.Context) (func() error, error) {
	program, err := stan.Load(j.Model)
	if err != nil {
		return nil, err
	}
	data, err := j.variables(ctx, program.Needs())
	if err != nil {
		return nil, err
	}
	model, err := program.Bind(ctx, data, stan.Options{Seed: j.Seed})
	if err != nil {
		return nil, err
	}
	j.Size, j.least = len(model.Names()), time.Second/2 // The suite has thirty programs.
	return j.sampling(ctx, model), nil
}

func (j *batchJob) variables(ctx context.Context, names []string) (datasets.Variables, error) {
	if j.Data == "" {
		return nil, nil
	}
	return tables.ReadVariables(ctx, j.Data, names)
}

func (j *batchJob) nutsOn(ctx context.Context, f *formula.Formula, data datasets.Variables) (call func() error, err error) {
	if data == nil {
		if data, err = j.variables(ctx, f.Needs()); err != nil {
			return nil, err
		}
	}
	model, err := f.Bind(data)
	if err != nil {
		return nil, err
	}
	j.Size = model.Dim()
	return j.sampling(ctx, model), nil
}

// sampling takes a new seed for each call, since the effective sample size varies.
func (j *batchJob) sampling(ctx context.Context, model mcmc.Model) func() error {
	return func() error {
		o := mcmc.Options{Chains: j.Batch, Draws: j.Length, Seed: j.Seed + uint64(len(j.effective))}
		if j.Length != mcmc.DefaultWarmup { // The usual run has the default warm-up, and any other as much as it draws.
			o.Warmup = j.Length
		}
		r, err := mcmc.Run(ctx, j.device, model, o)
		if err != nil {
			return err
		}
		least := math.Inf(1)
		for _, s := range r.Parameters[:j.Size] {
			least = min(least, s.ESSBulk)
		}
		j.answer = func() (means []float64) {
			for _, s := range r.Parameters[:j.Size] {
				means, j.errors = append(means, s.Mean), append(j.errors, s.MCSE)
			}
			return means
		}
		if j.effective = append(j.effective, least); math.IsNaN(least) {
			return fmt.Errorf("the run has no effective sample size: %v", r.Warnings)
		}
		return nil
	}
}

// diagnose summarises chains that are AR(1) with the coefficient 0.5.
func (j *batchJob) diagnose(ctx context.Context) (func() error, error) {
	values := make([]float64, j.Batch*j.Length*j.Size)
	for i := range values {
		if values[i] = j.normal(); i/j.Size%j.Length > 0 {
			values[i] = 0.5*values[i-j.Size] + math.Sqrt(0.75)*values[i]
		}
	}
	draws := tensor.New(tensor.WithShape(j.Batch, j.Length, j.Size), tensor.WithBacking(values))
	return func() error {
		report, err := diagnose.Summarise(ctx, make([]string, j.Size), draws)
		j.answer = func() []float64 {
			return []float64{report[0].Rhat, report[0].ESSBulk, report[0].ESSTail, report[0].MCSE}
		}
		return err
	}, nil
}

func (j *batchJob) sobol(ctx context.Context) (func() error, error) {
	points, err := qmc.Sobol{Dim: j.Size}.Points(ctx, j.device, 0, j.Length)
	if err != nil {
		return nil, err
	}
	return func() error {
		j.answer = func() []float64 { return moments(points) }
		for seed := range uint64(j.Batch) {
			if err := (qmc.Sobol{Dim: j.Size, Seed: j.Seed + seed}).Fill(ctx, j.device, points.Float64s(), 0); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (j *batchJob) draw(ctx context.Context) (func() error, error) {
	gamma, err := dist.New("gamma", 2, 3)
	return func() error {
		for seed := range uint64(j.Batch) {
			draws, err := gamma.Sample(ctx, j.device, j.Seed+seed, j.Length)
			if err != nil {
				return err
			}
			j.answer = func() []float64 { return moments(draws) }
		}
		return nil
	}, err
}

func moments(values *tensor.Dense) []float64 {
	mean, variance := stat.PopMeanVariance(values.Float64s(), nil)
	return []float64{mean, variance}
}

// integrating integrates a bell over the unit cube.
func integrating(method integrate.Method) func(*batchJob, context.Context) (func() error, error) {
	return func(j *batchJob, ctx context.Context) (func() error, error) {
		bell, err := formula.ParseExpression("exp(-sum(x^2))", []formula.Variable{{Name: "x", Len: j.Size}}, nil)
		problem := integrate.Problem{Integrand: bell, Over: []integrate.Variable{{Name: "x", Len: j.Size, High: 1}}}
		return func() error {
			for seed := range uint64(j.Batch) {
				r, err := integrate.Run(ctx, j.device, problem, integrate.Options{Method: method, N: j.Length, Seed: j.Seed + seed})
				if err != nil {
					return err
				}
				j.answer, j.errors = func() []float64 { return []float64{r.Estimate} }, []float64{r.StandardError}
			}
			return nil
		}, err
	}
}

// particleFilter scores stochastic volatility by a bootstrap filter that resamples at every step.
func (j *batchJob) particleFilter(ctx context.Context) (func() error, error) {
	f, err := formula.Parse("volatility", examples.Volatility)
	if err != nil {
		return nil, err
	}
	model, err := f.BindDynamics(nil)
	if err != nil {
		return nil, err
	}
	engine, err := particle.New(j.device, model, particle.Options{Particles: j.Size, Threshold: 1, Seed: j.Seed})
	batch := particle.Batch{Series: j.zeros(1)}
	for i := range batch.Values {
		batch.Values[i] = 0.6 * j.normal()
	}
	return func() error {
		scores, err := engine.Score(ctx, batch)
		j.answer = func() []float64 { return []float64{scores.Total()} }
		return cmp.Or(err, scores.Err())
	}, err
}
