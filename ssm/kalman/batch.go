package kalman

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// batch is a job without its passes. A series may be in several lanes.
type batch struct {
	lanes.Job
	data   Data
	series []int // by lane

	initial  []float64 // if set, the first states
	unshared bool      // each lane needs a whole state
	gaps     gaps      // if set, it is kept from one batch to the next
}

func newBatch(data Data, series, models []int) batch {
	b := batch{Job: lanes.Job{Lengths: recur.Pick(recur.Lengths(data.Series), series), Models: models, Streams: make([]lanes.Stream, slots)}, data: data, series: series}
	b.Streams[dataSlot] = lanes.Stream{Values: data.Values, Starts: recur.Pick(data.Offsets, series)}
	b.Streams[inputSlot] = lanes.Stream{Values: data.Inputs.Values, Starts: recur.Pick(data.Inputs.Offsets, series)}
	return b
}

func (b batch) only(picked []int) batch {
	return newBatch(b.data, recur.Pick(b.series, picked), recur.Pick(b.Models, picked))
}

func (e *Engine) whole(data Data) (batch, error) {
	models, err := recur.Match(data.Series, len(e.programs.Models), e.seen)
	if err == nil {
		_, err = e.inputsFor(data.Inputs, recur.Lengths(data.Series), false)
	}
	if err != nil {
		return batch{}, err
	}
	return newBatch(data, recur.Range(data.Count()), models), nil
}

// passes returns those of a task, with room for their final states.
func (e *Engine) passes(v variant, count int) (passes []lanes.Pass) {
	for _, v.reverse = range []bool{false, true} {
		if !v.reverse || v.task >= smooth && (v.means || v.spread != MeansOnly) {
			p := e.programs.Get(e.suited(v, count))
			passes = append(passes, lanes.Pass{Program: p, Reverse: v.reverse, Final: make([]float64, count*len(p.State))})
		}
	}
	return passes
}

// outputs gives each result that the passes write a series for each lane.
func outputs(job lanes.Job, from int, results *[slots]datasets.Series) (err error) {
	for slot, use := range job.Slots() {
		if slot >= from && use.Written && err == nil {
			results[slot], err = recur.NewSeries(job.Lengths, use.Dim)
			job.Streams[slot] = recur.Stream(results[slot])
		}
	}
	return err
}

// outcome is what a task gives, by lane.
type outcome struct {
	ssm.Scores
	results  [slots]datasets.Series
	forward  lanes.Pass
	doubtful []bool
}

// run does a task.
func (e *Engine) run(ctx context.Context, b batch, t task, spread Spread) (outcome, error) {
	return e.surely(ctx, b, Data{}, variant{task: t, spread: spread}, e.attempt)
}

// forms returns those that may pay for a task, cheapest first.
func (e *Engine) forms(t task) []form {
	return slices.DeleteFunc(slices.Clone(e.suits), func(f form) bool { return f == reflections && t == expect })
}

// attempt does a task in one form.
func (e *Engine) attempt(ctx context.Context, b batch, v variant) (o outcome, err error) {
	if v.spread < MeansOnly || v.spread > Covariances {
		return o, errors.New("unknown spread")
	}
	v.covariances, v.means, v.delicate, v.redundant, v.room = true, true, e.delicate, e.redundant, e.room
	groups, ofLane := e.groups(b, v.task)
	vague := v.form == textbook && b.initial == nil && slices.Max(e.pinned) > 0
	if groups != nil && (!vague || len(b.series) > 8*e.states*len(groups)) { // then even factors cost little
		if vague {
			v.form, vague = factors, false
		}
		if o, err = e.shareCovariances(ctx, b, v, groups, ofLane); err != nil {
			return o, err
		}
		v.covariances = false
	}
	b.Passes = e.passes(v, len(b.series))
	b.Passes[0].Initial, o.forward = b.initial, b.Passes[0]
	if err := outputs(b.Job, meanSlot, &o.results); err != nil {
		return o, err
	}
	if vague {
		err = e.handOver(ctx, b.Job, v)
	} else {
		err = e.execute(ctx, b.Job, v)
	}
	if err != nil {
		return o, err
	}
	if o.Scores = e.scores(b); v.covariances {
		o.doubtful = v.doubtful(b.Job)
	}
	e.tidy(o.results[meanSlot:], o.Scores, v.task)
	return o, nil
}

func (e *Engine) scores(b batch) ssm.Scores {
	scores, pass := recur.NewScores(len(b.series)), b.Passes[0]
	for lane, series := range b.series {
		twice, failed := recur.ReadTally(recur.StateOf(pass, pass.Final, lane))
		switch unfitted := e.programs.Models[b.Model(lane)].Unfitted; {
		case unfitted != "":
			scores.LogLikelihoods[lane], scores.Failures[lane] = math.Inf(-1), &ssm.Failure{Reason: unfitted}
		case failed >= 0:
			scores.LogLikelihoods[lane], scores.Failures[lane] = math.Inf(-1), &ssm.Failure{Step: failed, Reason: b.data.explain(series, failed)}
		default:
			scores.LogLikelihoods[lane] = e.lifts[b.Model(lane)] - twice/2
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

// tidy marks what failed, and what stands for infinity or zero.
func (e *Engine) tidy(results []datasets.Series, scores ssm.Scores, t task) {
	for i, s := range results {
		if slot := meanSlot + i; e.delicate && slot != meanSlot && slot != seenMeanSlot {
			parallel.Spans(len(s.Values), 1, func(from, to int) { markLimits(s.Values[from:to]) })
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
