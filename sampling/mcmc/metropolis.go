package mcmc

import (
	"math/rand/v2"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// propose accepts or rejects a point, and returns the chance that it had.
func (c *chain) propose(point lanes.Array, logRatio lanes.Value) lanes.Value {
	density, _ := c.density(point)
	return c.judge(density, point, logRatio)
}

func (c *chain) judge(density lanes.Value, point lanes.Array, logRatio lanes.Value) lanes.Value {
	chance := c.Min(c.odds(c.Add(c.Sub(density, c.get(densityWord)), logRatio)), c.Const(1))
	c.moveIf(lanes.IsLess(c.random.Uniform(), chance), density, point, c.gradient)
	return chance
}

func (c *chain) metropolis() {
	if c.Proposal == nil {
		c.finish(c.always(), c.plain(c.propose(c.combine(c.point, c.get(stepWord), c.random.Normals(c.dim)), c.Const(0))))
		return
	}
	dim := c.dim
	proposed := c.call(dim+1, func(r *rand.Rand, from, to []float64) { to[dim] = c.Proposal(r, from, to[:dim:dim]) })
	c.finish(c.always(), c.plain(c.propose(part(proposed, 0, dim), proposed.Get(lanes.I(dim)))))
}

// coordinates moves one coordinate at each step.
func (c *chain) coordinates() {
	turn, chances := c.scalar(), c.scalar()
	move := c.Mul(c.get(stepWord), c.random.Normal())
	at := turn.get()
	point := c.Vector(c.dim, func(j lanes.Index) lanes.Value {
		return c.Add(c.point.Get(j), c.Select(lanes.IsEqual(c.Number(j), at), move, c.Const(0)))
	})
	sum, swept := c.Add(chances.get(), c.propose(point, c.Const(0))), c.Equals(at, float64(c.dim-1))
	turn.set(c.Select(swept, c.Const(0), c.Add(at, c.Const(1))))
	chances.set(c.Select(swept, c.Const(0), sum))
	c.finish(swept, c.plain(c.Mul(sum, c.Const(1/float64(c.dim)))))
}

// conditionals takes every draw that the density allows, so a wrong one shows as a rejection.
func (c *chain) conditionals() {
	point := c.call(c.dim, func(r *rand.Rand, from, to []float64) {
		copy(to, from)
		for _, draw := range c.Conditionals {
			draw(r, to)
		}
	})
	density, _ := c.density(point)
	allowed := c.Above(density, impossible)
	c.moveIf(allowed, density, point, c.gradient)
	c.finish(c.always(), c.plain(c.Flag(allowed)))
}

// call gives the caller's function the point, and a generator for this chain and step.
func (c *chain) call(outputs int, f func(r *rand.Rand, from, to []float64)) lanes.Array {
	seed := c.Seed
	return c.Call(c.join(c.List(c.get(numberWord), c.get(clockWord)), c.point), outputs, func(in, out []float64) {
		f(philox.Stream{Seed: seed, Purpose: philox.Proposals, Item: uint32(in[0]), Step: uint32(in[1])}.Rand(), in[2:], out)
	})
}
