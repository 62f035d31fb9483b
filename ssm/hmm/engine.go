package hmm

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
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
	device   lanes.Runner
	programs *recur.Programs[Model, variant]
}

// New returns an engine for one model, or for one for each series, all of one size and kind.
func New(device lanes.Runner, models ...Model) (*Engine, error) {
	err := recur.CheckModels(models, Model.Check, func(m Model) [2]any { return [2]any{len(m.Start), m.Emission.shape(len(m.Start))} })
	if err != nil {
		return nil, err
	}
	e := &Engine{device, recur.NewPrograms(build)}
	e.programs.Use(models)
	return e, nil
}

func (e *Engine) model(i int) Model { return e.programs.Models[i] }
func (e *Engine) states() int       { return len(e.model(0).Start) }

// batch is a job without its passes. A series may be in several lanes.
type batch struct {
	lanes.Job
	data   datasets.Series
	series []int // by lane
	gaps   bool
}

func (e *Engine) batch(data datasets.Series, models []int) batch {
	b := batch{lanes.Job{Lengths: recur.Lengths(data), Models: models, Streams: make([]lanes.Stream, slots)}, data, recur.Range(data.Count()), false}
	b.Streams[dataSlot] = recur.Stream(data)
	b.gaps = e.model(0).Emission.shape(e.states()).correlated && hasGaps(data)
	return b
}

func (e *Engine) whole(data datasets.Series) (batch, error) {
	models, err := recur.Match(data, len(e.programs.Models), e.model(0).Dim())
	if err != nil {
		return batch{}, err
	}
	return e.batch(data, models), nil
}

// output gives a slot a new series for each lane.
func (b batch) output(slot, dim int) (datasets.Series, error) {
	s, err := recur.NewSeries(b.Lengths, dim)
	b.Streams[slot] = recur.Stream(s)
	return s, err
}

func (e *Engine) passes(b batch, s space, wide bool, recursions []recursion) []lanes.Pass {
	passes := make([]lanes.Pass, 0, len(recursions))
	for i, r := range recursions {
		p := e.programs.Get(variant{r, s, b.gaps && (i == 0 || r == count), wide})
		passes = append(passes, lanes.Pass{Program: p, Reverse: i > 0, Final: make([]float64, len(b.series)*len(p.State))})
	}
	return passes
}

// run makes a forward pass and perhaps a reverse one, and does them again in logarithms
// for the lanes in doubt. It also returns the last pass's final states.
func (e *Engine) run(ctx context.Context, b batch, s space, recursions ...recursion) (ssm.Scores, []float64, error) {
	sums := []int{doubtWord + 1, 0}
	if slices.Contains(recursions, count) {
		sums[1] = e.model(0).summed()
	}
	wide, done := wide(e.states(), len(b.series)), false
	var err error
	if e.worthCutting(b.Lengths, wide) {
		b.Passes = e.passes(b, s, false, recursions)
		done, err = runInPieces(ctx, e.device, b.Job, s, sums)
	}
	if !done && err == nil {
		b.Passes = e.passes(b, s, wide, recursions)
		err = lanes.Run(ctx, e.device, b.Job)
	}
	scores, forward, last := recur.NewScores(len(b.series)), b.Passes[0], b.Passes[len(b.Passes)-1]
	if err != nil {
		return scores, nil, err
	}
	var doubtful []int
	for lane, series := range b.series {
		state := recur.StateOf(forward, forward.Final, lane)
		l, failed := recur.ReadTally(state)
		switch {
		case state[doubtWord] < trusted:
			doubtful = append(doubtful, lane)
		case failed >= 0:
			scores.Failures[lane] = &ssm.Failure{Step: failed, Reason: explain(e.model(b.Model(lane)).Emission, b.data.At(series)[failed*b.data.Dim:][:b.data.Dim])}
		}
		scores.LogLikelihoods[lane] = l
	}
	if doubtful == nil {
		return scores, last.Final, nil
	}
	redone, states, err := e.run(ctx, b.only(doubtful), logarithmic, recursions...)
	for i := 0; i < len(doubtful) && err == nil; i++ {
		n, lane := len(last.Program.State), doubtful[i]
		scores.LogLikelihoods[lane], scores.Failures[lane] = redone.LogLikelihoods[i], redone.Failures[i]
		copy(last.Final[lane*n:], states[i*n:][:n])
	}
	return scores, last.Final, err
}

