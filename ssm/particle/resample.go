package particle

import (
	"math"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Resampling (chapter 9) lays N sorted points Uᵢ along the running sum C of the normalised weights, and gives
// particle n one offspring for each point between Cₙ₋₁ and Cₙ. With i from 0:
//
//	systematic   Uᵢ = (i + u)/N, for one uniform u
//	stratified   Uᵢ = (i + uᵢ)/N
//	multinomial  Uᵢ = Sᵢ/S_N, where S is the running sum of N + 1 exponential draws
//	residual     ⌊N·Wⁿ⌋ offspring for certain, and the rest by multinomial draws
//
// So offspring keep the order of their ancestors, which genealogy.go relies on.

// cumulative is a running sum over a filter's particles.
type cumulative struct {
	own    lanes.Array // over this lane's
	before lanes.Array // one word: the sum over the earlier lanes
}

// boundary is a place between two particles. It returns a running sum up to there.
type boundary func(cumulative) lanes.Value

// laneStart is the boundary before a lane's first particle.
func laneStart(c cumulative) lanes.Value { return c.before.Get(first) }

// after returns the boundary after a lane's k-th particle.
func (p *program) after(k lanes.Index) boundary {
	return func(c cumulative) lanes.Value { return p.Add(laneStart(c), c.own.Get(k)) }
}

// afterFirst returns the boundary after the filter's first n particles. The team must have met since it made the sum.
func (p *program) afterFirst(n lanes.Value) boundary {
	return func(c cumulative) lanes.Value {
		member, k := p.locate(p.Sub(n, p.Const(1)))
		return p.Select(p.is(n), p.Add(c.before.Peek(member, p.Const(0)), c.own.Peek(member, k)), p.Const(0))
	}
}

// offspringBefore returns how many offspring the particles before a boundary have.
type offspringBefore func(boundary) lanes.Value

// drawOffspring draws the scheme's points.
func (p *program) drawOffspring(s *population) offspringBefore {
	if p.Scheme == Multinomial || p.Scheme == Residual {
		return p.multinomial(s)
	}
	uniforms, scale := p.random(philox.Resampling, p.Const(0)).Sequence(), p.Div(p.n(), s.total)
	shared := uniforms(p.Const(0))
	return func(at boundary) lanes.Value {
		running, u := at(s.running), shared
		if p.Scheme == Stratified {
			u = uniforms(p.Floor(p.Mul(running, scale)))
		}
		return p.pointsBelow(running, scale, u)
	}
}

// pointsBelow returns how many of the points i + u lie below running·scale.
func (p *program) pointsBelow(running, scale, u lanes.Value) lanes.Value {
	return p.Floor(p.MulAdd(running, scale, p.Sub(p.Const(1), u)))
}

// multinomial serves the residual scheme too.
func (p *program) multinomial(s *population) offspringBefore {
	const certain, residue, spacing = 0, 1, 2 // the running sums
	random, own := p.random(philox.Resampling, p.Member()), p.List(p.Const(0), p.Const(0), p.Const(0))
	running := make([]cumulative, own.Cols)
	for i := range running {
		running[i].own = p.NewArray(1, p.perLane)
	}
	p.When(p.is(s.resamples), func() {
		fill(own, p.fold(values(own), func(k lanes.Index, sums []lanes.Value) {
			expected, whole := p.Mul(s.weights.Get(k), p.Div(p.n(), s.total)), p.Const(0)
			if p.Scheme == Residual {
				whole = p.Floor(expected)
			}
			sums[certain] = p.Add(sums[certain], whole)
			sums[residue] = p.Add(sums[residue], p.Sub(expected, whole))
			sums[spacing] = p.Sub(sums[spacing], p.Log(random.Uniform()))
			for i, sum := range sums {
				running[i].own.Put(k, sum)
			}
		}))
	})
	before, all := p.Scan(false, values(own)...)
	for i := range running {
		running[i].before = p.Scalar(before[i])
	}
	p.Scan(false)

	draws := p.Sub(p.n(), all[certain])
	lastPoint := p.afterFirst(draws)(running[spacing])
	shared := p.random(philox.Resampling, p.Const(float64(p.team))) // an item that is no lane's
	scale := p.Div(p.Sub(lastPoint, p.Log(shared.Uniform())), all[residue])
	return func(at boundary) lanes.Value {
		target := p.Mul(at(running[residue]), scale)
		drawn := p.Select(lanes.IsLess(lastPoint, target), draws, p.countBelow(running[spacing], target))
		return p.Add(at(running[certain]), drawn)
	}
}

// countBelow returns at how many particles a running sum is below a target, which its total must reach.
func (p *program) countBelow(c cumulative, target lanes.Value) lanes.Value {
	bisect := func(n int, sumOfFirst func(count lanes.Value) lanes.Value) lanes.Value {
		count := p.Const(0)
		for ; n > 1; n -= n / 2 {
			more := p.Add(count, p.Const(float64(n/2)))
			count = p.Select(lanes.IsLess(sumOfFirst(more), target), more, count)
		}
		return count
	}
	member := bisect(p.team, func(count lanes.Value) lanes.Value { return c.before.Peek(count, p.Const(0)) })
	before := c.before.Peek(member, p.Const(0))
	k := bisect(p.perLane, func(count lanes.Value) lanes.Value {
		return p.Add(before, c.own.Peek(member, p.Sub(count, p.Const(1))))
	})
	return p.MulAdd(member, p.Const(float64(p.perLane)), k)
}

// resample replaces the particles by their offspring, at a step that is to do so.
func (p *program) resample(s *population, offspring offspringBefore) {
	start := func() lanes.Value { return offspring(laneStart) }
	end := func(k lanes.Index) lanes.Value { return offspring(p.after(k)) }
	if p.dim == 1 && p.task != smoothing { // A lone number can travel itself, which spares gathering it.
		p.handDown(s.resamples, start, end, s.states.Get, s.states.Put)
		return
	}
	old, ancestors := p.NewArray(p.dim, p.perLane), p.NewArray(1, p.perLane+1)
	p.When(p.is(s.resamples), func() {
		p.eachParticle(func(k lanes.Index) { fill(particle(old, k), values(particle(s.states, k))) })
	})
	if p.task == smoothing {
		p.eachParticle(func(k lanes.Index) { ancestors.Put(k, p.number(k)) })
	}
	p.handDown(s.resamples, start, end, p.number, func(k lanes.Index, ancestor lanes.Value) {
		ancestors.Put(k, ancestor)
		fill(particle(s.states, k), p.gather(old, ancestor))
	})
	if p.task == smoothing {
		ancestors.Put(lanes.I(p.perLane), p.now.Time)
		p.Write(ancestorSlot, ancestors)
	}
}

// handDown has each offspring receive what its ancestor gives, which must not be NaN. start is the number of the lane's
// first offspring, and end the number past a particle's last. No lane searches: each ancestor marks the place of its
// first offspring, and each place takes the last mark so far.
func (p *program) handDown(
	due lanes.Value, start func() lanes.Value, end, give func(lanes.Index) lanes.Value, receive func(lanes.Index, lanes.Value),
) {
	none := p.Const(math.NaN())
	marks := p.State(1, p.perLane, lanes.Filled(p.perLane, math.NaN())) // Each use wipes them.
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{start()}, func(k lanes.Index, from []lanes.Value) {
			to := end(k)
			member, place := p.locate(from[0])
			marks.Poke(lanes.IsLess(from[0], to), member, place, give(k))
			from[0] = to
		})
	})
	p.Scan(false)
	follow := func(k lanes.Index, last []lanes.Value) {
		last[0] = p.Select(lanes.Missing(marks.Get(k)), last[0], marks.Get(k))
	}
	lastMark := p.Scalar(none)
	p.When(p.is(due), func() { fill(lastMark, p.fold([]lanes.Value{none}, follow)) })
	markedBefore, _ := p.Scan(true, p.Select(lanes.Missing(lastMark.Get(first)), p.Const(0), p.Member()))
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{lastMark.Peek(markedBefore[0], p.Const(0))}, func(k lanes.Index, last []lanes.Value) {
			follow(k, last)
			marks.Put(k, none)
			receive(k, last[0])
		})
	})
}
