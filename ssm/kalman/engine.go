package kalman

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	device lanes.Runner
	models []Model
	sizes
	programs map[variant]*lanes.Program
}

// New returns an engine for one model, or for one for each series, all of one size.
func New(device lanes.Runner, models ...Model) (*Engine, error) {
	err := recur.CheckModels(models, Model.Check, Model.sizes)
	if err != nil {
		return nil, err
	}
	return newEngine(device, models), nil
}

func newEngine(device lanes.Runner, models []Model) *Engine {
	return &Engine{device, models, models[0].sizes(), map[variant]*lanes.Program{}}
}

func (e *Engine) program(v variant) *lanes.Program {
	if e.programs[v] == nil {
		e.programs[v] = build(e.models, v)
	}
	return e.programs[v]
}

// Moments is a Gaussian at each step. What a failure leaves undefined is NaN, and a
// diffuse state that the data has not yet pinned down has the variance +∞ and an arbitrary
// mean. If a whole series does not pin it down, smoothed variances that it swamps are NaN.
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

// batch is a job without its passes. A series may be in several lanes.
type batch struct {
	lanes.Job
	data   Data
	series []int // by lane
}

func newBatch(data Data, series, models []int) batch {
	b := batch{lanes.Job{Lengths: recur.Pick(recur.Lengths(data.Series), series), Models: models, Streams: make([]lanes.Stream, slots)}, data, series}
	b.Streams[dataSlot] = lanes.Stream{Values: data.Values, Starts: recur.Pick(data.Offsets, series)}
	b.Streams[inputSlot] = lanes.Stream{Values: data.Inputs.Values, Starts: recur.Pick(data.Inputs.Offsets, series)}
	return b
}

func (e *Engine) whole(data Data) (batch, error) {
	models, err := recur.Match(data.Series, len(e.models), e.seen)
	if err == nil {
		_, err = e.inputsFor(data.Inputs, recur.Lengths(data.Series), false)
	}
	if err != nil {
		return batch{}, err
	}
	return newBatch(data, recur.Range(data.Count()), models), nil
}

// passes returns those of a task, with room for the forward pass's final states.
func (e *Engine) passes(v variant, count int) []lanes.Pass {
	forward := e.program(v)
	passes := []lanes.Pass{{Program: forward, Final: make([]float64, count*len(forward.State))}}
	if v.reverse = true; v.task >= smooth && (v.means || v.spread != MeansOnly) {
		passes = append(passes, lanes.Pass{Program: e.program(v), Reverse: true})
	}
	return passes
}

// outputs gives each result that the passes write a series for each lane.
func outputs(job lanes.Job, from int) (results [slots]datasets.Series, err error) {
	for slot, use := range job.Slots() {
		if slot >= from && use.Written && err == nil {
			results[slot], err = recur.NewSeries(job.Lengths, use.Dim)
			job.Streams[slot] = recur.Stream(results[slot])
		}
	}
	return results, err
}

// run does a task. initial, if set, replaces the first states.
func (e *Engine) run(ctx context.Context, b *batch, t task, spread Spread, initial []float64) (scores ssm.Scores, results [slots]datasets.Series, err error) {
	if spread < MeansOnly || spread > Covariances {
		return scores, results, errors.New("unknown spread")
	}
	v := variant{task: t, spread: spread, covariances: true, means: true}
	var shared [slots]datasets.Series
	if groups, ofLane := e.groups(*b, t); groups != nil && initial == nil {
		if shared, err = e.shareCovariances(ctx, b, v, groups, ofLane); err != nil {
			return scores, results, err
		}
		v.covariances = false
	}
	b.Passes = e.passes(v, len(b.series))
	b.Passes[0].Initial = initial
	if results, err = outputs(b.Job, meanSlot); err != nil {
		return scores, results, err
	}
	if err := lanes.Run(ctx, e.device, b.Job); err != nil {
		return scores, results, err
	}
	for slot, s := range shared {
		if s.Values != nil {
			results[slot] = s
		}
	}
	scores = b.scores()
	e.tidy(results[meanSlot:], scores, t)
	return scores, results, nil
}

