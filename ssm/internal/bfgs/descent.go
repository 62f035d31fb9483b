package bfgs

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
)

// A descent is BFGS with a backtracking line search and Powell's damping (Nocedal and Wright 2006,
// algorithms 3.1 and 6.1, and procedure 18.2). With the gradient g and the inverse Hessian H,
//
//	s = -t·H·g,  y = g(x + s) - g(x),  H ← (I - s·yᵀ/sᵀy)·H·(I - y·sᵀ/sᵀy) + s·sᵀ/sᵀy.
//
// It has converged when a Newton step would gain less than the tolerance, both by ½·gᵀ·H·g and by
// the curvature along each coordinate, and when no coordinate curves downwards.

const (
	armijo  = 1e-4 // the share of the predicted fall that a step must achieve; the textbook's
	damping = 0.2  // the least share of its curvature that an update leaves along a step; the textbook's

	// probeLength is that of a probe, in standard errors. One that was probeSlack times too long is taken again,
	// up to mostProbes times at one point.
	probeLength            = 0.003
	probeSlack, mostProbes = 30, 12
	firstProbe             = 1e-3

	// Negligible is the predicted gain that still counts as converged where rounding stops the line
	// search. The point is then about a hundredth of a standard error from the minimum.
	Negligible = 1e-4
	// rescaling is the change in a coordinate's curvature after which H has nothing to tell.
	rescaling = 1e4
)

// phase is what a descent's next points are for.
type phase int

const (
	starting  phase = iota // X itself
	probing                // one along each coordinate from X
	searching              // along -H·g
	escaping               // along a coordinate that curves downwards
)

const vectors = 9 // of a descent

type descent struct {
	*Run
	logarithmic []bool

	gradient, curvature []float64
	probes              []float64 // their lengths
	scales, firstScales []float64 // inverse curvatures, now and when H was reset
	direction, trial    []float64
	y, hy               []float64
	inverse             []float64 // H

	phase          phase
	step, slope    float64 // t, and the cost's derivative by it
	gain, lastGain float64 // predicted at X, and at the point before
	fresh          bool    // H has had no update
	spoilt         bool    // H must be reset after the next probes
	age            int     // iterations since the curvature was probed
	probed         int     // times at X
}

func newDescent(r *Run, logarithmic []bool, work []float64) descent {
	d, dim := descent{Run: r, logarithmic: logarithmic, gain: math.Inf(1)}, len(logarithmic)
	clear(work)
	for i, v := range [vectors]*[]float64{
		&d.gradient, &d.curvature, &d.probes, &d.scales, &d.firstScales, &d.direction, &d.trial, &d.y, &d.hy,
	} {
		*v = work[i*dim:][:dim]
	}
	d.inverse = work[vectors*dim:]
	floats.AddConst(firstProbe, d.probes)
	copy(d.trial, r.X)
	r.Cost, r.Stop = math.Inf(1), ""
	return d
}

// reach is the longest step along a coordinate: a factor of e^1.5, or ten times the way from 0.
func (d *descent) reach(i int) float64 {
	if d.logarithmic[i] {
		return 1.5
	}
	return 10 * (1 + math.Abs(d.X[i]))
}

// rounding is the largest difference of costs that may mean nothing.
func (d *descent) rounding() float64 { return d.Rounding + 1e-15*(1+math.Abs(d.Cost)) }

// ask appends the points that the descent needs next, and its problem for each.
func (d *descent) ask(problems []int, points []float64) ([]int, []float64) {
	if d.phase != probing {
		return append(problems, d.Problem), append(points, d.trial...)
	}
	for i, h := range d.probes {
		problems, points = append(problems, d.Problem), append(points, d.X...)
		points[len(points)-len(d.X)+i] += h
	}
	return problems, points
}

// advance takes the costs and gradients of those points, and chooses the next or stops.
func (d *descent) advance(costs, gradients []float64) {
	if d.phase == probing {
		d.takeProbes(costs, gradients)
		return
	}
	cost := costs[0]
	if !numeric.Finite(floats.Sum(gradients)) {
		cost = math.Inf(1)
	}
	switch {
	case d.phase == starting && !numeric.Finite(cost):
		d.Stop = ssm.Stalled
	case d.phase != starting && !d.accepts(cost):
		d.backtrack(cost)
	default:
		d.move(cost, gradients)
	}
}

// move ends an iteration at the trial point.
func (d *descent) move(cost float64, gradient []float64) {
	d.Trace = append(d.Trace, cost)
	d.Cost, d.lastGain = cost, d.gain
	d.age++
	d.probed = 0
	copy(d.X, d.trial)
	copy(d.y, d.gradient)
	copy(d.gradient, gradient)
	switch {
	case len(d.X) == 0:
		d.Stop = ssm.Converged
	case d.phase != searching:
		d.phase, d.spoilt = probing, true
	case d.age > 2*len(d.X)+8: // A long descent may have come to other scales. Probing so seldom adds a third to its cost.
		d.update()
		d.phase = probing
	default:
		d.update()
		d.plan()
	}
}

func (d *descent) accepts(cost float64) bool {
	fall := d.Cost - cost
	if d.phase == escaping {
		return numeric.Finite(cost) && fall > d.Tolerance+d.rounding()
	}
	return numeric.Finite(cost) && fall > -armijo*d.step*d.slope
}

