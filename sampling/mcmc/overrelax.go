package mcmc

// A trajectory keeps its energy, so only new momenta move a chain between a funnel's levels, and the scales of a hierarchy mix
// as slowly as the energy does (Betancourt, 2016). Overrelaxation (Adler, 1981) doubles the variance of its jumps: the new momentum
// has a random direction, but its kinetic energy K is as far to one side of the usual as the last one's was to the other.
//
// K is Gamma(d/2), so u = ∛K has the nearly symmetric density f(u) ∝ u^(3d/2 - 1)·exp(-u³) (Wilson and Hilferty, 1931).
// Reflecting u in its mode, with the probability min(1, f(u′)/f(u)), is a Metropolis step that keeps that density exactly.
// The draws are then exact too, since NUTS keeps the joint density of a position and its momentum.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// overrelax rescales a new momentum, given the kinetic energy that the last iteration ended with. It returns what that adds to the energy.
// Warm-up keeps its new momenta, by which a chain that is far out sheds its energy. So does one later iteration in ten.
func (k *kernel) overrelax(momentum lanes.Array, last lanes.Value) (added lanes.Value) {
	const share = 0.9
	const fewestCoordinates = 3 // With fewer, f is so skewed that a high energy would linger.
	if k.Warmup == 0 || k.dim < fewestCoordinates {
		return k.Const(0)
	}
	shape := float64(k.dim) / 2
	logRoot := k.Mul(k.Log(last), k.Const(1.0/3))
	root := k.Sub(k.Const(2*math.Cbrt(shape-1.0/3)), k.Exp(logRoot))
	reflected := k.Mul(root, k.Mul(root, root))
	logRatio := k.MulAdd(k.Const(3*shape-1), k.Sub(k.Log(root), logRoot), k.Sub(last, reflected))

	// One uniform number makes both choices, since it is uniform again below the share.
	u, fresh := k.Mul(k.random.Uniform(), k.Const(1/share)), k.kinetic(momentum)
	next := k.Select(lanes.IsLess(u, k.ratio(logRatio)), reflected, last)
	next = k.Select(k.Below(k.Add(u, k.warming()), 1), next, fresh)
	next = k.Select(k.Above(last, 0), next, fresh) // A huge log-density can leave no digit of it.
	factor := k.Sqrt(k.Div(next, fresh))
	momentum.Fill(func(_, j lanes.Index) lanes.Value { return k.Mul(factor, momentum.Get(j)) })
	return k.Sub(next, fresh)
}