func (b batch) scores() ssm.Scores {
	scores, pass := ssm.NewScores(len(b.series)), b.Passes[0]
	for lane, series := range b.series {
		twice, failed := recur.ReadTally(pass.Final[lane*len(pass.Program.State):])
		if scores.LogLikelihoods[lane] = 0 - twice/2; failed >= 0 {
			scores.LogLikelihoods[lane], scores.Failures[lane] = math.Inf(-1), &ssm.Failure{Step: failed, Reason: b.data.explain(series, failed)}
		}
	}
	return scores
}

func (d Data) explain(series, step int) string {
	switch y := d.At(series)[step*d.Dim:][:d.Dim]; {
	case slices.ContainsFunc(y, func(v float64) bool { return math.Abs(v) > 1e150 }):
		return "the observation is too large"
	case step > 0 && d.Inputs.Dim > 0 && recur.CheckValues("", d.Inputs.At(series)[(step-1)*d.Inputs.Dim:][:d.Inputs.Dim]) != nil:
		return "the input of the step before is missing or infinite"
	}
	return "the model gives the observation no variance and it is not as predicted, or the state has overflowed"
}

// tidy marks what failed, and what is still diffuse.
func (e *Engine) tidy(results []datasets.Series, scores ssm.Scores, t task) {
	diffuse := slices.ContainsFunc(e.models, func(m Model) bool { return slices.Contains(m.Diffuse, true) })
	for i, s := range results {
		if slot := meanSlot + i; diffuse && slot != meanSlot && slot != seenMeanSlot {
			markInfinite(s.Values)
		}
		for lane, f := range scores.Failures {
			if f != nil && t < smooth {
				recur.Spoil(s, lane, f.Step)
			} else if f != nil {
				recur.Spoil(s, lane, 0)
			}
		}
	}
}

func markInfinite(spreads []float64) {
	for i, v := range spreads {
		if math.Abs(v) > infiniteAbove {
			spreads[i] = math.Copysign(math.Inf(1), v)
		}
	}
}

func (e *Engine) posterior(ctx context.Context, data Data, t task, spread Spread) (Posterior, error) {
	b, err := e.whole(data)
	if err != nil {
		return Posterior{}, err
	}
	scores, results, err := e.run(ctx, &b, t, spread, nil)
	return Posterior{scores, Moments{results[meanSlot], results[spreadSlot]}, results[lagSlot]}, err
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
// of those steps, or is empty for zeros; the first forecast takes the data's last input.
func (e *Engine) Forecast(ctx context.Context, data Data, steps int, inputs datasets.Series, spread Spread) (f Forecast, err error) {
	past, err := e.whole(data)
	if err == nil && steps < 1 {
		err = fmt.Errorf("cannot forecast %d steps", steps)
	}
	if err != nil {
		return f, err
	}
	past.Passes = e.passes(variant{task: score, covariances: true, means: true}, data.Count())
	if err := lanes.Run(ctx, e.device, past.Job); err != nil {
		return f, err
	}
	var unseen Data
	lengths := slices.Repeat([]int{steps}, data.Count())
	if unseen.Series, err = recur.NewSeries(lengths, e.seen); err != nil {
		return f, err
	}
	if unseen.Inputs, err = e.inputsFor(inputs, lengths, true); err != nil {
		return f, err
	}
	f.Scores = past.scores()
	for i := range lengths {
		recur.Spoil(unseen.Series, i, 0)
		recur.Restart(past.Passes[0].Final[i*len(past.Passes[0].Program.State):])
	}
	future := newBatch(unseen, past.series, past.Models)
	scores, results, err := e.run(ctx, &future, forecast, spread, past.Passes[0].Final)
	for i := 0; i < len(lengths) && err == nil; i++ {
		if failure := scores.Failures[i]; f.Failures[i] == nil && failure != nil {
			f.Failures[i] = &ssm.Failure{Step: data.Len(i) + failure.Step, Reason: "an input is missing, or the forecast has overflowed"}
		}
	}
	f.States, f.Observations = Moments{results[meanSlot], results[spreadSlot]}, Moments{results[seenMeanSlot], results[seenSpreadSlot]}
	return f, err
}
