package kalman

import (
	"context"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Each form watches its own rounding, and a lane in doubt is run again in a safer one.

// doubt is a word of state that is 1 once a variance has cancelled too far. It comes first
// in a reverse pass, and after the tally in a forward one.
type doubt struct {
	*lanes.Builder
	word lanes.Array
}

const doubtWord = recur.TallyWords // in a forward pass

func (p *program) newDoubt() doubt { return doubt{p.Builder, p.State(1, 1, lanes.Filled(1, 0))} }

// doubtful reads the doubts of a job that has run.
func (v variant) doubtful(job lanes.Job) (doubtful []bool) {
	for lane := range job.Lengths {
		word := func(pass, at int) bool {
			return recur.StateOf(job.Passes[pass], job.Passes[pass].Final, lane)[at] != 0
		}
		doubtful = append(doubtful, word(0, doubtWord) || v.form != factors && v.task >= smooth && v.spread != MeansOnly && word(1, 0))
	}
	return doubtful
}

// watch also doubts a NaN.
func (d doubt) watch(variances, terms lanes.Array) {
	worst := d.Over(terms.Cols, lanes.Largest, func(j lanes.Index) lanes.Value {
		room := d.Sub(d.Mul(variances.Get(j), d.Const(mostCancelled)), terms.Get(j))
		return d.Select(lanes.IsEqual(d.Abs(room), room), d.Const(0), d.Const(1))
	})
	d.word.Put(first, d.Max(worst, d.word.Get(first)))
}

// watchInfinite doubts a variance that is neither plainly finite nor plainly infinite: a diffuse one that has
// faded, a finite one that has exploded, or one that is about to overflow.
func (d doubt) watchInfinite(lists ...lanes.Array) {
	const mostFinite, leastInfinite, mostInfinite = 1e80, 1e140, 1e280
	for _, variances := range lists {
		worst := d.Over(variances.Cols, lanes.Largest, func(j lanes.Index) lanes.Value {
			v := variances.Get(j)
			return d.Select(d.Below(v, leastInfinite), d.Flag(d.Above(v, mostFinite)), d.Flag(d.Above(v, mostInfinite)))
		})
		d.word.Put(first, d.Max(worst, d.word.Get(first)))
	}
}

// watchTraces doubts the variance of an observation that is far below its noises' and yet not infinitesimal.
// It may be a trace of rounding, or finer than the data's digits.
func (d doubt) watchTraces(variances, noises lanes.Array) {
	const leastShare = 1e-16 // a deviation keeps half its digits
	worst := d.Over(variances.Cols, lanes.Largest, func(j lanes.Index) lanes.Value {
		v := variances.Get(j)
		return d.Select(lanes.IsLess(v, d.Mul(noises.Get(j), d.Const(leastShare))), d.Flag(d.Above(v, recur.InfinitesimalBelow)), d.Const(0))
	})
	d.word.Put(first, d.Max(worst, d.word.Get(first)))
}

// attempter does a task in one form.
type attempter func(context.Context, batch, variant) (outcome, error)

// surely leaves to the precise filter the lanes that are still in doubt. Only a forecast has a future.
func (e *Engine) surely(ctx context.Context, b batch, future Data, v variant, attempt attempter) (outcome, error) {
	all, err := e.inFloats(ctx, b, v, attempt)
	if err != nil {
		return all, err
	}
	if err := e.doubtWidePriors(ctx, b, all); err != nil {
		return all, err
	}
	if err := e.doubtHeads(ctx, b, all, v); err != nil {
		return all, err
	}
	return all, all.redo(b, func(b batch) (outcome, error) { return e.precisely(ctx, b, future, v, true) })
}

// inFloats tries each form on the lanes that the one before left in doubt.
func (e *Engine) inFloats(ctx context.Context, b batch, v variant, attempt attempter) (all outcome, err error) {
	for i, f := range e.forms(v.task) {
		v.form = f
		if i == 0 {
			all, err = attempt(ctx, b, v)
		} else {
			err = all.redo(b, func(b batch) (outcome, error) { return attempt(ctx, b, v) })
		}
		if err != nil {
			return all, err
		}
		for lane, failure := range all.Failures {
			all.doubtful[lane] = all.doubtful[lane] || failure != nil && f != factors
		}
	}
	return all, nil
}

// redo replaces the lanes in doubt by what another attempt makes of them.
func (o outcome) redo(b batch, attempt func(batch) (outcome, error)) error {
	var again []int
	for lane, doubtful := range o.doubtful {
		if doubtful {
			again = append(again, lane)
		}
	}
	if again == nil {
		return nil
	}
	redone, err := attempt(b.only(again))
	if err != nil {
		return err
	}
	for i, lane := range again {
		o.LogLikelihoods[lane], o.Failures[lane] = redone.LogLikelihoods[i], redone.Failures[i]
		o.doubtful[lane] = redone.doubtful != nil && redone.doubtful[i]
		for slot, s := range redone.results {
			if s.Values != nil {
				copy(o.results[slot].At(lane), s.At(i))
			}
		}
	}
	return nil
}
