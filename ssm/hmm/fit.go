package hmm

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Estimate is a fitted model.
type Estimate struct {
	Model Model
	ssm.Report
	// Restarts holds the log-likelihood that each start reached.
	Restarts []float64
}

// attempt is the fit from one start.
type attempt struct {
	Estimate
	next      Model
	collapsed bool
	behind    bool
	sums      *statistics
}

// Fit runs Baum-Welch on all the series together, from each start as one batch, and
// returns the best result. [Starts] makes starts from the data. A probability that starts
// at exactly zero stays there.
func Fit(ctx context.Context, device lanes.Runner, data datasets.Series, limits ssm.Limits, starts ...Model) (Estimate, error) {
	limits = limits.WithDefaults()
	e, err := New(device, starts...)
	if err != nil {
		return Estimate{}, err
	}
	if _, err := recur.Match(data, 1, starts[0].Dim()); err != nil {
		return Estimate{}, err
	}
	steps, order, floors := recur.Observed(data), recur.Canonical(data), []float64(nil)
	if steps == 0 {
		return Estimate{}, errors.New("there is nothing to fit: every value is missing")
	}
	if _, ok := starts[0].Emission.(Gaussian); ok {
		floors = varianceFloors(data, order)
	}
	var all []*attempt
	for _, m := range starts {
		all = append(all, &attempt{next: m, Estimate: Estimate{Report: ssm.Report{Steps: steps, Parameters: m.freeParameters()}}})
	}
	for active := slices.Clone(all); len(active) > 0; {
		var models []Model
		for _, a := range active {
			models, a.sums = append(models, a.next), newStatistics(a.next)
		}
		e.programs.Use(models)
		if err := e.expect(ctx, data, order, active); err != nil {
			return Estimate{}, err
		}
		for _, a := range active {
			if a.sums.failure != nil && a.Trace == nil {
				return Estimate{}, a.sums.failure
			}
			a.advance(limits, floors)
		}
		leader := slices.MaxFunc(all, (*attempt).compare)
		limits.Progress(len(active[0].Trace)-1, leader.LogLikelihood)
		active = slices.DeleteFunc(active, func(a *attempt) bool { return a.Stop != "" || a.givesUp(leader, limits) })
	}
	winner := slices.MaxFunc(all, (*attempt).compare).Estimate
	for _, a := range all {
		winner.Restarts = append(winner.Restarts, a.LogLikelihood)
	}
	return winner, nil
}

// compare prefers the likelier fit, but a variance that collapsed can reach any likelihood.
func (a *attempt) compare(other *attempt) int {
	rank := func(a *attempt) int {
		if a.behind {
			return 0
		} else if a.collapsed {
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(other)), cmp.Compare(a.LogLikelihood, other.LogLikelihood))
}

// givesUp drops a start that, at its present pace, would never reach one that has finished.
func (a *attempt) givesUp(leader *attempt, limits ssm.Limits) bool {
	n := len(a.Trace)
	a.behind = leader.Stop != "" && !leader.collapsed && n > 20 && a.LogLikelihood+(a.Trace[n-1]-a.Trace[n-2])*float64(limits.Iterations-n) < leader.LogLikelihood
	return a.behind
}

// advance accepts the model that was just scored, unless it is worse, and makes the next.
func (a *attempt) advance(limits ssm.Limits, floors []float64) {
	a.Trace = append(a.Trace, a.sums.logLikelihood)
	if a.Stop = limits.Judge(a.Trace, a.Steps); a.Stop == ssm.Fell {
		return
	}
	if a.Model, a.LogLikelihood = a.next, a.sums.logLikelihood; a.Stop == "" {
		a.next, a.Warnings, a.collapsed = a.sums.maximise(floors)
	}
}

// mostBeliefs bounds the words of posteriors that are held at once, but for one series'.
const mostBeliefs = 1 << 22

// expect gathers each attempt's statistics, a chunk of lanes at a time.
func (e *Engine) expect(ctx context.Context, data datasets.Series, order []int, active []*attempt) error {
	k, words := e.states(), 0
	var series, models []int
	for i := range len(order) * len(active) {
		series, models = append(series, order[i/len(active)]), append(models, i%len(active))
		words += k * (k + data.Len(order[i/len(active)]))
		if i+1 == len(order)*len(active) || words > mostBeliefs && (len(series)%8 == 0 || words > 64*mostBeliefs) {
			if err := e.expectChunk(ctx, e.batch(data, series, models), active); err != nil {
				return err
			}
			series, models, words = nil, nil, 0
		}
	}
	return nil
}

func (e *Engine) expectChunk(ctx context.Context, b batch, active []*attempt) error {
	k := e.states()
	beliefs, err := b.output(beliefSlot, k)
	if err != nil {
		return err
	}
	scores, states, err := e.run(ctx, b, scaled, foresee, count)
	if err != nil {
		return err
	}
	if s := e.model(0).Emission.shape(k); s.mixed {
		if beliefs, err = e.shareOut(ctx, b, beliefs, s.size); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for model, a := range active {
		group.Go(func() error {
			for lane, series := range b.series {
				if b.Models[lane] == model {
					a.sums.addSeries(series, scores.LogLikelihoods[lane], scores.Failures[lane])
					a.sums.add(b.data.At(series), beliefs.At(lane), states[lane*len(states)/len(b.series):][:k*k])
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// shareOut turns the probabilities of states into those of their components.
func (e *Engine) shareOut(ctx context.Context, b batch, beliefs datasets.Series, n int) (datasets.Series, error) {
	shares, err := b.output(componentSlot, n)
	if err != nil {
		return shares, err
	}
	b.Passes = []lanes.Pass{{Program: e.programs.Get(variant{recursion: components, space: logarithmic, gaps: b.gaps})}}
	err = lanes.Run(ctx, e.device, b.Job)
	for i := range shares.Values {
		shares.Values[i] *= beliefs.Values[i/(n/beliefs.Dim)]
	}
	return shares, err
}

// varianceFloors returns a millionth of the variance of each dimension of the data.
func varianceFloors(data datasets.Series, order []int) []float64 {
	means, variances := moments(data, order)
	for d, v := range variances {
		variances[d] = 1e-6 * cmp.Or(v, 1e-6*means[d]*means[d], 1)
	}
	return variances
}

// moments returns the mean and variance of each dimension, over the values that are there.
func moments(data datasets.Series, order []int) (means, variances []float64) {
	means, variances = make([]float64, data.Dim), make([]float64, data.Dim)
	counts := make([]float64, data.Dim)
	for _, series := range order {
		for row := range slices.Chunk(data.At(series), data.Dim) {
			for d, v := range row {
				if v-v == 0 {
					counts[d]++
					before := v - means[d]
					means[d] += before / counts[d]
					variances[d] += before * (v - means[d])
				}
			}
		}
	}
	for d, n := range counts {
		variances[d] /= max(n, 1)
	}
	return means, variances
}