func (b batch) only(picked []int) batch {
	b.Lengths, b.Models, b.series = recur.Pick(b.Lengths, picked), recur.Pick(b.Models, picked), recur.Pick(b.series, picked)
	b.Streams = slices.Clone(b.Streams)
	for i, s := range b.Streams {
		b.Streams[i].Starts = recur.Pick(s.Starts, picked)
	}
	return b
}

// Score returns the log-likelihood of each series.
func (e *Engine) Score(ctx context.Context, data datasets.Series) (ssm.Scores, error) {
	b, err := e.whole(data)
	if err != nil {
		return ssm.Scores{}, err
	}
	scores, _, err := e.run(ctx, b, scaled, score)
	return scores, err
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
func (e *Engine) Filter(ctx context.Context, data datasets.Series) (Posterior, error) {
	scores, probabilities, err := e.fill(ctx, data, beliefSlot, e.states(), scaled, filter)
	return Posterior{scores, probabilities}, err
}

// Smooth conditions each state on the whole of its series.
func (e *Engine) Smooth(ctx context.Context, data datasets.Series) (Posterior, error) {
	scores, probabilities, err := e.fill(ctx, data, beliefSlot, e.states(), scaled, foresee, smooth)
	return Posterior{scores, probabilities}, err
}

// MostLikely returns the likeliest state of each step. Unlike [Engine.Decode]'s, the sequence may be impossible.
func (p Posterior) MostLikely() datasets.Series {
	k, s := p.Probabilities.Dim, datasets.Series{Dim: 1, Offsets: p.Probabilities.Offsets, Values: make([]float64, p.Probabilities.Steps())}
	parallel.Spans(len(s.Values), k, func(from, to int) {
		for t := from; t < to; t++ {
			row := p.Probabilities.Values[t*k:][:k]
			s.Values[t] = float64(floats.MaxIdx(row)) + 0*row[0] // NaN stays NaN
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

// Decode returns the likeliest path of each series, by Viterbi's algorithm. Its scores
// are the log-probabilities of the path and the data together.
func (e *Engine) Decode(ctx context.Context, data datasets.Series) (Paths, error) {
	scores, states, err := e.fill(ctx, data, pathSlot, 1, best, record, trace)
	return Paths{scores, states}, err
}

func (e *Engine) fill(ctx context.Context, data datasets.Series, slot, dim int, s space, recursions ...recursion) (ssm.Scores, datasets.Series, error) {
	b, err := e.whole(data)
	if err != nil {
		return ssm.Scores{}, datasets.Series{}, err
	}
	return e.produce(ctx, b, slot, dim, s, recursions...)
}

func (e *Engine) produce(ctx context.Context, b batch, slot, dim int, s space, recursions ...recursion) (scores ssm.Scores, result datasets.Series, err error) {
	if result, err = b.output(slot, dim); err != nil {
		return scores, result, err
	}
	scores, _, err = e.run(ctx, b, s, recursions...)
	for lane, f := range scores.Failures {
		if f != nil && len(recursions) == 1 {
			recur.Spoil(result, lane, f.Step)
		} else if f != nil {
			recur.Spoil(result, lane, 0)
		}
	}
	return scores, result, err
}

// DrawPaths draws n paths from the posterior of each series. Path d of series i is
// number i·n + d of the result, and its random numbers depend only on the seed, i and d.
func (e *Engine) DrawPaths(ctx context.Context, data datasets.Series, seed uint64, n int) (Paths, error) {
	b, err := e.whole(data)
	if err == nil && (n < 1 || n > 1<<28/data.Count()) {
		err = fmt.Errorf("cannot draw %d paths of each of %d series", n, data.Count())
	}
	if err != nil {
		return Paths{}, err
	}
	series := recur.Range(n * data.Count())
	for lane := range series {
		series[lane] /= n
	}
	b = b.only(series)
	uniforms, err := b.output(uniformSlot, 1)
	if err != nil {
		return Paths{}, err
	}
	parallel.Spans(len(series), 16*len(uniforms.Values)/len(series), func(from, to int) {
		for lane := from; lane < to; lane++ {
			r := philox.Stream{Seed: seed, Purpose: philox.Paths, Item: uint32(lane / n), Step: uint32(lane % n)}.Rand()
			for t, values := 0, uniforms.At(lane); t < len(values); t++ {
				values[t] = (float64(r.Uint64()>>12) + 0.5) / (1 << 52)
			}
		}
	})
	scores, states, err := e.produce(ctx, b, pathSlot, 1, scaled, record, trace)
	return Paths{scores, states}, err
}
