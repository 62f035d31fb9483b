package hmm

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// batch is a job without its passes. A series may be in several lanes.
type batch struct {
	lanes.Job
	data   datasets.Series
	series []int // by lane
	gaps   bool
}

// newBatch gives each series a lane, and one of that many models.
func (e *Engine) newBatch(data datasets.Series, models int) (b batch, err error) {
	if b.Models, err = recur.Match(data, models, e.models[0].Dim()); err != nil {
		return b, err
	}
	b.data = data
	b.series = lists.Range(data.Count())
	b.gaps = e.models[0].shape().correlated && hasGaps(data)
	b.Lengths = recur.Lengths(data)
	b.Streams = make([]lanes.Stream, slots)
	b.Streams[dataSlot] = recur.Stream(data)
	return b, nil
}

// only returns a batch of some of the lanes, which shares their rows.
func (b batch) only(picked []int) batch {
	b.Lengths = lists.Pick(b.Lengths, picked)
	b.Models = lists.Pick(b.Models, picked)
	b.series = lists.Pick(b.series, picked)
	b.Streams = slices.Clone(b.Streams)
	for i, s := range b.Streams {
		b.Streams[i].Starts = lists.Pick(s.Starts, picked)
	}
	return b
}

// attach gives s a series for each lane, and makes it a stream.
func (b batch) attach(slot int, s *datasets.Series, dim int) error {
	err := recur.Resize(s, b.Lengths, dim)
	b.Streams[slot] = recur.Stream(*s)
	return err
}

// runInto does a task. Its result, if it has one, is NaN where a failure leaves it undefined.
func (e *Engine) runInto(ctx context.Context, dst *datasets.Series, b batch, t task, s semiring) (ssm.Scores, error) {
	if dim := map[task]int{filtering: e.states, smoothing: e.states, backtracking: 1}[t]; dim > 0 {
		if err := b.attach(resultSlot, dst, dim); err != nil {
			return ssm.Scores{}, err
		}
	}
	scores, _, err := e.run(ctx, b, t, s)
	if err != nil {
		return scores, err
	}
	failed := recur.Failures(scores)
	return scores, recur.Mend(e.device, []datasets.Series{*dst}, failed, func() error {
		for _, lane := range failed {
			if t == filtering {
				recur.Spoil(*dst, lane, scores.Failures[lane].Step)
			} else {
				recur.Spoil(*dst, lane, 0)
			}
		}
		return nil
	})
}

// run does a task, and does it again in logarithms for the lanes in doubt. It also returns each lane's last state.
func (e *Engine) run(ctx context.Context, b batch, t task, s semiring) (ssm.Scores, [][]float64, error) {
	passes, err := e.runPasses(ctx, b, t, s)
	if err != nil {
		return ssm.Scores{}, nil, err
	}
	scores, states := recur.NewScores(len(b.series)), make([][]float64, len(b.series))
	forward, last := passes[0], passes[len(passes)-1]
	var doubtful []int
	for lane, series := range b.series {
		states[lane] = recur.StateOf(last, last.Final, lane)
		tally := recur.StateOf(forward, forward.Final, lane)
		logLikelihood, failed := recur.ReadTally(tally)
		scores.LogLikelihoods[lane] = logLikelihood
		if tally[doubtWord] < trusted {
			doubtful = append(doubtful, lane)
		} else if failed >= 0 {
			fault := e.models[b.Model(lane)].Emission.explain(b.data.At(series)[failed*b.data.Dim:][:b.data.Dim])
			scores.Failures[lane] = &ssm.Failure{Step: failed, Reason: cmp.Or(fault, "no state that is possible here can emit the observation")}
		}
	}
	if doubtful == nil {
		return scores, states, nil
	}
	redone, newStates, err := e.run(ctx, b.only(doubtful), t, logarithmic)
	for i, state := range newStates {
		scores.LogLikelihoods[doubtful[i]] = redone.LogLikelihoods[i]
		scores.Failures[doubtful[i]] = redone.Failures[i]
		states[doubtful[i]] = state
	}
	return scores, states, err
}

// runPasses tries long series in pieces, and else runs them whole.
func (e *Engine) runPasses(ctx context.Context, b batch, t task, s semiring) ([]lanes.Pass, error) {
	steps := []lanes.Step{e.step(variant{t, s, false, b.gaps, e.diagonals})}
	if t >= smoothing {
		steps = append(steps, e.step(variant{t, s, true, b.gaps, e.diagonals}))
	}
	passesFor := func(count int) (passes []lanes.Pass) {
		for i, p := range e.programs.CompileAll(count, steps...) {
			passes = append(passes, lanes.Pass{Program: p, Reverse: i > 0, Final: make([]float64, len(b.series)*len(p.State))})
		}
		return passes
	}
	b.Passes = passesFor(len(b.series))
	if e.worthCutting(b.Job) {
		pieces, summed := b.Job, 0
		if t == counting {
			summed = e.models[0].summedWords()
		}
		pieces.Passes = passesFor(lanes.Many)
		done, err := recur.RunInPieces(ctx, e.device, pieces, joint(s, doubtWord+1, joinTallies), joint(s, summed, floats.Add))
		if done || err != nil {
			return pieces.Passes, err
		}
	}
	return b.Passes, lanes.Run(ctx, e.device, b.Job)
}

// worthCutting also cuts a long series among many, if it would keep most of 64 cores waiting and the chain is ergodic.
func (e *Engine) worthCutting(job lanes.Job) bool {
	const long, cores = 1 << 14, 64
	if len(job.Lengths) < recur.FewLanes {
		return recur.WorthCutting(job.Lengths, job.Passes[0].Program.Wide)
	}
	total := 0
	for _, n := range job.Lengths {
		total += n
	}
	return slices.Max(job.Lengths) >= max(long, total/cores) && !slices.ContainsFunc(e.models, func(m Model) bool {
		classes, _ := m.Classes()
		return len(classes) != 1 || classes[0].Period != 1
	})
}

// joint returns how the pieces of a pass fit, if that many words of its state add up over time.
func joint(s semiring, sums int, add func(total, part []float64)) recur.Joint {
	return recur.Joint{Sums: sums, Add: add, Agree: func(ended, began, _ []float64) bool {
		return slices.EqualFunc(ended[sums:], began[sums:], func(a, b float64) bool { return agree(s, a, b) })
	}}
}

func joinTallies(total, part []float64) {
	recur.JoinTallies(total, part)
	total[doubtWord] = min(total[doubtWord], part[doubtWord])
}

// agree allows for rounding, but not where that could break a tie between paths.
func agree(s semiring, a, b float64) bool {
	if s == scaled {
		return math.Abs(a-b) <= 1e-12*a
	}
	return a == b || s == logarithmic && math.Abs(a-b) <= 1e-12
}
