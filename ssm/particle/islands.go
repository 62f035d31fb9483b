package particle

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/lists"
)

// A smoother's paths cross between families, so the genealogy does not give its error. Instead K islands, which are
// independent smoothers of N/K particles, run beside it. A variance falls as 1/N, so
//
//	Var(mean) ≈ Σₖ (meanₖ - mean)² / K²
//
// The islands' bias counts too, which errs on the safe side.

// islands is K. More would give a steadier estimate, but each would collapse sooner.
const islands = 16

func (r *run) hasIslands() bool { return r.task == smoothing && !r.Unchecked }

// compareWithIslands finds the errors of some smoothers' means.
func (r *run) compareWithIslands(ctx context.Context, filters []int) error {
	const mostWords = 1 << 20 // of the islands' means, which are K times their smoothers'
	small := &run{Engine: r.Engine, Options: r.Options, task: smoothing, data: r.data, result: new(Posterior)}
	small.Particles = max(r.Particles/islands, 1)
	small.Unchecked = true
	for some := range slices.Chunk(filters, max(mostWords/(islands*r.longest(filters)*len(r.model.States)), 1)) {
		small.filters = nil
		for _, f := range lists.Pick(r.filters, some) {
			for k := range uint64(islands) {
				small.filters = append(small.filters, seededFilter{f.Filter, childSeed(f.seed, k)})
			}
		}
		if err := small.allocate(); err != nil {
			return err
		}
		if err := small.sweep(ctx, lists.Range(len(small.filters))); err != nil {
			return err
		}
		for place, i := range some {
			r.setMeanErrors(i, small, place*islands)
		}
		r.report(small.status.Steps() / islands)
	}
	return nil
}

// setMeanErrors takes a smoother's errors from its islands. One that failed counts as a draw from the posterior.
func (r *run) setMeanErrors(filter int, small *run, firstIsland int) {
	const student = 2.120 / 1.960 // so that a normal interval covers 95%, with K degrees of freedom
	share := float64(small.Particles) / float64(r.Particles)
	for j, mean := range r.result.Means.At(filter) {
		squares := 0.0
		for k := firstIsland; k < firstIsland+islands; k++ {
			if small.result.Failures[k] != nil {
				squares += r.result.Variances.At(filter)[j]
			} else {
				gap := small.result.Means.At(k)[j] - mean
				squares += gap * gap
			}
		}
		r.result.MeanErrors.At(filter)[j] = student * math.Sqrt(share*squares/islands)
	}
}
