package particle

import (
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// proposals is how many other parents each path is offered at each step.
const proposals = 2

// backward draws as many paths as there are particles. A path starts from its own ancestor and takes
// Metropolis steps toward the backward kernel (Dau and Chopin, 2023). That needs no bound on
// the transition's density, and its cost is fixed.
func (p *program) backward() {
	paths, chosen := p.zeros(p.dim, p.each), p.zeros(1, p.each)
	// The move into a state has that state's time and inputs. Before the first step, the time is 0.
	kept := p.zeros(1, 1+len(p.step.Inputs)+len(p.step.Observed))
	states, running, parents := p.Read(historySlot, p.dim, p.each), p.Read(runningSlot, 1, p.each), p.Read(parentSlot, 1, p.each+1)
	later, last := p.step, values(kept)
	later.Time, later.Inputs, later.Observed = last[0], last[1:][:len(later.Inputs)], last[1+len(later.Inputs):]
	p.step.Time = parents.Get(lanes.I(p.each))
	fill(kept, slices.Concat([]lanes.Value{p.step.Time}, p.step.Inputs, p.step.Observed))
	pool := p.pool(running)

	random, weights := p.random(philox.BackwardPaths, p.Member()), p.NewArray(1, p.each)
	draw := func() lanes.Value { return p.fetch(pool, p.Floor(p.Mul(random.Uniform(), p.count())))[0] }
	p.When(p.isNot(later.Time), func() { p.all(func(k lanes.Index) { chosen.Put(k, draw()) }) })
	p.When(p.is(later.Time), func() {
		p.all(func(k lanes.Index) { chosen.Put(k, p.fetch(parents.View(first, first, 1, p.each), chosen.Get(k))[0]) })
		if p.model.Transition == nil {
			return
		}
		densities := p.NewArray(1, p.each)
		density := func(k lanes.Index, parent lanes.Value) lanes.Value {
			return p.model.Transition(later, p.fetch(states, parent), values(column(paths, k)))
		}
		p.all(func(k lanes.Index) { densities.Put(k, density(k, chosen.Get(k))) })
		for range proposals {
			p.all(func(k lanes.Index) {
				other := draw()
				rival := density(k, other)
				accepted := lanes.IsLess(random.Uniform(), p.Exp(p.Sub(rival, densities.Get(k))))
				chosen.Put(k, p.Select(accepted, other, chosen.Get(k)))
				densities.Put(k, p.Select(accepted, rival, densities.Get(k)))
			})
		}
	})
	p.all(func(k lanes.Index) {
		fill(column(paths, k), p.fetch(states, chosen.Get(k)))
		weights.Put(k, p.Flag(p.counts(k)))
	})
	_, sums := p.Scan(false, p.weighted(paths, weights, itself)...)
	means := p.divided(sums, p.count())
	variances := p.variances(paths, weights, p.count(), means)
	_, sums = p.Scan(false, append(variances.terms, p.meetings(chosen))...)
	shared := p.Div(sums[p.dim], p.Const(float64(p.team*(p.each-1))))
	p.Write(varietySlot, p.Scalar(p.Div(p.Const(1), p.Max(shared, p.Div(p.Const(1), p.count())))))
	p.Write(momentSlot, p.List(slices.Concat(means, variances.then(sums[:p.dim]))...))
	if p.cloud {
		p.Write(cloudSlot, paths)
	}
}

// pool returns the numbers of a systematic sample of the particles, given the team's running sum of their weights.
// Any place in it is then a draw by weight, which takes one look where a search would take a dozen.
func (p *program) pool(running lanes.Array) lanes.Array {
	before, total := p.Scan(true, running.Get(lanes.I(p.each-1)))
	point, scale := p.random(philox.Picks, p.Const(0)).Uniform(), p.Div(p.count(), total[0])
	start := func() lanes.Value { return p.passed(p.Max(before[0], p.Const(0)), scale, point) }
	each, _ := p.mark(p.Const(1), start, func(k lanes.Index) lanes.Value { return p.passed(running.Get(k), scale, point) }, p.number, nil)
	pool := p.NewArray(1, p.each)
	each(pool.Put)
	p.Scan(false)
	return pool
}

// meetings counts a lane's paths that have the same particle as the one before. Paths are
// independent, so the chance of that is one over their effective number.
func (p *program) meetings(chosen lanes.Array) lanes.Value {
	const count, last = 0, 1
	return p.fold([]lanes.Value{p.Const(0), p.Const(-1)}, func(k lanes.Index, v []lanes.Value) {
		v[count], v[last] = p.Add(v[count], p.Flag(lanes.IsEqual(chosen.Get(k), v[last]))), chosen.Get(k)
	})[count]
}
