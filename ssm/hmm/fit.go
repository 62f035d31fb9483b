package hmm

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// FitOptions adjusts [Fit].
type FitOptions struct{ ssm.Limits }

// Estimate is a fitted model.
type Estimate struct {
	Model Model
	ssm.Report
	// Restarts holds the log-likelihood that each start reached.
	Restarts []float64
}

// MarshalJSON writes null for a number that is not finite.
func (e Estimate) MarshalJSON() ([]byte, error) { return nulljson.Struct(e) }

// agreement is the difference in log-likelihood within which two starts have reached one maximum.
const agreement = 1e-3

// Fit runs Baum-Welch (EM) on all the series together, from each start as one batch, and
// returns the best result. [Starts] makes starts from the data. A probability that starts
// at exactly zero stays there. If starts without such zeros or names of states disagree, it also
// tries merging two of the best one's states and splitting another, and counts the moves that gain as starts.
func Fit(ctx context.Context, device lanes.Runner, data datasets.Series, starts []Model, options FitOptions) (Estimate, error) {
	limits := recur.WithDefaults(options.Limits)
	e, err := New(device, starts...)
	if err != nil {
		return Estimate{}, err
	}
	if _, err := recur.Match(data, 1, starts[0].Dim()); err != nil {
		return Estimate{}, err
	}
	steps, order := recur.Observed(data), recur.Canonical(data)
	if steps == 0 {
		return Estimate{}, errors.New("there is nothing to fit: every value is missing")
	}
	if err := starts[0].Emission.shape(e.states()).checkFitMemory(e.states(), len(starts), data.Count()); err != nil {
		return Estimate{}, err
	}
	f := &fitter{engine: e, batch: e.batch(data, nil), order: order, steps: steps, limits: limits}
	if _, ok := starts[0].Emission.(Gaussian); ok {
		f.columns = columnsOf(data, order)
	}
	all, err := f.climb(ctx, starts, nil)
	if err == nil && !slices.ContainsFunc(starts, func(m Model) bool { return !m.exchangeable() }) {
		all, err = f.rearrange(ctx, all)
	}
	if err != nil {
		return Estimate{}, err
	}
	return choose(all, limits), nil
}

// fitter is one call of [Fit].
type fitter struct {
	engine  *Engine
	batch   batch
	order   []int    // of the series, in which their counts are added
	steps   int      // that are observed
	columns []column // for the floors of Gaussians
	limits  ssm.Limits
}

// climb runs EM from the starts side by side. If they are moves from an earlier fit, those that do not soon overtake it are dropped.
func (f *fitter) climb(ctx context.Context, starts []Model, earlier *attempt) ([]*attempt, error) {
	var all []*attempt
	for _, m := range starts {
		all = append(all, newAttempt(m, f.steps))
	}
	for active := slices.Clone(all); len(active) > 0; {
		if err := f.iterate(ctx, active); err != nil {
			return nil, err
		}
		leader := slices.MaxFunc(all, (*attempt).compare)
		if earlier == nil {
			f.limits.Progress(len(active[0].Trace)-1, leader.LogLikelihood)
		}
		active = slices.DeleteFunc(active, func(a *attempt) bool {
			return a.Stop != "" || a.givesUp(leader, f.limits) || earlier != nil && len(a.Trace) > trialIterations && !a.overtakes(earlier)
		})
	}
	return all, nil
}

// iterate scores each attempt's next model, and advances it.
func (f *fitter) iterate(ctx context.Context, active []*attempt) error {
	var models []Model
	for _, a := range active {
		models, a.sums = append(models, a.next), newStatistics(a.next)
	}
	f.engine.programs.Use(models)
	if err := f.engine.expect(ctx, f.batch, f.order, active); err != nil {
		return err
	}
	for _, a := range active {
		if a.sums.failure != nil && a.Trace == nil {
			return a.sums.failure
		}
	}
	parallel.Spans(len(active), 8*models[0].summed(), func(from, to int) {
		for _, a := range active[from:to] {
			a.advance(f.limits, f.columns)
		}
	})
	return nil
}

// choose returns the first start that is as good as the best, so that rounding does not decide how the states are numbered.
func choose(all []*attempt, limits ssm.Limits) Estimate {
	best := slices.MaxFunc(all, (*attempt).compare)
	tie := min(10*limits.Tolerance*float64(best.Steps), agreement)
	winner := all[slices.IndexFunc(all, func(a *attempt) bool { return a == best || a.Stop == ssm.Converged && a.agrees(best, tie) })].Estimate
	winner.Starts = len(all)
	for _, a := range all {
		winner.Restarts = append(winner.Restarts, a.LogLikelihood)
		if a.agrees(best, agreement) {
			winner.Agreed++
		}
	}
	return winner
}

// compare prefers the likelier fit, but first the one that has collapsed least, since a collapse can reach any likelihood.
func (a *attempt) compare(other *attempt) int {
	switch {
	case a.behind && !other.behind:
		return -1
	case other.behind && !a.behind:
		return 1
	}
	return cmp.Or(cmp.Compare(other.collapsed, a.collapsed), cmp.Compare(a.LogLikelihood, other.LogLikelihood))
}

// chunkWords is about the most that the lanes of a chunk may leave to be added up.
const chunkWords = 1 << 23

// expect gathers each attempt's statistics, a chunk of lanes at a time.
func (e *Engine) expect(ctx context.Context, whole batch, order []int, active []*attempt) error {
	perStep := 0
	if _, ok := e.model(0).Emission.(Categorical); ok {
		perStep = e.states()
	}
	var series, models []int
	for i, words, perLane := 0, 0, e.model(0).summed(); i < len(order)*len(active); i++ {
		series, models = append(series, order[i/len(active)]), append(models, i%len(active))
		words += perLane + perStep*whole.Lengths[order[i/len(active)]]
		if i+1 == len(order)*len(active) || words > chunkWords && (len(series)%8 == 0 || words > 32*chunkWords) {
			chunk := whole.only(series)
			chunk.Models = models
			if err := e.expectChunk(ctx, chunk, perStep, active); err != nil {
				return err
			}
			series, models, words = nil, nil, 0
		}
	}
	return nil
}

// expectChunk takes that many posteriors from each step.
func (e *Engine) expectChunk(ctx context.Context, b batch, perStep int, active []*attempt) (err error) {
	var posteriors datasets.Series
	if perStep > 0 {
		if posteriors, err = b.output(beliefSlot, perStep); err != nil {
			return err
		}
	}
	scores, states, err := e.run(ctx, b, scaled, foresee, count)
	if err != nil {
		return err
	}
	for lane, series := range b.series {
		active[b.Models[lane]].sums.add(series, scores.LogLikelihoods[lane], scores.Failures[lane], states[lane*(len(states)/len(b.series)):])
	}
	if perStep > 0 {
		var counts []*mat.Dense
		for _, a := range active {
			counts = append(counts, a.sums.emission)
		}
		countSymbols(b, posteriors, counts)
	}
	return nil
}
