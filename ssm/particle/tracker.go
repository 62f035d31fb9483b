package particle

import (
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/ssm"
)

// Tracker is one filter that takes its observations as they come. It gives what
// [Engine.Filter] would give for them all, if that could not run again with more particles.
type Tracker struct {
	engine  *Engine
	wanted  Wanted
	chunk   chunk
	time    int
	sum     float64
	monitor monitor
}

// Belief is the distribution of the state at one step. Its fields are those of a [Posterior].
type Belief struct {
	Means, Variances, MeanErrors, Quantiles, Cloud []float64
	LogLikelihood, LogLikelihoodError              float64 // of all the steps so far
	Effective                                      float64
	Invalid                                        int // at this step
}

// MarshalJSON writes null for a number that is not finite.
func (b Belief) MarshalJSON() ([]byte, error) { return nulljson.Struct(b) }

// NewTracker starts a filter with those values of the model's parameters.
func (e *Engine) NewTracker(parameters []float64, w Wanted) *Tracker {
	w.Paths, w.Progress = 0, nil
	return &Tracker{engine: e, wanted: w, chunk: chunk{Batch: Batch{Parameters: slices.Clone(parameters)}, layout: e.layoutFor(1)}}
}

// Step takes the next observations, of which NaN is a missing one, and that step's inputs.
// A collapse is an [*ssm.Failure]. After any error the tracker is as it was, so a bad reading can be passed as missing.
func (t *Tracker) Step(ctx context.Context, observed, inputs []float64) (Belief, error) {
	if m := t.engine.model; len(observed) != len(m.Observed) || len(inputs) != len(m.Inputs) {
		return Belief{}, fmt.Errorf("a step needs the observations %v and the inputs %v", m.Observed, m.Inputs)
	}
	b, err := t.engine.checked(Batch{Series: datasets.NewSeries(len(observed), observed), Inputs: datasets.NewSeries(len(inputs), inputs), Parameters: t.chunk.Parameters})
	if err != nil {
		return Belief{}, err
	}
	r, err := t.engine.newRun(t.wanted, []int{1}, filter)
	if err != nil {
		return Belief{}, err
	}
	next, monitor := t.chunk, t.monitor
	next.Batch = b
	if err := r.advance(ctx, &next, 0, 1, true); err != nil {
		return Belief{}, err
	}
	r.finish(b)
	p := r.result
	if f := p.Failures[0]; f != nil {
		return Belief{}, &ssm.Failure{Step: t.time, Reason: f.Reason}
	}
	if reason := monitor.observe(t.engine, t.time, r.row(0, 0)); reason != "" {
		return Belief{}, &ssm.Failure{Step: t.time, Reason: reason}
	}
	t.chunk, t.monitor = next, monitor
	t.time, t.sum = t.time+1, t.sum+p.LogLikelihoods[0]
	return Belief{
		Means: p.Means.Values, Variances: p.Variances.Values, MeanErrors: p.MeanErrors.Values, Quantiles: p.Quantiles.Values, Cloud: p.Cloud.Values,
		LogLikelihood: t.sum, LogLikelihoodError: p.LogLikelihoodErrors[0], Effective: p.Effective.Values[0], Invalid: p.Invalid[0],
	}, nil
}
