package particle

import (
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Forward filtering, backward sampling (Godsill, Doucet and West, 2004; chapter 12). Each of N paths ends at a particle
// drawn by weight. Given its state Xₜ₊₁, it goes back to particle n with a probability in proportion to
//
//	Wₜⁿ·p(Xₜ₊₁ | Xₜⁿ)
//
// An exact draw costs N. So the path starts from its own ancestor, and takes a few independent Metropolis-Hastings
// steps with the proposal W (Dau and Chopin, 2023). That needs no bound on the density p, and its cost is fixed.

// proposals is how many such steps a path takes at each time. One is enough to keep the paths from coalescing.
const proposals = 2

// sampleBackward records one step back in time.
func (p *program) sampleBackward() {
	states := p.Read(historySlot, p.dim, p.perLane)
	ancestors := p.Read(ancestorSlot, 1, p.perLane+1)
	p.now.Observed = p.Read(dataSlot, 1, len(p.model.Observed)).Values()
	p.now.Time = ancestors.Get(lanes.I(p.perLane))

	// The move into a state has that state's time and inputs, so the step before keeps them. Its time starts as 0.
	kept := p.zeros(1, 1+len(p.now.Inputs)+len(p.now.Observed))
	later, words := p.now, kept.Values()
	later.Time, later.Inputs, later.Observed = words[0], words[1:][:len(later.Inputs)], words[1+len(later.Inputs):]
	p.fill(kept, slices.Concat([]lanes.Value{p.now.Time}, p.now.Inputs, p.now.Observed))

	paths := &population{states: p.zeros(p.dim, p.perLane), weights: p.NewArray(1, p.perLane)}
	chosen := p.zeros(1, p.perLane) // the number of each path's particle
	pool, random := p.pool(p.Read(runningSlot, 1, p.perLane+1)), p.random(philox.BackwardPaths, p.Member())
	drawByWeight := func() lanes.Value { return p.gather(pool, p.Floor(p.Mul(random.Uniform(), p.n())))[0] }
	p.When(p.isNot(later.Time), func() { p.eachParticle(func(k lanes.Index) { chosen.Put(k, drawByWeight()) }) })
	p.When(p.is(later.Time), func() {
		p.eachParticle(func(k lanes.Index) { chosen.Put(k, p.gather(ancestors, chosen.Get(k))[0]) })
		if p.model.Transition == nil {
			return
		}
		logDensities := p.NewArray(1, p.perLane)
		logDensity := func(k lanes.Index, from lanes.Value) lanes.Value {
			return p.model.Transition(later, p.gather(states, from), particle(paths.states, k).Values())
		}
		p.eachParticle(func(k lanes.Index) { logDensities.Put(k, logDensity(k, chosen.Get(k))) })
		for range proposals {
			p.eachParticle(func(k lanes.Index) {
				proposal := drawByWeight()
				proposed := logDensity(k, proposal)
				accepted := lanes.IsLess(random.Uniform(), p.Exp(p.Sub(proposed, logDensities.Get(k))))
				chosen.Put(k, p.Select(accepted, proposal, chosen.Get(k)))
				logDensities.Put(k, p.Select(accepted, proposed, logDensities.Get(k)))
			})
		}
	})
	p.eachParticle(func(k lanes.Index) {
		p.fill(particle(paths.states, k), p.gather(states, chosen.Get(k)))
		paths.weights.Put(k, p.Flag(p.exists(k)))
	})

	_, sums := p.Scan(false, p.weightedSums(paths, nil)...)
	means := p.divided(sums, p.n())
	_, sums = p.Scan(false, append(p.weightedSums(paths, means), p.coincidences(chosen))...)
	chance := p.Div(sums[p.dim], p.Const(float64(p.team*(p.perLane-1))))
	p.Write(meanSlot, p.List(means...))
	p.Write(varianceSlot, p.List(p.divided(sums[:p.dim], p.n())...))
	p.Write(varietySlot, p.Scalar(p.Min(p.Div(p.Const(1), chance), p.n())))
	if p.writesCloud {
		p.Write(cloudSlot, paths.states)
	}
}

// pool returns the numbers of a systematic sample of the particles, given the filter's running sum of their weights.
// Any place in it is then a draw by weight, which takes one look where a search would take a dozen.
func (p *program) pool(running lanes.Array) lanes.Array {
	_, total := p.Scan(true, running.Get(lanes.I(p.perLane)))
	pool := p.NewArray(1, p.perLane)
	p.handDown(p.Const(1), p.evenPoints(running, total[0], philox.Picks, Systematic), p.number, pool.Put)()
	p.Scan(false)
	return pool
}

// coincidences counts a lane's paths that have the same particle as the path before. Paths are
// independent, so the chance of that is one over the effective number of their particles.
func (p *program) coincidences(chosen lanes.Array) lanes.Value {
	const count, last = 0, 1
	return p.fold([]lanes.Value{p.Const(0), p.Const(-1)}, func(k lanes.Index, v []lanes.Value) {
		v[count] = p.Add(v[count], p.Flag(lanes.IsEqual(chosen.Get(k), v[last])))
		v[last] = chosen.Get(k)
	})[count]
}
