package mcmc

// Scouts without gradients climb by a pattern search (Hooke and Jeeves, 1961). A sweep searches along each
// axis, and then along the whole sweep's move, which follows ridges. A search evaluates x - v and x + v,
// and then the top of the parabola through those and x. Strides grow and shrink by factors, so they cross
// orders of magnitude that would take a random walk the whole of warm-up.

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// evaluationsOfASearch is the cost of a search along one line.
const evaluationsOfASearch = 3

// sweeper is a scout's pattern search.
type sweeper struct {
	*scout
	strides []float64 // by axis
	before  site      // the sweep
	growing bool      // some stride of this sweep was too short to show the curvature
}

// patternSearch gives each scout some evaluations. One is settled when a sweep gains under enough.
func (r *run) patternSearch(ctx context.Context, scouts []*scout, evaluations int, enough float64) error {
	const firstStride = 0.05 // of a coordinate's size, which keeps a scout in its own basin
	var climbing []*sweeper
	for _, s := range scouts {
		w := &sweeper{scout: s, before: s.site}
		for _, x := range s.point {
			w.strides = append(w.strides, firstStride*(1+math.Abs(x)))
		}
		climbing = append(climbing, w)
	}
	for turn := 0; turn < evaluations/evaluationsOfASearch && len(climbing) > 0; turn++ {
		axis := turn % (r.dim + 1)
		if err := r.searchLines(ctx, climbing, axis); err != nil {
			return err
		}
		if axis < r.dim {
			continue
		}
		for _, w := range climbing {
			w.settled = !w.growing && w.density-w.before.density < enough
			w.before, w.growing = w.site, false
		}
		climbing = slices.DeleteFunc(climbing, func(w *sweeper) bool { return w.settled })
	}
	return nil
}

// moved returns the point some strides along an axis. The axis after the last is the sweep's move.
func (w *sweeper) moved(axis int, strides float64) []float64 {
	if axis == len(w.point) {
		return along(w.point, w.before.point, -strides)
	}
	point := slices.Clone(w.point)
	point[axis] += strides * w.strides[axis]
	return point
}

func (r *run) searchLines(ctx context.Context, climbing []*sweeper, axis int) error {
	offsets := []float64{-1, 1}
	if r.Likelihood != nil {
		offsets = append(offsets, 0) // A fresh estimate keeps a scout from sticking on a lucky one.
	}
	var points [][]float64
	for _, w := range climbing {
		for _, offset := range offsets {
			points = append(points, w.moved(axis, offset))
		}
	}
	sides, err := r.assess(ctx, points)
	if err != nil {
		return err
	}
	points, factors := nil, make([]float64, len(climbing))
	for i, w := range climbing {
		own := sides[i*len(offsets):][:len(offsets)]
		if len(own) > 2 && own[2].possible() {
			w.site = own[2]
		}
		var top float64
		top, factors[i] = parabola(own[0].density, w.density, own[1].density)
		points = append(points, w.moved(axis, top))
	}
	tops, err := r.assess(ctx, points)
	if err != nil {
		return err
	}
	for i, w := range climbing {
		best := slices.MaxFunc([]site{w.site, tops[i], sides[i*len(offsets)], sides[i*len(offsets)+1]}, byDensity)
		if axis < r.dim {
			w.strides[axis] = max(w.strides[axis]*factors[i], floats.Distance(best.point, w.point, 1)/2)
			w.growing = w.growing || factors[i] == mostGrowth
		}
		w.site = best
	}
	return nil
}

const mostGrowth = 8 // of a stride in one search

// parabola takes the log-densities at -1, 0 and 1. It returns where to look next, and the factor
// that would make the stride two standard deviations.
func parabola(left, middle, right float64) (top, factor float64) {
	const farthest = 1000 // strides, beyond which rounding may have made the curvature
	switch curvature := 2*middle - left - right; {
	case !finite(curvature): // A side is outside the support.
		if right > left {
			return -0.5, 0.5
		}
		return 0.5, 0.5
	case curvature <= 0:
		return math.Copysign(mostGrowth, right-left), mostGrowth
	default:
		top = (right - left) / (2 * curvature)
		return min(max(top, -farthest), farthest), min(max(2/math.Sqrt(curvature), 1.0/mostGrowth), mostGrowth)
	}
}
