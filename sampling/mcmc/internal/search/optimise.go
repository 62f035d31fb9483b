package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
)

// lbfgsMemory is the steps that the inverse Hessian is made from.
const lbfgsMemory = 6

// lbfgs climbs from p by L-BFGS (Nocedal and Wright, 2006, algorithms 7.4 and 7.5). A step is α·H·g, where g is the
// gradient, and H is the inverse Hessian that the last few steps s and falls in the gradient y imply. α is cut back
// from 1 until the density rises by Armijo's rule. It has converged when its steps keep gaining under the tolerance.
func lbfgs(evaluate evaluator, p Point, evaluations int, tolerance float64) (top Point, converged bool) {
	const (
		armijo     = 1e-4  // Nocedal and Wright's c₁
		growth     = 4     // of the step, where the density is convex
		leastAlpha = 1e-12 // A step that is cut back this far is against a wall, or at the limit of rounding.
	)
	uphill := func(length float64) []float64 {
		return floats.ScaleTo(make([]float64, len(p.X)), length/floats.Norm(p.Gradient, 2), p.Gradient)
	}
	// The first step aims to gain only a little, so that it stays in its own basin.
	firstGain := 1 + 1e-3*math.Abs(p.LogDensity)
	direction := uphill(min(firstGain/floats.Norm(p.Gradient, 2), 1+floats.Norm(p.X, 2)))
	var s, y [][]float64
	var moved, fall []float64 // Those that the memory forgets are used again.
	alpha, calm := 1.0, 0
	for ; evaluations > 0 && alpha >= leastAlpha && p.Possible(); evaluations-- {
		// On a narrow ridge the first steps are small, so convergence takes as many calm ones as fill the memory.
		if calm == lbfgsMemory || floats.Norm(p.Gradient, 1) == 0 {
			return p, true
		}
		trial := evaluate(step(p.X, alpha, direction))[0]
		expected, gain := alpha*floats.Dot(p.Gradient, direction), trial.LogDensity-p.LogDensity
		calm++
		if !(expected < tolerance && math.Abs(gain) < tolerance) {
			calm = 0
		}
		if !(gain >= armijo*expected) {
			alpha *= backtrack(expected, gain)
			continue
		}
		moved, fall = append(moved[:0], trial.X...), append(fall[:0], p.Gradient...)
		floats.Sub(moved, p.X)
		floats.Sub(fall, trial.Gradient)
		p, alpha = trial, 1
		if floats.Dot(moved, fall) <= 0 {
			s, y = nil, nil
			direction = uphill(growth * floats.Norm(moved, 2))
			continue
		}
		s, y, moved, fall = append(s, moved), append(y, fall), nil, nil
		if len(s) > lbfgsMemory {
			s, y, moved, fall = s[1:], y[1:], s[0], y[0]
		}
		twoLoop(direction, s, y, p.Gradient)
	}
	return p, calm == lbfgsMemory
}

// onSlope reports whether the density still rises along some axis as its gradient says. In a funnel's
// neck the scales differ so much that a climb's steps all become calm, though it is at no top.
func onSlope(evaluate evaluator, p Point) bool {
	const mostCoordinates = 256 // Each takes a point.
	var xs [][]float64
	for j, slope := range p.Gradient {
		if math.Abs(slope) > 1 && len(p.X) <= mostCoordinates {
			xs = append(xs, slices.Clone(p.X))
			xs[len(xs)-1][j] += 1 / slope // which would gain 1 on a plane, and loses much at a top
		}
	}
	gains := func(q Point) bool { return math.Abs(q.LogDensity-p.LogDensity-1) < 0.75 }
	return xs != nil && slices.ContainsFunc(evaluate(xs...), gains)
}

// backtrack returns the factor of a failed step that reaches the top of the parabola through its ends, within limits.
func backtrack(expected, gain float64) float64 {
	if top := expected / (2 * (expected - gain)); top > 0.1 {
		return min(top, 0.5)
	}
	return 0.1
}

