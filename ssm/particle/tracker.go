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
	engine        *Engine
	parameters    []float64
	wanted        Wanted
	group         group
	monitor       monitor
	time          int
	logLikelihood float64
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
	g := group{filters: []int{0}, layout: e.layoutFor(e.options, 1), pauses: true}
	return &Tracker{engine: e, parameters: slices.Clone(parameters), wanted: w, group: g}
}

// Step takes the next observations, of which NaN is a missing one, and that step's inputs.
// A collapse is an [*ssm.Failure]. After any error the tracker is as it was, so a bad reading can be passed as missing.
func (t *Tracker) Step(ctx context.Context, observed, inputs []float64) (Belief, error) {
	if m := t.engine.model; len(observed) != len(m.Observed) || len(inputs) != len(m.Inputs) {
		return Belief{}, fmt.Errorf("a step needs the observations %v and the inputs %v", m.Observed, m.Inputs)
	}
	var p Posterior
	b := Batch{Series: datasets.NewSeries(len(observed), observed), Parameters: t.parameters}
	b.Inputs = datasets.NewSeries(len(inputs), inputs)
	r, err := t.engine.newRun(&p, b, t.wanted, filtering)
	if err != nil {
		return Belief{}, err
	}
	next := *t
	if err := r.advance(ctx, &next.group, 0, 1); err != nil {
		return Belief{}, err
	}
	r.addUp(0)
	if f := p.Failures[0]; f != nil {
		return Belief{}, &ssm.Failure{Step: t.time, Reason: f.Reason}
	}
	if reason := next.monitor.observe(r, t.time, r.statusAt(0, 0)); reason != "" {
		return Belief{}, &ssm.Failure{Step: t.time, Reason: reason}
	}
	*t = next
	t.time++
	t.logLikelihood += p.LogLikelihoods[0]
	return Belief{
		Means: p.Means.Values, Variances: p.Variances.Values, MeanErrors: p.MeanErrors.Values,
		Quantiles: p.Quantiles.Values, Cloud: p.Cloud.Values, Effective: p.Effective.Values[0], Invalid: p.Invalid[0],
		LogLikelihood: t.logLikelihood, LogLikelihoodError: p.LogLikelihoodErrors[0],
	}, nil
}
