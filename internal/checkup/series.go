package checkup

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/particle"
)

// raggedSeries returns more series than a warp has lanes, of unequal lengths and with gaps.
func raggedSeries() datasets.Series {
	r := philox.Stream{Purpose: philox.Testing}.Rand()
	rows := make([][]float64, 35)
	for i := range rows {
		for range 2 * (3 + i) {
			rows[i] = append(rows[i], []float64{r.NormFloat64(), math.NaN()}[r.IntN(10)/9])
		}
	}
	return datasets.NewSeries(2, rows...)
}

func hmmFamily() Family {
	data := raggedSeries()
	with := func(verb string, states int, compute func(context.Context, lanes.Runner, hmm.Model) ([]float64, error)) Case {
		return sameBits(fmt.Sprintf("%s, %d states", verb, states), func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			starts, err := hmm.Starts(data, hmm.Family{States: states, Restarts: 1})
			if err != nil {
				return nil, err
			}
			return compute(ctx, device, starts[0])
		})
	}
	onEngine := func(verb string, states int, compute func(context.Context, *hmm.Engine) ([]float64, error)) Case {
		return with(verb, states, func(ctx context.Context, device lanes.Runner, model hmm.Model) ([]float64, error) {
			e, err := hmm.New(device, model)
			if err != nil {
				return nil, err
			}
			return compute(ctx, e)
		})
	}
	smooth := func(ctx context.Context, e *hmm.Engine) ([]float64, error) {
		r, err := e.Smooth(ctx, data)
		return r.Probabilities.Values, err
	}
	decode := func(ctx context.Context, e *hmm.Engine) ([]float64, error) {
		r, err := e.Decode(ctx, data)
		return r.States.Values, err
	}
	draw := func(ctx context.Context, e *hmm.Engine) ([]float64, error) {
		r, err := e.DrawPaths(ctx, data, 1, 2)
		return r.States.Values, err
	}
	fit := func(ctx context.Context, device lanes.Runner, model hmm.Model) ([]float64, error) {
		r, err := hmm.Fit(ctx, device, data, []hmm.Model{model}, hmm.FitOptions{Limits: ssm.Limits{Iterations: 2}})
		return r.Trace, err
	}
	const unrolled, inLoops = 3, 40
	return Family{"HMMs", []Case{
		onEngine("smooth", inLoops, smooth), onEngine("decode", inLoops, decode),
		onEngine("smooth", unrolled, smooth), onEngine("decode", unrolled, decode), onEngine("draw", unrolled, draw), with("fit", unrolled, fit),
	}}
}

func kalmanFamily() Family {
	data := kalman.Data{Series: raggedSeries()}
	trend := func() (kalman.Model, error) {
		model, _, err := kalman.Preset(kalman.LocalTrend, data.Series)
		return model, err
	}
	with := func(name string, model func() (kalman.Model, error), compute func(context.Context, *kalman.Engine) ([]float64, error)) Case {
		return sameBits(name, func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			m, err := model()
			if err != nil {
				return nil, err
			}
			e, err := kalman.New(device, m)
			if err != nil {
				return nil, err
			}
			return compute(ctx, e)
		})
	}
	filter := func(ctx context.Context, e *kalman.Engine) ([]float64, error) {
		r, err := e.Filter(ctx, data, kalman.Variances)
		return slices.Concat(r.Means.Values, r.Spreads.Values, r.LogLikelihoods), err
	}
	smooth := func(ctx context.Context, e *kalman.Engine) ([]float64, error) {
		r, err := e.Smooth(ctx, data, kalman.Covariances)
		return slices.Concat(r.Means.Values, r.Spreads.Values), err
	}
	gradient := func(ctx context.Context, e *kalman.Engine) (all []float64, err error) {
		parts := []kalman.Part{kalman.Transition, kalman.Observation, kalman.ProcessNoise, kalman.ObservationNoise, kalman.InitialMean}
		r, err := e.Gradient(ctx, data, parts...)
		for _, part := range parts {
			all = append(all, r.Parts[part].Values...)
		}
		return all, err
	}
	return Family{"Kalman filters", []Case{
		with("smooth a moving average", movingAverage, smooth),
		with("gradient of a trend", trend, gradient), with("smooth a trend", trend, smooth), with("filter a trend", trend, filter),
	}}
}

// movingAverage has few noises for its states, and a sensor that is exact, so the smoother takes another form.
func movingAverage() (kalman.Model, error) {
	const n = 11
	m := kalman.Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(2, n, nil), ProcessNoise: mat.NewDense(n, n, nil),
		ObservationNoise: mat.NewDense(2, 2, []float64{0, 0, 0, 1}), InitialCovariance: mat.NewDense(n, n, nil),
	}
	for i := range n {
		m.Transition.Set(i, (i+n-1)%n, float64(min(i, 1)))
		m.Observation.Set(i%2, i, 1/float64(1+i))
		m.InitialCovariance.Set(i, i, 1)
	}
	m.ProcessNoise.Set(0, 0, 1)
	return m, nil
}

// A team adds up its weights in an order of the device's own, so particles are held to the exact answers of a noisy random walk.
func particleFamily() Family {
	likelihoods := []float64{-2.0/3 - math.Log(6*math.Pi)/2, -0.25 - math.Log(4*math.Pi)/2}
	type verb func(*particle.Engine, context.Context, particle.Batch, particle.Wanted) (particle.Posterior, error)
	with := func(name string, run verb, scheme particle.Scheme, means ...float64) Case {
		return Case{fmt.Sprintf("%s, %s resampling", name, scheme), func(ctx context.Context, device kernels.Device) error {
			e, err := randomWalk(device, scheme)
			if err != nil {
				return err
			}
			batch := particle.Batch{Series: datasets.NewSeries(1, []float64{math.NaN(), 2}, []float64{1})}
			p, err := run(e, ctx, batch, particle.Wanted{Quantiles: []float64{0.5}})
			if err != nil {
				return err
			}
			near := floats.EqualApprox
			if !near(p.Means.Values, means, 0.03) || !near(p.Quantiles.Values, means, 0.04) || !near(p.LogLikelihoods, likelihoods, 0.02) {
				return fmt.Errorf("the means are %.3f and the medians %.3f, and should be %.3f; the log-likelihoods are %.3f, and should be %.3f",
					p.Means.Values, p.Quantiles.Values, means, p.LogLikelihoods, likelihoods)
			}
			return nil
		}}
	}
	return Family{"particle filters", []Case{
		with("smooth", (*particle.Engine).Smooth, particle.Systematic, 2.0/3, 4.0/3, 0.5),
		with("filter", (*particle.Engine).Filter, particle.Residual, 0, 4.0/3, 0.5),
	}}
}

func randomWalk(device kernels.Device, scheme particle.Scheme) (*particle.Engine, error) {
	f, err := formula.Parse("walk", "state x\nx[1] ~ normal(0, 1)\nx[t] ~ normal(x[t-1], 1)\ny[t] ~ normal(x[t], 1)")
	if err != nil {
		return nil, err
	}
	model, err := f.BindDynamics(nil)
	if err != nil {
		return nil, err
	}
	return particle.New(device, model, particle.Options{Particles: 20_000, Scheme: scheme, Threshold: 1})
}