// twoLoop sets q to H·g.
func twoLoop(q []float64, s, y [][]float64, g []float64) {
	copy(q, g)
	last := len(s) - 1
	var alphas, curvatures [lbfgsMemory]float64
	for i := last; i >= 0; i-- {
		curvatures[i] = floats.Dot(s[i], y[i])
		alphas[i] = floats.Dot(s[i], q) / curvatures[i]
		floats.AddScaled(q, -alphas[i], y[i])
	}
	floats.Scale(curvatures[last]/floats.Dot(y[last], y[last]), q)
	for i := range s {
		floats.AddScaled(q, alphas[i]-floats.Dot(y[i], q)/curvatures[i], s[i])
	}
}

const (
	lineSearchCost = 3 // evaluations
	maxGrowth      = 8 // of a stride in one line search
)

// patternSearch climbs from p with no gradient (Hooke and Jeeves, 1961). A sweep searches along each axis, and then along
// the whole sweep's move, which follows ridges. Strides grow and shrink by factors, so they cross orders of magnitude
// that would take a random walk the whole of warm-up. It has converged when a sweep gains under the tolerance.
func (s *Search) patternSearch(evaluate evaluator, p Point, evaluations int, tolerance float64) (top Point, converged bool) {
	const firstStride = 0.05 // of a coordinate's size, which keeps the search in its own basin
	strides := mapped(p.X, func(x float64) float64 { return firstStride * (1 + math.Abs(x)) })
	before, settled := p, true
	for turn := range evaluations / lineSearchCost {
		if axis := turn % (s.Dim + 1); axis < s.Dim {
			v := make([]float64, s.Dim)
			v[axis] = strides[axis]
			next, factor, suits := s.lineSearch(evaluate, p, v)
			strides[axis] = max(strides[axis]*factor, math.Abs(next.X[axis]-p.X[axis])/2)
			settled = settled && suits
			p = next
			continue
		}
		p, _, _ = s.lineSearch(evaluate, p, minus(p.X, before.X))
		if settled && p.LogDensity-before.LogDensity < tolerance {
			return p, true
		}
		before, settled = p, true
	}
	return p, false
}

// lineSearch returns the best of p, p ± v and the top of the parabola through those. The factor
// would make v two standard deviations long. v suits unless it is too short to show the curvature, or so long as to step over a peak.
func (s *Search) lineSearch(evaluate evaluator, p Point, v []float64) (best Point, factor float64, suits bool) {
	const farthest = 1000 // strides, beyond which rounding may have made the curvature
	xs := [][]float64{step(p.X, -1, v), step(p.X, 1, v)}
	if s.Noisy {
		xs = append(xs, p.X) // A fresh estimate keeps the search from sticking on a lucky one.
	}
	tried := evaluate(xs...)
	if s.Noisy && tried[2].Possible() {
		p = tried[2]
	}
	left, right := tried[0].LogDensity, tried[1].LogDensity
	top, curvature := 0.0, 2*p.LogDensity-left-right
	switch {
	case !numeric.Finite(curvature) && right > left: // A side is outside the support, so look halfway to it.
		top, factor = -0.5, 0.5
	case !numeric.Finite(curvature):
		top, factor = 0.5, 0.5
	case curvature <= 0:
		top, factor = math.Copysign(maxGrowth, right-left), maxGrowth
	default:
		top = min(max((right-left)/(2*curvature), -farthest), farthest)
		factor = min(max(2/math.Sqrt(curvature), 1.0/maxGrowth), maxGrowth)
	}
	suits = factor < maxGrowth && (factor > 0.8 || s.Noisy || !numeric.Finite(curvature))
	return slices.MaxFunc([]Point{p, evaluate(step(p.X, top, v))[0], tried[0], tried[1]}, byDensity), factor, suits
}

// Peak is the end of a climb.
type Peak struct {
	Point
	Converged bool
}

// Climb follows the gradient from each start as far as it can, and returns the ends, the highest first.
func (s *Search) Climb(starts []Point) ([]Peak, error) {
	const evaluations, tolerance = 5000, 1e-9
	peaks := make([]Peak, len(starts))
	s.lockstep(len(starts), func(i int, evaluate evaluator) {
		peaks[i].Point, peaks[i].Converged = lbfgs(evaluate, starts[i], evaluations, tolerance)
	})
	slices.SortStableFunc(peaks, func(a, b Peak) int { return byDensity(b.Point, a.Point) })
	return peaks, s.err
}

// Apart reports whether a valley lies between two points.
func (s *Search) Apart(a, b Point) bool { return s.valleyBetween(s.evaluate, a, b) }
