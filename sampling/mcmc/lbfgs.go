package mcmc

// Scouts with gradients climb by L-BFGS (Nocedal and Wright, 2006, algorithms 7.4 and 7.5). A step is t·H·g,
// where g is the gradient, and H is the inverse curvature that the last few steps s and falls in the gradient y imply.
// The fraction t is cut back from 1 until the density rises by Armijo's rule.

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ascent is a scout's L-BFGS.
type ascent struct {
	*scout
	steps, falls [][]float64 // s and y, the oldest first
	direction    []float64
	fraction     float64
	calm         int // trials in a row that expected and gained too little
}

// lbfgs gives each scout some evaluations, in a batch for all. One is settled when its steps keep gaining under enough.
func (r *run) lbfgs(ctx context.Context, scouts []*scout, evaluations int, enough float64) error {
	var climbing []*ascent
	for _, s := range scouts {
		a := &ascent{scout: s}
		// The first step aims to gain only a little, so that the scout stays in its own basin.
		gain := 1 + 1e-3*math.Abs(s.density)
		a.followGradient(min(gain/floats.Norm(s.gradient, 2), 1+floats.Norm(s.point, 2)))
		climbing = append(climbing, a)
	}
	for range evaluations {
		// A scout that has cut its step back this far is against a wall, or at the limit of rounding.
		const leastFraction = 1e-12
		climbing = slices.DeleteFunc(climbing, func(a *ascent) bool { return a.settled || a.fraction < leastFraction })
		points := make([][]float64, len(climbing))
		for i, a := range climbing {
			points[i] = floats.AddScaledTo(make([]float64, r.dim), a.point, a.fraction, a.direction)
		}
		trials, err := r.assess(ctx, points)
		if err != nil || len(trials) == 0 {
			return err
		}
		for i, a := range climbing {
			a.judge(trials[i], enough)
		}
	}
	return nil
}

// followGradient forgets the curvature, and aims a step of some length straight uphill.
func (a *ascent) followGradient(length float64) {
	norm := floats.Norm(a.gradient, 2)
	a.steps, a.falls, a.fraction, a.settled = nil, nil, 1, a.settled || norm == 0
	a.direction = floats.ScaleTo(make([]float64, len(a.point)), length/norm, a.gradient)
}

// judge takes a trial step or cuts it back, and aims the next.
func (a *ascent) judge(trial site, enough float64) {
	const armijo, remembered, growth = 1e-4, 6, 4
	expected, gain := a.fraction*floats.Dot(a.gradient, a.direction), trial.density-a.density
	if a.calm++; !(expected < enough && math.Abs(gain) < enough) {
		a.calm = 0
	}
	// On a narrow ridge the first steps are small, until the curvature along it is known.
	a.settled = a.calm == remembered
	if !(gain >= armijo*expected) {
		top := expected / (2 * (expected - gain)) // of the parabola through both ends
		if !finite(top) {
			top = 0
		}
		a.fraction *= min(max(top, 0.1), 0.5)
		return
	}
	step := floats.SubTo(make([]float64, len(a.point)), trial.point, a.point)
	fall := floats.SubTo(make([]float64, len(a.point)), a.gradient, trial.gradient)
	a.site = trial
	if floats.Dot(step, fall) <= 0 { // The density is convex here.
		a.followGradient(growth * floats.Norm(step, 2))
		return
	}
	if len(a.steps) == remembered {
		a.steps, a.falls = a.steps[1:], a.falls[1:]
	}
	a.steps, a.falls = append(a.steps, step), append(a.falls, fall)
	a.aim()
}

// aim sets the direction to H·g, by the two-loop recursion.
func (a *ascent) aim() {
	last := len(a.steps) - 1
	alphas, curvatures := make([]float64, last+1), make([]float64, last+1)
	copy(a.direction, a.gradient)
	for i, step := range slices.Backward(a.steps) {
		curvatures[i] = floats.Dot(step, a.falls[i])
		alphas[i] = floats.Dot(step, a.direction) / curvatures[i]
		floats.AddScaled(a.direction, -alphas[i], a.falls[i])
	}
	floats.Scale(curvatures[last]/floats.Dot(a.falls[last], a.falls[last]), a.direction)
	for i, step := range a.steps {
		floats.AddScaled(a.direction, alphas[i]-floats.Dot(a.falls[i], a.direction)/curvatures[i], step)
	}
	a.fraction = 1
}
