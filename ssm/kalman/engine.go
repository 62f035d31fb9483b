package kalman

import (
	"context"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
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
	delicate, redundant bool   // some model is
	suits               []form // to try, in order
	room                room

	// By model.
	given     []Model // before any wide prior
	pinned    []float64
	lifts     []float64 // what to add to a log-likelihood
	forgetful []bool

	// narrow has narrower priors in place of the wide ones, once narrowLifts is set.
	narrow      *Engine
	narrowLifts []float64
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
	e.given, e.narrowLifts, e.redundant, e.forgetful = slices.Clone(models), nil, false, e.forgetful[:0]
	models = slices.Clone(models)
	for i, m := range models {
		r := m.runnable()
		models[i], e.delicate, e.pinned, e.lifts = r.Model, e.delicate || r.delicate, append(e.pinned, r.pinned()), append(e.lifts, r.lift)
		e.forgetful = append(e.forgetful, (r.lift == 0 || r.diffuse()) && r.forgetful()) // a wide prior has a check of its own
		e.redundant = e.redundant || r.delicate && m.redundant()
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

// MarshalJSON writes null for a number that is not finite.
func (p Posterior) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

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
