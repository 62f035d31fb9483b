// Package nonlinear runs the extended and unscented Kalman filters (EKF and UKF) and their RTS smoothers, in batches on
// any device, for models whose noise is normal:
//
//	x[1] = start(ε),    x[t] = move(x[t-1], ε),    y[t] = observe(x[t], ε),    each ε ~ N(0, I) anew
//
// A model is a formula's BindDynamics, or lane code in a [Model] with a Gaussian. The method is that of Särkkä and
// Svensson, Bayesian Filtering and Smoothing (2nd edition, 2023), in square roots.
//
//	linearise.go  the linear function that each method puts in place of the model's
//	filter.go     the filter and the smoother, which are the same for both
//	tracker.go    the filter of one series, as it arrives
//	fit.go        maximum likelihood
package nonlinear

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// Model is a state-space model. It needs its names and its Gaussian.
type Model = dynamics.Model

// Method is a way to carry a Gaussian through a function. The zero Method is Extended.
type Method string

// The methods.
const (
	Extended  Method = "ekf" // by the Jacobian at the mean
	Unscented Method = "ukf" // by sigma points
)

// MaxSize is the most states, or observed values, that a model may have.
const MaxSize = 64

// Engine runs a model on a device. It compiles each program at first use, so keep it for many calls.
// It serves one goroutine at a time.
type Engine struct {
	device   lanes.Runner
	model    *Model
	gaussian dynamics.Gaussian
	method   Method
	programs lanes.Cache
}

// New returns an engine.
func New(device lanes.Runner, m *Model, method Method) (*Engine, error) {
	if m == nil || m.Gaussian == nil {
		return nil, errors.New("a model needs its Gaussian form")
	}
	err := cmp.Or(
		advice.OneOf("Method", method, Extended, Unscented),
		advice.CheckRange("the number of states", len(m.States), 1, MaxSize),
		advice.CheckRange("the number of observed values", len(m.Observed), 1, MaxSize),
	)
	if err != nil {
		return nil, err
	}
	gaussian, err := m.Gaussian()
	if err != nil {
		return nil, err
	}
	return &Engine{device: device, model: m, gaussian: gaussian, method: cmp.Or(method, Extended)}, nil
}

// Method returns the one that the engine uses.
func (e *Engine) Method() Method { return e.method }

// Data is a batch of observations, with what else the model needs.
type Data struct {
	datasets.Series
	Inputs     datasets.Series // of the same lengths, for a model that has any
	Parameters []float64       // one set for all the series, or one after another for each
}

func (e *Engine) checkSeries(d Data) error {
	if _, err := recur.Match(d.Series, 1, len(e.model.Observed)); err != nil {
		return err
	}
	if n := len(e.model.Inputs); n > 0 && (d.Inputs.Check() != nil || d.Inputs.Dim != n || !slices.Equal(d.Inputs.Offsets, d.Offsets)) {
		return fmt.Errorf("the model needs the inputs %v at every step of every series", e.model.Inputs)
	}
	return nil
}

// Score returns the log-likelihood of each series, as the method approximates it.
func (e *Engine) Score(ctx context.Context, data Data) (ssm.Scores, error) {
	p, err := e.posterior(ctx, data, variant{task: scoring})
	return p.Scores, err
}

// Filter conditions each state on the observations up to it.
func (e *Engine) Filter(ctx context.Context, data Data, spread kalman.Spread) (kalman.Posterior, error) {
	return e.posterior(ctx, data, variant{task: filtering, spread: spread})
}

// Smooth conditions each state on the whole of its series.
func (e *Engine) Smooth(ctx context.Context, data Data, spread kalman.Spread) (kalman.Posterior, error) {
	return e.posterior(ctx, data, variant{task: smoothing, spread: spread})
}

