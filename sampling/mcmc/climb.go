package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// confirm adds the estimated likelihood to the density of each start, and runs the job of the search again
// for the chains where that is not finite. One that runs out of tries takes the start of another.
func (r *run) confirm(ctx context.Context, search lanes.Job) error {
	for waiting := places(r.Chains, 1, 0); len(waiting) > 0; {
		var points [][]float64
		for _, chain := range waiting {
			points = append(points, r.point(chain))
		}
		densities, err := r.assess(ctx, points)
		if err != nil {
			return err
		}
		for i, chain := range waiting {
			r.state(chain)[densityWord] = densities[i]
		}
		waiting = slices.DeleteFunc(waiting, func(chain int) bool {
			return r.state(chain)[densityWord] > impossible || r.state(chain)[clockWord] >= tries || len(r.Start) > 0
		})
		clear(search.Lengths)
		for _, chain := range waiting {
			search.Lengths[chain] = 1
		}
		if err := lanes.Run(ctx, r.device, search); err != nil {
			return err
		}
	}
	best := floats.MaxIdx(r.column(densityWord))
	for chain := range r.Chains {
		if r.state(chain)[densityWord] == impossible && len(r.Start) == 0 {
			copy(r.state(chain)[densityWord:], r.state(best)[densityWord:])
		}
	}
	return nil
}

// approach readies chains whose likelihood is estimated for warm-up, and the estimator for them.
func (r *run) approach(ctx context.Context) error {
	r.cost = math.MaxInt32 // beside an estimate, a dense metric is free
	if len(r.Start) == 0 && r.Warmup > 0 {
		if err := r.climb(ctx); err != nil {
			return err
		}
	}
	var rows []float64
	for chain := range r.Chains {
		rows = append(rows, r.point(chain)...)
	}
	return r.adapt(ctx, rows, len(r.windows()) == 1)
}

// climb takes each chain uphill by a compass search, whose strides become the first metric. They double
// and halve, so it crosses orders of magnitude that would take a random walk the whole of warm-up.
func (r *run) climb(ctx context.Context) error {
	const mostRounds, fall = 30, 2 // a stride of two standard deviations from a peak falls by this
	strides := slices.Repeat([]float64{1}, r.Chains*r.dim)
	for turn := range min(mostRounds*r.dim, r.Warmup) {
		j := turn % r.dim
		var points [][]float64
		for chain := range r.Chains {
			for _, side := range []float64{0, -1, 1} {
				points = append(points, slices.Clone(r.point(chain)))
				points[len(points)-1][j] += side * strides[chain*r.dim+j]
			}
		}
		densities, err := r.assess(ctx, points)
		if err != nil {
			return err
		}
		for chain := range r.Chains {
			three := densities[3*chain:][:3]
			if best := floats.MaxIdx(three); three[best] > impossible {
				r.point(chain)[j], r.state(chain)[densityWord] = points[3*chain+best][j], three[best]
			}
			if max(three[1], three[2]) > three[0]-fall {
				strides[chain*r.dim+j] *= 2
			} else {
				strides[chain*r.dim+j] /= 2
			}
		}
	}
	m := identity(r.dim)
	for i, stride := range strides {
		m.scales[i%r.dim] *= math.Pow(stride/2, 1/float64(r.Chains))
	}
	r.remeasure(m)
	return nil
}
