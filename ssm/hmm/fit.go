package hmm

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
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
func Fit(ctx context.Context, device lanes.Runner, data datasets.Series, starts []Model, options FitOptions) (Estimate, error) {
	limits := recur.WithDefaults(options.Limits)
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
		floors = varianceFloors(moments(data, order))
	}
	b := e.batch(data, nil)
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
		if err := e.expect(ctx, b, order, active); err != nil {
			return Estimate{}, err
		}
		for _, a := range active {
			if a.sums.failure != nil && a.Trace == nil {
				return Estimate{}, a.sums.failure
			}
		}
		parallel.Spans(len(active), 8*starts[0].summed(), func(from, to int) {
			for _, a := range active[from:to] {
				a.advance(limits, floors)
			}
		})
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
	if a.Stop = recur.Judge(limits, a.Trace, a.Steps); a.Stop == ssm.Fell {
		return
	}
	if a.Model, a.LogLikelihood = a.next, a.sums.logLikelihood; a.Stop == "" {
		a.next, a.Warnings, a.collapsed = a.sums.maximise(floors)
	}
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

// varianceFloors returns a millionth of the variance of each dimension of the data.
func varianceFloors(means, variances []float64) (floors []float64) {
	for d, v := range variances {
		floors = append(floors, 1e-6*cmp.Or(v, 1e-6*means[d]*means[d], 1))
	}
	return floors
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
