package particle

import (
	"context"
)

// A sound model's filter may collapse only because it is too small for that series. So unless the
// number of particles was chosen, a filter that fails runs again with more, and fails only if they do not cure it.

// DefaultParticles is what a filter starts with, unless its options give a number.
const DefaultParticles = 10_000

// growth is the ratio of a new run's particles to the last one's. It halves the errors.
const growth = 4

// mayGrow reports whether a filter would run again if it failed. One that nothing
// cures takes 21 times the work of a sound one, or 85 times if that is only seconds.
func (r *run) mayGrow(filter int) bool {
	const usualMost, shortMost = growth * growth * DefaultParticles, growth * growth * growth * DefaultParticles
	const shortWords = 1 << 28   // of states, over all the steps
	const historyWords = 1 << 27 // a gigabyte, which is as much as to take unasked
	particles := growth * r.options.Particles
	words := particles * len(r.model.States) * r.scores.Len(filter)
	if !r.grows || r.smooths() && r.describes() && words > historyWords {
		return false
	}
	return particles <= usualMost || particles <= shortMost && words <= shortWords
}

// larger returns the engine that takes over the filters that fail in this one.
func (e *Engine) larger() *Engine {
	if e.next == nil {
		o := e.options
		o.Particles *= growth
		e.next = e.with(o)
		e.next.grows = true
	}
	return e.next
}

// only returns a batch of one of the filters, which keeps its random numbers.
func (b Batch) only(filter int) Batch {
	b.Filters, b.First = b.Filters[filter:][:1], b.First+uint64(filter)
	return b
}

// rerunFailed gives each filter that failed the results of a larger one.
func (r *run) rerunFailed(ctx context.Context, b Batch) error {
	w := r.Wanted
	w.Progress = nil
	for i, failure := range r.result.Failures {
		if failure == nil || !r.mayGrow(i) {
			continue
		}
		again, err := r.larger().posterior(ctx, b.only(i), w, r.tasks...)
		if err != nil {
			return err
		}
		r.result.replace(i, again, w.Paths)
	}
	return nil
}

// rerunFailed gives each filter that failed the runs of a larger one.
func (r *Repeated) rerunFailed(ctx context.Context, runs *run, b Batch) error {
	for i, failure := range r.Failures {
		if failure == nil || !runs.mayGrow(i) {
			continue
		}
		one, times := b.only(i), len(r.Runs[i])
		one.First *= uint64(times) // so that no two filters' runs share random numbers
		again, err := runs.larger().Repeat(ctx, one, times, nil)
		if err != nil {
			return err
		}
		r.replace(i, again.Scores)
		r.Runs[i], r.Spreads[i] = again.Runs[0], again.Spreads[0]
	}
	return nil
}

// replace gives a filter the scores of a batch of one.
func (s *Scores) replace(filter int, by Scores) {
	s.LogLikelihoods[filter], s.LogLikelihoodErrors[filter] = by.LogLikelihoods[0], by.LogLikelihoodErrors[0]
	s.Failures[filter], s.Invalid[filter], s.Particles[filter] = by.Failures[0], by.Invalid[0], by.Particles[0]
	copy(s.Effective.At(filter), by.Effective.Values)
}

// replace gives a filter, which has that many paths, the posterior of a batch of one.
func (p *Posterior) replace(filter int, by Posterior, paths int) {
	p.Scores.replace(filter, by.Scores)
	from := by.byFilter()
	for j, s := range p.byFilter() {
		if s.Dim > 0 {
			copy(s.At(filter), from[j].Values)
		}
	}
	for path := range paths {
		copy(p.Paths.At(filter*paths+path), by.Paths.At(path))
	}
}
