package hmm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Engine runs models on a device. It compiles each recursion at first use, so keep it
// for many calls, and do not change its models. It serves one goroutine at a time.
type Engine struct {
	device    lanes.Runner
	models    []Model
	states    int
	diagonals band
	programs  lanes.Cache
}

// New returns an engine for one model, or for one for each series, all of one size and kind.
func New(device lanes.Runner, models ...Model) (*Engine, error) {
	if err := recur.CheckModels(models, Model.Check, func(m Model) any { return [2]any{len(m.Start), m.shape()} }); err != nil {
		return nil, err
	}
	return &Engine{device: device, models: slices.Clone(models), states: len(models[0].Start), diagonals: bandOf(models)}, nil
}

// Score returns the log-likelihood of each series, by the forward algorithm.
func (e *Engine) Score(ctx context.Context, data datasets.Series) (s ssm.Scores, err error) {
	err = e.infer(ctx, &s, new(datasets.Series), data, scoring, scaled)
	return s, err
}

// Posterior is the probability of each state at each step, to within 1e-12 or so of the
// truth. What a failure leaves undefined is NaN.
type Posterior struct {
	ssm.Scores
	Probabilities datasets.Series
}

// MarshalJSON writes null for a number that is not finite.
func (p Posterior) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

// Filter conditions each state on the observations up to it.
func (e *Engine) Filter(ctx context.Context, data datasets.Series) (p Posterior, err error) {
	err = e.FilterInto(ctx, &p, data)
	return p, err
}

// FilterInto is [Engine.Filter] that reuses the memory of dst.
func (e *Engine) FilterInto(ctx context.Context, dst *Posterior, data datasets.Series) error {
	return e.infer(ctx, &dst.Scores, &dst.Probabilities, data, filtering, scaled)
}

// Smooth conditions each state on the whole of its series, by the forward-backward algorithm.
func (e *Engine) Smooth(ctx context.Context, data datasets.Series) (p Posterior, err error) {
	err = e.SmoothInto(ctx, &p, data)
	return p, err
}

// SmoothInto is [Engine.Smooth] that reuses the memory of dst.
func (e *Engine) SmoothInto(ctx context.Context, dst *Posterior, data datasets.Series) error {
	return e.infer(ctx, &dst.Scores, &dst.Probabilities, data, smoothing, scaled)
}

// MostLikely returns the likeliest state of each step. Unlike [Engine.Decode]'s, the sequence may be impossible.
func (p Posterior) MostLikely() datasets.Series {
	k := p.Probabilities.Dim
	s := datasets.Series{Dim: 1, Offsets: p.Probabilities.Offsets, Values: make([]float64, p.Probabilities.Steps())}
	parallel.Spans(len(s.Values), k, func(from, to int) {
		for t := from; t < to; t++ {
			row := p.Probabilities.Values[t*k:][:k]
			s.Values[t] = float64(floats.MaxIdx(row)) + 0*row[0] // NaN stays NaN.
		}
	})
	return s
}

// Paths is sequences of states, numbered from 0. One that failed is NaN.
type Paths struct {
	ssm.Scores
	States datasets.Series
}

// MarshalJSON writes null for a number that is not finite.
func (p Paths) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

// Decode returns the likeliest path of each series, by the Viterbi algorithm. Its scores
// are the log-probabilities of the path and the data together.
func (e *Engine) Decode(ctx context.Context, data datasets.Series) (p Paths, err error) {
	err = e.DecodeInto(ctx, &p, data)
	return p, err
}

// DecodeInto is [Engine.Decode] that reuses the memory of dst.
func (e *Engine) DecodeInto(ctx context.Context, dst *Paths, data datasets.Series) error {
	return e.infer(ctx, &dst.Scores, &dst.States, data, backtracking, maxPlus)
}

func (e *Engine) infer(ctx context.Context, scores *ssm.Scores, dst *datasets.Series, data datasets.Series, t task, s semiring) error {
	b, err := e.newBatch(data, len(e.models))
	if err != nil {
		return err
	}
	*scores, err = e.runInto(ctx, dst, b, t, s)
	return err
}

// DrawPaths draws n paths from the posterior of each series. Path d of series i is
// number i·n + d of the result, and its random numbers depend only on the seed, i and d.
func (e *Engine) DrawPaths(ctx context.Context, data datasets.Series, seed uint64, n int) (p Paths, err error) {
	const mostPaths = 1 << 28
	b, err := e.newBatch(data, len(e.models))
	if err != nil {
		return p, err
	}
	if n < 1 || n > mostPaths/data.Count() {
		return p, fmt.Errorf("cannot draw %d paths of each of %d series", n, data.Count())
	}
	series := lists.Range(n * data.Count())
	for lane := range series {
		series[lane] /= n
	}
	b = b.only(series)
	var uniforms datasets.Series
	if err := b.attach(uniformSlot, &uniforms, 1); err != nil {
		return p, err
	}
	parallel.Spans(len(series), 16*len(uniforms.Values)/len(series), func(from, to int) {
		for lane := from; lane < to; lane++ {
			r := philox.Stream{Seed: seed, Purpose: philox.Paths, Item: uint32(lane / n), Step: uint32(lane % n)}.Rand()
			for t, values := 0, uniforms.At(lane); t < len(values); t++ {
				values[t] = (float64(r.Uint64()>>12) + 0.5) / (1 << 52) // strictly between 0 and 1
			}
		}
	})
	p.Scores, err = e.runInto(ctx, &p.States, b, backtracking, scaled)
	return p, err
}
