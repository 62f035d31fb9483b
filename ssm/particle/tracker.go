package particle

import (
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
)

// Tracker is one filter that takes its observations as they come. It gives what
// [Engine.Filter] would give for them all.
type Tracker struct {
	engine  *Engine
	wanted  Wanted
	chunk   chunk
	time    int
	sum     float64
	failure error
}

// Belief is the distribution of the state at one step. Its fields are those of a [Posterior].
type Belief struct {
	Means, Variances, Quantiles, Cloud []float64
	LogLikelihood                      float64 // of all the steps so far
	Effective                          float64
	Invalid                            int // at this step
}

// NewTracker starts a filter with those values of the model's parameters.
func (e *Engine) NewTracker(parameters []float64, w Wanted) *Tracker {
	w.Paths, w.Progress = 0, nil
	return &Tracker{engine: e, wanted: w, chunk: chunk{Batch: Batch{Parameters: slices.Clone(parameters)}, layout: e.layoutFor(1)}}
}

// Step takes the next observations, of which NaN is a missing one, and that step's inputs.
// A collapse is an [*ssm.Failure]. After that, or a cancellation, every later step fails too.
func (t *Tracker) Step(ctx context.Context, observed, inputs []float64) (Belief, error) {
	if t.failure != nil {
		return Belief{}, t.failure
	}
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
	t.chunk.Batch = b
	if t.failure = r.advance(ctx, &t.chunk, 0, 1, true); t.failure != nil {
		return Belief{}, t.failure
	}
	r.finish(b)
	p := r.result
	if f := p.Failures[0]; f != nil {
		t.failure = &ssm.Failure{Step: t.time, Reason: f.Reason}
		return Belief{}, t.failure
	}
	t.time, t.sum = t.time+1, t.sum+p.LogLikelihoods[0]
	return Belief{p.Means.Values, p.Variances.Values, p.Quantiles.Values, p.Cloud.Values, t.sum, p.Effective.Values[0], p.Invalid[0]}, nil
}
