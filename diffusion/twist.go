package diffusion

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"
)

// The twist stands in for the likelihood of the observation y, given a noisy x. As in Song et al. (2023), it takes x₀
// to be normal about the prediction x̂₀ with variance r², and the operator A to be linear there, with Jacobian J:
//
//	log twist = -½ (y - A(x̂₀))ᵀ u,  where (σ_y²·I + r²·J·Jᵀ + C) u = y - A(x̂₀)
//
// The diagonal C is the variance that A's curvature adds, which is 0 if A is linear. Without it the twist would be
// far too narrow wherever A is flat.
//
// The gradient in x̂₀ is about Jᵀu. As the noise vanishes so does r, and the twist becomes the likelihood.
// Before that it only steers, so an error in it costs particles and causes no bias.

// nudge is the step of a finite difference.
const nudge = 1e-4

// twist holds the work space for one particle at a time.
type twist struct {
	Observation
	x, moved, gradient                                         []float64 // as long as an example
	measured, diagonal, scales, u, residual, direction, result []float64 // as long as the observation

	probes [2][]float64 // directions in which an example is moved, to see how far each measurement follows
}

func newTwist(o Observation, size int) *twist {
	t := &twist{Observation: o}
	for _, v := range []*[]float64{&t.x, &t.moved, &t.gradient} {
		*v = make([]float64, size)
	}
	for _, v := range []*[]float64{&t.measured, &t.diagonal, &t.scales, &t.u, &t.residual, &t.direction, &t.result} {
		*v = make([]float64, len(o.Values))
	}
	for i := range size {
		t.probes[0], t.probes[1] = append(t.probes[0], 1), append(t.probes[1], math.Sin(float64(i*i+1)))
	}
	return t
}

// uncertainty returns r² at a level, for examples of so many values. It errs on the wide side, which keeps the weights
// even: Var(x₀ | x) is at most (σ/α)² within a mode, and no direction of standardised data has a variance above size.
func uncertainty(l Level, size int) float64 {
	return 1 / (1/float64(size) + math.Exp(-2*l.logSigma()))
}

// at returns the log twist of a prediction, and fills its gradient. It finds u by preconditioned conjugate gradients.
func (t *twist) at(gradient, predicted []float32, variance float64) (log float64) {
	const mostIterations, enough = 20, 1e-8
	t.Operator.Apply(t.measured, convert(t.x, predicted))
	t.findDiagonal(variance)
	t.findScales(variance)
	t.dropUnobserved(floats.SubTo(t.residual, t.Values, t.measured))
	clear(t.u)
	squares := floats.Dot(t.residual, floats.MulTo(t.direction, t.scales, t.residual))
	for range min(mostIterations, 2*len(t.u)) {
		t.multiply(variance)
		curvature := floats.Dot(t.direction, t.result)
		if curvature <= 0 {
			break
		}
		step, before := squares/curvature, squares
		floats.AddScaled(t.u, step, t.direction)
		floats.AddScaled(t.residual, -step, t.result)
		if log -= step * squares / 2; step*squares < -enough*log {
			break
		}
		squares = floats.Dot(t.residual, floats.MulTo(t.result, t.scales, t.residual))
		floats.AddScaledTo(t.direction, t.result, squares/before, t.direction)
	}
	t.Operator.Adjoint(t.gradient, t.x, t.u)
	convert(gradient, t.gradient)
	return log
}

// findDiagonal sets that to σ_y² + C. The curvature is a second difference, along one fixed pattern of signs.
func (t *twist) findDiagonal(variance float64) {
	floats.ScaleTo(t.diagonal, -1, t.measured)
	for _, r := range []float64{math.Sqrt(variance), -math.Sqrt(variance)} {
		for i, x := range t.x {
			t.moved[i] = x + r*float64(1-bits.OnesCount(uint(i))%2*2)
		}
		t.Operator.Apply(t.result, t.moved)
		floats.AddScaled(t.diagonal, 0.5, t.result)
	}
	for i, bend := range t.diagonal {
		t.diagonal[i] = t.NoiseSD*t.NoiseSD + 2*bend*bend
		if math.IsNaN(bend) { // The operator is not defined so far away.
			t.diagonal[i] = t.NoiseSD * t.NoiseSD
		}
	}
}

// findScales sets those to about the reciprocals of the system's diagonal. Without them, a few iterations would fit
// only the values in the largest units. The probe of ones is exact for a mask, and gives all of a channel one scale
// under a blur. The other serves rows that add up to 0.
func (t *twist) findScales(variance float64) {
	clear(t.scales)
	for _, probe := range t.probes {
		t.Operator.Apply(t.result, floats.AddScaledTo(t.moved, t.x, nudge, probe))
		for i, v := range t.result {
			if slope := math.Abs(v-t.measured[i]) / nudge; slope > t.scales[i] {
				t.scales[i] = slope
			}
		}
	}
	for i, slope := range t.scales {
		t.scales[i] = 0 // An exact value of a constant column says nothing, and would make the system singular.
		if spread := t.diagonal[i] + variance*slope*slope; spread > 0 {
			t.scales[i] = 1 / spread
		}
	}
}

// multiply sets result to (σ_y²·I + r²·J·Jᵀ + C)·direction. J comes from a finite difference, which is exact if A is linear.
func (t *twist) multiply(variance float64) {
	t.Operator.Adjoint(t.gradient, t.x, t.direction)
	clear(t.result)
	if largest := floats.Norm(t.gradient, math.Inf(1)); largest != 0 {
		h := nudge / largest
		t.Operator.Apply(t.result, floats.AddScaledTo(t.moved, t.x, h, t.gradient))
		floats.Sub(t.result, t.measured)
		floats.Scale(variance/h, t.result)
	}
	for i, v := range t.direction {
		t.result[i] += t.diagonal[i] * v
	}
	t.dropUnobserved(t.result)
}

func (t *twist) dropUnobserved(values []float64) {
	for i, y := range t.Values {
		if math.IsNaN(y) {
			values[i] = 0
		}
	}
}
