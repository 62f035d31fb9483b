package hmm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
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

var errNoData = errors.New("there is nothing to fit: every value is missing")

// Fit runs Baum-Welch (EM) on all the series together, from each start as one batch, and
// returns the best result. [Starts] makes starts from the data. A probability that starts
// at exactly zero stays there. If starts without such zeros or names of states disagree, it also
// tries merging two of the best one's states and splitting another, and counts the moves that gain as starts.
func Fit(ctx context.Context, device lanes.Runner, data datasets.Series, starts []Model, options FitOptions) (Estimate, error) {
	e, err := New(device, starts...)
	if err != nil {
		return Estimate{}, err
	}
	b, err := e.newBatch(data, 1)
	if err != nil {
		return Estimate{}, err
	}
	f := &fitter{Engine: e, batch: b, order: recur.Canonical(data), steps: recur.Observed(data), limits: recur.WithDefaults(options.Limits)}
	if f.steps == 0 {
		return Estimate{}, errNoData
	}
	if err := starts[0].shape().checkFitMemory(e.states, len(starts), data.Count()); err != nil {
		return Estimate{}, err
	}
	switch starts[0].Emission.(type) {
	case Gaussian:
		f.columns = columnsOf(data, f.order)
	case Categorical:
		f.posteriors.Dim = e.states
	}
	defer recur.Keep(device, data)()
	all, err := f.climb(ctx, starts, nil)
	if err == nil && !slices.ContainsFunc(starts, Model.hasStructure) {
		all, err = f.splitAndMerge(ctx, all)
	}
	if err != nil {
		return Estimate{}, err
	}
	return f.choose(all), nil
}

// fitter is one call of [Fit].
type fitter struct {
	*Engine
	batch      batch
	order      []int // of the series, in which their statistics are added
	steps      int   // that are observed
	limits     ssm.Limits
	columns    []column        // of a Gaussian's data
	posteriors datasets.Series // of a categorical emission's steps
}

// climb runs EM from the starts side by side. If they are moves from an earlier fit, it drops those that do not soon overtake it.
func (f *fitter) climb(ctx context.Context, starts []Model, earlier *attempt) ([]*attempt, error) {
	f.models = slices.Clone(starts)
	var all []*attempt
	for _, m := range starts {
		report := ssm.Report{Steps: f.steps, Parameters: m.freeParameters()}
		all = append(all, &attempt{Estimate: Estimate{Report: report}, next: m, longestStep: stepFactor})
	}
	for active := lists.Range(len(all)); len(active) > 0; {
		f.programs.Refresh()
		sums, err := f.eStep(ctx, active)
		if err != nil {
			return nil, err
		}
		for _, i := range active {
			if sums[i].failure != nil && all[i].Trace == nil {
				return nil, sums[i].failure
			}
		}
		parallel.Spans(len(active), 8*starts[0].summedWords(), func(from, to int) {
			for _, i := range active[from:to] {
				all[i].advance(sums[i], f.limits)
				f.models[i] = all[i].next
			}
		})
		leader := slices.MaxFunc(all, (*attempt).compare)
		if earlier == nil {
			f.limits.Progress(len(all[active[0]].Trace)-1, leader.LogLikelihood)
		}
		active = slices.DeleteFunc(active, func(i int) bool {
			a := all[i]
			return a.Stop != "" || a.givesUp(leader, f.limits) || earlier != nil && len(a.Trace) > trialIterations && !a.overtakes(earlier)
		})
	}
	return all, nil
}

// agreement is the difference in log-likelihood within which two starts have reached one maximum.
const agreement = 1e-3

// choose returns the first start that is as good as the best, so that rounding does not decide how the states are numbered.
func (f *fitter) choose(all []*attempt) Estimate {
	best := slices.MaxFunc(all, (*attempt).compare)
	tie := min(10*f.limits.Tolerance*float64(f.steps), agreement)
	asGood := func(a *attempt) bool { return a == best || a.Stop == ssm.Converged && a.agrees(best, tie) }
	winner := all[slices.IndexFunc(all, asGood)].Estimate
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
	case a.gaveUp && !other.gaveUp:
		return -1
	case other.gaveUp && !a.gaveUp:
		return 1
	}
	return cmp.Or(cmp.Compare(other.collapsed, a.collapsed), cmp.Compare(a.LogLikelihood, other.LogLikelihood))
}

// freeParameters counts no probability that is fixed at zero.
func (m Model) freeParameters() (n int) {
	m.mapMatrices(func(d domain, values *mat.Dense) *mat.Dense {
		switch rows, cols := values.Dims(); d {
		case distributions:
			n += floats.Count(func(p float64) bool { return p > 0 }, recur.Flat(values)) - rows
		case covariances:
			n += rows * (rows + 1) / 2
		default:
			n += rows * cols
		}
		return values
	})
	return n
}

// checkFitMemory refuses a fit from that many starts that cannot fit in memory.
func (s shape) checkFitMemory(states, starts, series int) error {
	// These are measured peaks, garbage included. A start has its iterates, counts and tables, and a lane has its own counts.
	const copiesForStart, copiesForLane = 40, 5
	each := 2 * s.dim // words of a Gaussian
	if s.kind == categoricalKind {
		each = states
	} else if s.correlated {
		each = s.dim * (s.dim + 3) / 2
	}
	words := float64(states*states) + float64(s.size)*float64(each)
	lanes := min(float64(starts*series), max(8, chunkWords/words))
	what := fmt.Sprintf("fitting %d×%.0f parameters (a model for each start)", starts, words)
	return memory.Check(what, int64(min(8*words*(copiesForStart*float64(starts)+copiesForLane*lanes), 0x1p62)))
}
