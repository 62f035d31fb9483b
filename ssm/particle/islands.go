package particle

import (
	"context"
	"math"

	"github.com/mote/mote/internal/philox"
)

// A smoother's paths cross between families, so the genealogy does not give its error. Instead K islands, which are
// independent smoothers of N/K particles, run beside it. A variance falls as 1/N, so
//
//	Var(mean) ≈ Σₖ (meanₖ - mean)² / K²
//
// The islands' bias counts too, which errs on the safe side.

// islands is K. More would give a steadier estimate, but each would collapse sooner.
const islands = 16

// compareWithIslands finds the errors of a smoother's means.
func (r *run) compareWithIslands(ctx context.Context, b Batch, progress func(done, total int)) error {
	const student = 2.120 / 1.960 // so that a normal interval covers 95%, with K degrees of freedom
	if r.island == nil {
		o := r.options
		o.Particles, o.Unchecked = max(o.Particles/islands, 1), true
		o.Seed = philox.Stream{Seed: o.Seed, Purpose: philox.Filters, Step: math.MaxUint32}.Rand().Uint64()
		r.island = r.with(o)
	}
	scale := student * student * float64(r.island.options.Particles) / float64(r.options.Particles)
	// The filters go a few at a time, since their islands' results are K times their own.
	const mostWords = 1 << 20
	p, all := &r.result, b.Filters
	for from, to := 0, 0; from < len(all); from = to {
		some := b
		some.Filters, some.First = nil, (b.First+uint64(from))*islands
		for to < len(all) && (to == from || (p.Means.Offsets[to+1]-p.Means.Offsets[from])*p.Means.Dim*islands < mostWords) {
			for range islands {
				some.Filters = append(some.Filters, all[to])
			}
			to++
		}
		others, err := r.island.Smooth(ctx, some, Wanted{})
		if err != nil {
			return err
		}
		for i := from; i < to; i++ {
			p.meanErrorsFrom(i, others, (i-from)*islands, scale)
		}
		if progress != nil {
			progress(p.Means.Offsets[to], p.Means.Steps())
		}
	}
	return nil
}

// meanErrorsFrom takes a filter's errors from its islands, which start at a place among the others.
// An island that failed counts as one draw from the posterior.
func (p *Posterior) meanErrorsFrom(filter int, others Posterior, place int, scale float64) {
	for j, mean := range p.Means.At(filter) {
		squares := 0.0
		for k := place; k < place+islands; k++ {
			if others.Failures[k] != nil {
				squares += p.Variances.At(filter)[j]
			} else {
				gap := others.Means.At(k)[j] - mean
				squares += gap * gap
			}
		}
		p.MeanErrors.At(filter)[j] = math.Sqrt(scale * squares / islands)
	}
}

// half returns what reports the first or second half of some work, as part is 0 or 1.
func half(progress func(done, total int), part int) func(done, total int) {
	if progress == nil {
		return nil
	}
	return func(done, total int) { progress((part*total+done)/2, total) }
}