// takeProbes finds the curvatures, and resizes the probes. It asks for them again if one was far too long.
func (d *descent) takeProbes(costs, gradients []float64) {
	suited := true
	for i, h := range d.probes {
		d.curvature[i] = (gradients[i*len(d.X)+i] - d.gradient[i]) / h
		if !numeric.Finite(costs[i] + d.curvature[i]) {
			d.probes[i], suited = -h/probeSlack, false
			continue
		}
		// Where the cost is all but flat, the reach takes the place of the curvature.
		reach := d.reach(i)
		d.scales[i] = min(1/math.Abs(d.curvature[i]), 100*reach*reach)
		d.probes[i] = min(probeLength*math.Sqrt(d.scales[i]), reach/100)
		suited = suited && math.Abs(h) < probeSlack*d.probes[i]
	}
	d.probed++
	if !suited {
		if d.probed >= mostProbes {
			d.Stop = ssm.Stalled
		}
		return
	}
	d.age = 0
	if d.spoilt || d.rescaled() {
		d.reset()
	}
	d.plan()
}

// restart goes on from a diagonal H, once the curvatures are those at X.
func (d *descent) restart() {
	if d.age > 0 {
		d.phase, d.spoilt = probing, true
		return
	}
	d.reset()
	d.plan()
}

func (d *descent) rescaled() bool {
	for i, scale := range d.scales {
		if ratio := scale / d.firstScales[i]; ratio > rescaling || ratio < 1/rescaling {
			return true
		}
	}
	return false
}

// reset makes H diagonal, and no larger than keeps each coordinate within its reach.
func (d *descent) reset() {
	clear(d.inverse)
	for i, scale := range d.scales {
		d.inverse[i*len(d.X)+i] = min(scale, d.reach(i)/math.Abs(d.gradient[i]))
	}
	copy(d.firstScales, d.scales)
	d.fresh, d.spoilt = true, false
}

// update takes in the last step. y holds the gradient before it.
func (d *descent) update() {
	s, dim := d.direction, len(d.X)
	floats.Scale(d.step, s)
	// The Hessian times s is -t·g, so damping needs no inverse.
	expected := -d.step * d.step * d.slope
	found, share := floats.Dot(s, d.gradient)-d.step*d.slope, 1.0
	if found < damping*expected {
		share = (1 - damping) * expected / (expected - found)
	}
	for i, before := range d.y {
		d.y[i] = share*(d.gradient[i]-before) - (1-share)*d.step*before
	}
	d.times(d.hy, d.y)
	sy := floats.Dot(s, d.y)
	weight := (1 + floats.Dot(d.y, d.hy)/sy) / sy
	for i := range s {
		for j := range s {
			d.inverse[i*dim+j] += weight*s[i]*s[j] - (s[i]*d.hy[j]+d.hy[i]*s[j])/sy
		}
	}
	d.fresh = false
}

// times sets dst to H·v.
func (d *descent) times(dst, v []float64) {
	for i := range dst {
		dst[i] = floats.Dot(d.inverse[i*len(v):][:len(v)], v)
	}
}

// plan tests for convergence, and otherwise starts a line search.
func (d *descent) plan() {
	d.times(d.direction, d.gradient)
	floats.Scale(-1, d.direction)
	d.slope = floats.Dot(d.direction, d.gradient)
	if !(d.slope <= 0) && !d.fresh { // Rounding has spoilt H.
		d.restart()
		return
	}
	separate, step := 0.0, 1.0
	for i, g := range d.gradient {
		separate += g * g * d.scales[i]
		step = min(step, d.reach(i)/math.Abs(d.direction[i]))
	}
	d.gain = -d.slope / 2
	if d.age == 0 {
		d.gain = max(d.gain, separate/2)
	}
	// On the floor of a long valley the gain looks small at first, and then grows as H learns
	// the valley. At a minimum it goes on falling.
	falling := d.lastGain <= d.Tolerance && d.gain <= d.lastGain/4
	switch spent := len(d.Trace) > d.Iterations; {
	case d.Known != nil && d.gain < Negligible && d.Cost >= *d.Known && d.Cost < *d.Known+Negligible:
		d.Stop = ssm.Converged
	case falling || d.gain <= d.Tolerance*1e-4 || spent && d.gain <= d.Tolerance:
		d.settle()
	case spent:
		d.Stop = ssm.Capped
	default:
		d.try(searching, step)
	}
}

func (d *descent) try(p phase, step float64) {
	d.phase, d.step = p, step
	floats.AddScaledTo(d.trial, d.X, step, d.direction)
}

// backtrack shortens a step that failed, to the minimum of a parabola.
func (d *descent) backtrack(cost float64) {
	predicted, share := -d.step*d.slope, 0.1
	if numeric.Finite(cost) {
		share = min(max(predicted/(2*(cost-d.Cost+predicted)), 0.1), 0.5)
	}
	switch worthwhile := share*predicted > max(d.rounding(), d.Tolerance/100); {
	case d.phase == escaping && !worthwhile:
		d.Stop = ssm.Converged
	case worthwhile:
		d.try(d.phase, share*d.step)
	case d.gain > d.Tolerance && !d.fresh:
		d.restart()
	case d.gain <= max(d.Tolerance, Negligible):
		d.settle()
	default:
		d.Stop = ssm.Stalled
	}
}

// settle ends at a point where the gradient is small, unless it is a saddle. A variance that is the
// square of a coordinate has no gradient at 0, whether or not that is its best value.
func (d *descent) settle() {
	if d.age > 0 {
		d.phase = probing
		return
	}
	worst, most, length := -1, d.Tolerance, 0.0
	for i, c := range d.curvature {
		h := min(math.Sqrt(d.scales[i]), d.reach(i))
		if gain := -c * h * h / 2; gain > most {
			worst, most, length = i, gain, math.Copysign(h, -d.gradient[i])
		}
	}
	switch {
	case worst < 0:
		d.Stop = ssm.Converged
	case len(d.Trace) > d.Iterations:
		d.Stop = ssm.Capped
	default:
		clear(d.direction)
		d.direction[worst], d.slope = length, -most
		d.try(escaping, 1)
	}
}
