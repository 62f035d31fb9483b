package kalman

import (
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Data is a batch of observations, with the inputs of a model that has a control matrix.
// The input of a step acts on the state of the next.
type Data struct {
	datasets.Series
	Inputs datasets.Series
}

// Engine runs models on a device. It compiles each recursion at first use, so keep it
// for many calls, and do not change its models. It serves one goroutine at a time.
type Engine struct {
	device   lanes.Runner
	programs *recur.Programs[Model, variant]
	sizes
	delicate bool
	suits    []form // to try, in order
	room     room
	pinned   []float64 // by model
	lifts    []float64 // by model: what to add to a log-likelihood
}

// New returns an engine for one model, or for one for each series, all of one size.
func New(device lanes.Runner, models ...Model) (*Engine, error) {
	err := recur.CheckModels(models, Model.Check, Model.sizes)
	if err != nil {
		return nil, err
	}
	return newEngine(device).use(models...), nil
}

func newEngine(device lanes.Runner) *Engine {
	return &Engine{device: device, programs: recur.NewPrograms(build)}
}

// use gives the engine its models, or others of their size.
func (e *Engine) use(models ...Model) *Engine {
	e.sizes, e.delicate, e.pinned, e.lifts = models[0].sizes(), false, e.pinned[:0], e.lifts[:0]
	models = slices.Clone(models)
	for i, m := range models {
		r := m.runnable()
		models[i], e.delicate, e.pinned, e.lifts = r.Model, e.delicate || r.delicate, append(e.pinned, r.pinned()), append(e.lifts, r.lift)
	}
	if e.suits = nil; e.states+e.seen >= leastForTextbook {
		exact := slices.ContainsFunc(models, Model.exact)
		if !exact {
			e.suits = append(e.suits, textbook)
		}
		if (exact || slices.Max(e.pinned) > 0) && !slices.ContainsFunc(models, Model.tooVague) {
			if e.room = roomFor(models); 4*(e.room.process+e.seen) <= e.states+4 {
				e.suits = append(e.suits, reflections)
			}
		}
	}
	e.suits = append(e.suits, factors)
	e.programs.Use(models)
	return e
}

// Moments is a Gaussian at each step. What a failure leaves undefined is NaN, and a
// diffuse state that the data has not yet pinned down has the variance +∞ and an arbitrary mean.
type Moments struct {
	Means datasets.Series
	// Spreads holds, as asked, nothing, the variances, or the covariance matrices row by row.
	Spreads datasets.Series
}

// Posterior is the distribution of the states.
type Posterior struct {
	ssm.Scores
	Moments
	lags datasets.Series
}

func (o outcome) moments(means, spreads int) Moments {
	return Moments{o.results[means], o.results[spreads]}
}

func (e *Engine) posterior(ctx context.Context, data Data, t task, spread Spread) (Posterior, error) {
	b, err := e.whole(data)
	if err != nil {
		return Posterior{}, err
	}
	o, err := e.run(ctx, b, t, spread)
	return Posterior{o.Scores, o.moments(meanSlot, spreadSlot), o.results[lagSlot]}, err
}

// Score returns the log-likelihood of each series.
func (e *Engine) Score(ctx context.Context, data Data) (ssm.Scores, error) {
	p, err := e.posterior(ctx, data, score, MeansOnly)
	return p.Scores, err
}

// Filter conditions each state on the observations up to it.
func (e *Engine) Filter(ctx context.Context, data Data, spread Spread) (Posterior, error) {
	return e.posterior(ctx, data, filter, spread)
}

// Smooth conditions each state on the whole of its series.
func (e *Engine) Smooth(ctx context.Context, data Data, spread Spread) (Posterior, error) {
	return e.posterior(ctx, data, smooth, spread)
}

// Forecast is the distribution of the steps that follow each series.
type Forecast struct {
	ssm.Scores           // of the data
	States, Observations Moments
}

// Forecast looks that many steps past the end of each series. inputs has a row for each
// of those steps. It may be empty for one step, since the first forecast takes the data's last input.
func (e *Engine) Forecast(ctx context.Context, data Data, steps int, inputs datasets.Series, spread Spread) (f Forecast, err error) {
	past, err := e.whole(data)
	if err == nil && steps < 1 {
		err = fmt.Errorf("cannot forecast %d steps", steps)
	}
	if err != nil {
		return f, err
	}
	var unseen Data
	lengths := slices.Repeat([]int{steps}, data.Count())
	if unseen.Series, err = recur.NewSeries(lengths, e.seen); err != nil {
		return f, err
	}
	if unseen.Inputs, err = e.inputsFor(inputs, lengths, steps == 1); err != nil {
		return f, err
	}
	for i := range lengths {
		recur.Spoil(unseen.Series, i, 0)
	}
	o, err := surely(past, e.forms(forecast), func(past batch, f form) (outcome, error) {
		return e.forecast(ctx, past, unseen, variant{task: forecast, spread: spread, form: f})
	})
	return Forecast{o.Scores, o.moments(meanSlot, spreadSlot), o.moments(seenMeanSlot, seenSpreadSlot)}, err
}

func (e *Engine) forecast(ctx context.Context, past batch, unseen Data, v variant) (outcome, error) {
	past.unshared = true
	before, err := e.attempt(ctx, past, variant{task: score, form: v.form})
	if err != nil {
		return before, err
	}
	scores, future := before.Scores, newBatch(unseen, past.series, past.Models)
	for lane := range past.series {
		recur.Restart(recur.StateOf(before.forward, before.forward.Final, lane))
	}
	future.initial, future.unshared = before.forward.Final, true
	o, err := e.attempt(ctx, future, v)
	for lane, failure := range o.Failures {
		if scores.Failures[lane] == nil && failure != nil {
			scores.Failures[lane] = &ssm.Failure{Step: past.Lengths[lane] + failure.Step, Reason: "an input is missing, or the forecast has overflowed"}
		}
	}
	o.Scores = scores
	return o, err
}
