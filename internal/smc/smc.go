// Package smc holds what all of mote's sequential Monte Carlo has in common: when and how it resamples,
// and when its weights have collapsed. The filters of ssm/particle run this in lanes, and diffusion's posterior sampler in Go.
package smc

import "math"

// Threshold is the share of the particles below which the effective sample size must fall for them to be resampled.
const Threshold = 0.5

// Arithmetic works on numbers of some kind: a lanes.Builder records it, and [Floats] does it.
type Arithmetic[V any] interface {
	Const(c float64) V
	Sub(x, y V) V
	Mul(x, y V) V
	Div(x, y V) V
	MulAdd(x, y, z V) V
	Floor(x V) V
}

// Effective returns the effective sample size of weights with that total and that sum of squares.
func Effective[V any](a Arithmetic[V], total, squares V) V {
	return a.Div(a.Mul(total, total), squares)
}

// OffspringBefore returns how many of the points i + u lie below running·scale. In systematic resampling, running is
// the weight of the particles before some place, and scale the number of offspring over the total weight.
func OffspringBefore[V any](a Arithmetic[V], running, scale, u V) V {
	return a.Floor(a.MulAdd(running, scale, a.Sub(a.Const(1), u)))
}

// FewestEffective returns the effective sample size below which the weights of so many particles have collapsed.
// It is less for a small filter, in which a low one is no sign of a heavy tail.
func FewestEffective(particles int) float64 {
	return min(max(math.Sqrt(float64(particles))/5, 2), 20)
}

// Systematic fills ancestors by systematic resampling, for weights that add up to 1 and a uniform number u.
func Systematic(ancestors []int, weights []float64, u float64) {
	running, done, last := 0.0, 0, 0
	for n, weight := range weights {
		running += weight
		for end := int(OffspringBefore(Floats{}, running, float64(len(ancestors)), u)); done < min(end, len(ancestors)); done++ {
			ancestors[done] = n
		}
		if weight > 0 {
			last = n
		}
	}
	for ; done < len(ancestors); done++ { // The sum fell short by rounding.
		ancestors[done] = last
	}
}

// Floats is the [Arithmetic] of float64.
type Floats struct{}

// Const returns c.
func (Floats) Const(c float64) float64 { return c }

// Sub returns x - y.
func (Floats) Sub(x, y float64) float64 { return x - y }

// Mul returns x·y.
func (Floats) Mul(x, y float64) float64 { return x * y }

// Div returns x/y.
func (Floats) Div(x, y float64) float64 { return x / y }

// MulAdd returns x·y + z.
func (Floats) MulAdd(x, y, z float64) float64 { return math.FMA(x, y, z) }

// Floor rounds down.
func (Floats) Floor(x float64) float64 { return math.Floor(x) }