func (e *Engine) posterior(ctx context.Context, data Data, v variant) (p kalman.Posterior, err error) {
	n, k := len(e.model.States), len(e.model.Parameters)
	if err := e.checkSeries(data); err != nil {
		return p, err
	}
	if len(data.Parameters) != k && len(data.Parameters) != k*data.Count() {
		return p, fmt.Errorf("the model has the parameters %v, and %d values were given", e.model.Parameters, len(data.Parameters))
	}
	if v.task != scoring {
		if p.Means, err = recur.NewSeries(recur.Lengths(data.Series), n); err != nil {
			return p, err
		}
	}
	if v.task != scoring && v.spread != kalman.MeansOnly {
		if p.Spreads, err = recur.NewSeries(recur.Lengths(data.Series), v.spreadWords(n)); err != nil {
			return p, err
		}
	}
	if p.Scores, err = e.run(ctx, data, lists.Range(data.Count()), v, p.Moments); err != nil {
		return p, err
	}
	for _, i := range recur.Failures(p.Scores) {
		from := p.Failures[i].Step
		p.Failures[i].Reason = reason(data, i, from)
		if v.task == smoothing {
			from = 0
		}
		recur.Spoil(p.Means, i, from)
		recur.Spoil(p.Spreads, i, from)
	}
	return p, nil
}

// run gives a lane to each of some series, which may repeat. The parameters are those of all the lanes, or of each.
func (e *Engine) run(ctx context.Context, data Data, series []int, v variant, dst kalman.Moments) (ssm.Scores, error) {
	starts, k := lists.Pick(data.Offsets, series), len(e.model.Parameters)
	job := lanes.Job{Lengths: lists.Pick(recur.Lengths(data.Series), series), Streams: make([]lanes.Stream, slots)}
	for slot, s := range []datasets.Series{observedSlot: data.Series, inputSlot: data.Inputs, meanSlot: dst.Means, spreadSlot: dst.Spreads} {
		job.Streams[slot] = lanes.Stream{Values: s.Values, Starts: starts}
	}
	programs := e.compile(v)
	if err := programs[0].Err(); err != nil {
		return ssm.Scores{}, err
	}
	words := len(programs[0].State)
	states := slices.Repeat(programs[0].Initial[0], len(series))
	for lane := 0; lane < len(series) && k > 0; lane++ {
		copy(states[lane*words+parametersAt:][:k], data.Parameters[lane*k%len(data.Parameters):])
	}
	job.Passes = []lanes.Pass{{Program: programs[0], Initial: states, Final: states}}
	if v.task == smoothing {
		job.Passes = append(job.Passes, lanes.Pass{Program: programs[1], Reverse: true})
	}
	scores := recur.NewScores(len(series))
	if err := lanes.Run(ctx, e.device, job); err != nil {
		return scores, err
	}
	for lane := range series {
		var failed int
		if scores.LogLikelihoods[lane], failed = recur.ReadTally(states[lane*words:]); failed >= 0 {
			scores.Failures[lane] = &ssm.Failure{Step: failed}
		}
	}
	return scores, nil
}

// compile chooses the same layout for any batch, so that a series' bits do not depend on the others.
func (e *Engine) compile(v variant) []*lanes.Program {
	steps := []lanes.Step{{Key: v, Record: func(b *lanes.Builder) { e.newProgram(b, v).forward() }}}
	if v.task == smoothing {
		steps = append(steps, lanes.Step{Key: [1]variant{v}, Record: func(b *lanes.Builder) { e.newProgram(b, v).backward() }})
	}
	return e.programs.CompileAll(lanes.Many, steps...)
}

const brokenModel = "the model gave a number that is not finite, a negative deviation, or an observation without noise"

// reason says why a step failed.
func reason(data Data, series, step int) string {
	if u := data.Inputs; u.Dim > 0 && slices.ContainsFunc(u.At(series)[step*u.Dim:][:u.Dim], numeric.NotFinite) {
		return "an input is missing or infinite"
	}
	return brokenModel
}
