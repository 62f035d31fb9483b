package kalman

import (
	"context"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Engine runs models on a device. It compiles each recursion at first use, so keep it
// for many calls. It serves one goroutine at a time.
type Engine struct {
	sizes
	runner   *runner
	systems  []*system
	unfitted []string // by model
}

// New returns an engine for one model, or for one for each series, all of one size.
func New(device lanes.Runner, models ...Model) (*Engine, error) {
	if err := recur.CheckModels(models, Model.Check, Model.sizes); err != nil {
		return nil, err
	}
	e := &Engine{sizes: models[0].sizes(), systems: make([]*system, len(models)), unfitted: make([]string, len(models))}
	parallel.Spans(len(models), 1000, func(from, to int) {
		for i := from; i < to; i++ {
			e.systems[i], e.unfitted[i] = models[i].system(), models[i].Unfitted
		}
	})
	e.runner = newRunner(device, shapeOf(e.systems...))
	if len(models) == 1 {
		e.runner.share(e.systems[0])
	}
	return e, nil
}

// Spread is how much of each covariance matrix to return.
type Spread int

// The choices.
const (
	MeansOnly Spread = iota
	Variances
	Covariances
)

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
}

// MarshalJSON writes null for a number that is not finite.
func (p Posterior) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

// Score returns the log-likelihood of each series.
func (e *Engine) Score(ctx context.Context, data Data) (ssm.Scores, error) {
	var p Posterior
	err := e.posterior(ctx, &p, data, likelihoodTask, MeansOnly)
	return p.Scores, err
}

// Filter conditions each state on the observations up to it.
func (e *Engine) Filter(ctx context.Context, data Data, spread Spread) (Posterior, error) {
	var p Posterior
	err := e.FilterInto(ctx, &p, data, spread)
	return p, err
}

// FilterInto is [Engine.Filter] in the memory that dst already has, as far as that goes.
func (e *Engine) FilterInto(ctx context.Context, dst *Posterior, data Data, spread Spread) error {
	return e.posterior(ctx, dst, data, filterTask, spread)
}

// Smooth conditions each state on the whole of its series.
func (e *Engine) Smooth(ctx context.Context, data Data, spread Spread) (Posterior, error) {
	var p Posterior
	err := e.SmoothInto(ctx, &p, data, spread)
	return p, err
}

// SmoothInto is [Engine.Smooth] in the memory that dst already has, as far as that goes.
func (e *Engine) SmoothInto(ctx context.Context, dst *Posterior, data Data, spread Spread) error {
	return e.posterior(ctx, dst, data, smoothTask, spread)
}

func (e *Engine) posterior(ctx context.Context, dst *Posterior, data Data, t task, spread Spread) error {
	b, err := e.newBatch(data, variant{task: t, spread: spread}, 0)
	if err != nil {
		return err
	}
	b.setMoments(meanSlot, dst.Moments)
	if err := e.run(ctx, b); err != nil {
		return err
	}
	*dst = Posterior{b.Scores, b.moments(meanSlot)}
	return nil
}

func (b *batch) moments(slot int) Moments { return Moments{b.results[slot], b.results[slot+1]} }

func (b *batch) setMoments(slot int, m Moments) {
	b.results[slot], b.results[slot+1] = m.Means, m.Spreads
}

// newBatch gives each series a lane. ahead is the steps of a forecast.
func (e *Engine) newBatch(data Data, v variant, ahead int) (*batch, error) {
	if err := data.check(e.sizes, len(e.systems), ahead); err != nil {
		return nil, err
	}
	v.varying, v.exact = data.varying(), e.runner.exact || data.varyingExact(*e.systems[0])
	v.settles = data.maySettle(e.sizes)
	return &batch{
		variant: v, data: data, series: lists.Range(data.Count()),
		model: func(lane int, m *laneModel) { m.system = *e.systems[lane%len(e.systems)] },
	}, nil
}

// run also fails each series whose model only holds its place.
func (e *Engine) run(ctx context.Context, b *batch) error {
	if err := e.runner.run(ctx, b); err != nil {
		return err
	}
	for lane := range b.series {
		if reason := e.unfitted[lane%len(e.unfitted)]; reason != "" {
			b.fail(lane, &ssm.Failure{Reason: reason})
		}
	}
	return e.runner.spoilFailures(b)
}
