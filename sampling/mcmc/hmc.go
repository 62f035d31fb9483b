package mcmc

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// An error in the energy beyond this is a divergence.
const divergence = 1000

// particle is a point in motion.
type particle struct{ point, momentum, gradient lanes.Array }

func (c *chain) particle() particle {
	return particle{c.memory(c.dim), c.memory(c.dim), c.memory(c.dim)}
}

func (c *chain) energy(density lanes.Value, p particle) lanes.Value {
	return c.Sub(c.Mul(c.dot(p.momentum, p.momentum), c.Const(0.5)), density)
}

// launch starts a particle from the chain's point, and returns its energy.
func (c *chain) launch(p particle) lanes.Value {
	p.point.Fill(c.point.At)
	p.gradient.Fill(c.gradient.At)
	p.momentum.Fill(c.random.Normals(c.dim).At)
	return c.energy(c.get(densityWord), p)
}

// leapfrog moves a particle by a step, and returns the log-density and the energy there.
func (c *chain) leapfrog(p particle) (density, energy lanes.Value) {
	step := c.get(stepWord)
	half := c.Mul(step, c.Const(0.5))
	c.Across(c.dim, func(j lanes.Index) {
		p.momentum.Put(j, c.MulAdd(half, p.gradient.Get(j), p.momentum.Get(j)))
		p.point.Put(j, c.MulAdd(step, p.momentum.Get(j), p.point.Get(j)))
	})
	density, gradient := c.density(p.point)
	c.Across(c.dim, func(j lanes.Index) {
		p.gradient.Put(j, gradient(j))
		p.momentum.Put(j, c.MulAdd(half, p.gradient.Get(j), p.momentum.Get(j)))
	})
	return density, c.energy(density, p)
}

// gain returns the fall in energy. Far out, the rounding of a huge energy would look like
// the error of too long a step, so warm-up forgives that much.
func (c *chain) gain(before, after lanes.Value) lanes.Value {
	return c.MulAdd(c.Abs(before), c.Mul(c.warming(), c.Const(1e-14)), c.Sub(before, after))
}

// diverged is 1 where the gain in log-probability is far too low, or NaN.
func (c *chain) diverged(gain lanes.Value) lanes.Value {
	return c.Select(c.Above(gain, -divergence), c.Const(0), c.Const(1))
}

// hamiltonian is HMC, or with one step MALA.
func (c *chain) hamiltonian() {
	if c.Sampler == MALA {
		p := particle{c.NewArray(1, c.dim), c.NewArray(1, c.dim), c.NewArray(1, c.dim)}
		before := c.launch(p)
		density, after := c.leapfrog(p)
		t := c.land(p, density, before, after)
		t.steps = c.Const(1)
		c.finish(c.always(), t)
		return
	}
	p, start, steps, taken := c.particle(), c.scalar(), c.scalar(), c.scalar()
	most := c.get(mostWord)
	c.When(c.Equals(taken.get(), 0), func() {
		start.set(c.launch(p))
		// All chains share the jitter, so that on a GPU they end together.
		turns := c.MulAdd(c.get(iterationWord), c.Const(math.Phi-1), c.Const(0.5))
		time := c.Mul(c.Sub(turns, c.Floor(turns)), c.get(lengthWord))
		steps.set(c.Min(c.Add(c.Floor(c.Div(time, c.get(stepWord))), c.Const(1)), most))
	})
	density, energy := c.leapfrog(p)
	count, divergent := c.Add(taken.get(), c.Const(1)), c.diverged(c.gain(start.get(), energy))
	done := lanes.IsLess(c.Const(0), c.Add(divergent, c.Flag(lanes.IsEqual(count, steps.get()))))
	taken.set(c.Select(done, c.Const(0), count))
	acceptance, kept := c.scalar(), c.scalar()
	c.When(done, func() {
		slope := c.cheesSlope(p, c.Mul(count, c.get(stepWord)))
		t := c.land(p, density, start.get(), energy)
		acceptance.set(t.acceptance)
		if kept.set(t.energy); c.Warmup > 0 {
			c.add(slopeWord, c.Select(notFinite(c.Builder, slope), c.Const(0), c.Mul(t.acceptance, slope)))
			c.add(slopeWeightWord, t.acceptance)
		}
	})
	saturated := c.Flag(lanes.IsEqual(count, most))
	c.finish(done, transition{acceptance.get(), c.Const(0), count, divergent, saturated, kept.get()})
}

// land accepts or rejects the end of a trajectory.
func (c *chain) land(p particle, density, before, after lanes.Value) transition {
	t := c.plain(c.Min(c.odds(c.gain(before, after)), c.Const(1)))
	accepted := lanes.IsLess(c.random.Uniform(), t.acceptance)
	c.moveIf(accepted, density, p.point, p.gradient)
	t.energy = c.Select(accepted, after, before)
	return t
}

// cheesSlope returns how the squared change in the squared distance from the centre grows
// with the log of the time. That levels off, so without a toll the noise of few chains
// would let the length drift up.
func (c *chain) cheesSlope(p particle, time lanes.Value) lanes.Value {
	const toll = 0.2 // the criterion is over the time to this power
	centre := c.Param(1, c.dim, func(int) []float64 { return c.chees.whitened })
	from, to := c.combine(c.point, c.Const(-1), centre), c.combine(p.point, c.Const(-1), centre)
	change := c.Sub(c.dot(to, to), c.dot(from, from))
	return c.Mul(change, c.MulSub(change, c.Const(toll/4), c.Mul(time, c.dot(to, p.momentum))))
}
