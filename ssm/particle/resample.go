package particle

import (
	"math"
	"math/bits"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/smc"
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

// onGrid rounds a lane's sum of terms down, so far that a team adds such sums exactly, in whatever order. Otherwise a lane's
// running sum could end past the start of the next lane's, and both mark one place. The terms add up to about N at most.
func (p *program) onGrid(sum lanes.Value) lanes.Value {
	const digits = 53
	steps := math.Ldexp(1, digits-1-bits.Len(uint(p.Particles)))
	return p.Mul(p.Floor(p.Mul(sum, p.Const(steps))), p.Const(1/steps))
}

// runningSum returns that of some terms over the whole filter, given the lane's sum and that of the earlier lanes, both on the grid.
// Element k is the sum before the lane's k-th particle, and one more element follows its last.
func (p *program) runningSum(terms lanes.Array, sum, earlier lanes.Value) lanes.Array {
	running := p.NewArray(1, p.perLane+1)
	running.Put(first, earlier)
	p.fold([]lanes.Value{p.Const(0)}, func(k lanes.Index, own []lanes.Value) {
		own[0] = p.Add(own[0], terms.Get(k))
		running.Put(k.Plus(lanes.I(1)), p.Add(earlier, p.Min(own[0], sum)))
	})
	return running
}

// boundary is a place between two particles. It returns a running sum up to there.
type boundary func(running lanes.Array) lanes.Value

// before returns the boundary before a lane's k-th particle.
func before(k lanes.Index) boundary {
	return func(running lanes.Array) lanes.Value { return running.Get(k) }
}

// afterFirst returns the boundary after the filter's first n particles. The team must have met since it made the sum.
func (p *program) afterFirst(n lanes.Value) boundary {
	member, k := p.locate(p.Max(p.Sub(n, p.Const(1)), p.Const(0)))
	k = p.Add(k, p.Min(n, p.Const(1)))
	return func(running lanes.Array) lanes.Value { return running.Gather(member, k) }
}

// offspringBefore returns how many offspring the particles before a boundary have.
type offspringBefore func(boundary) lanes.Value

// drawOffspring draws the scheme's points.
func (p *program) drawOffspring(s *population) offspringBefore {
	if p.Scheme == Multinomial || p.Scheme == Residual {
		return p.multinomial(s)
	}
	return p.evenPoints(s.running, s.end, philox.Resampling, p.Scheme)
}

// evenPoints draws those of the systematic or the stratified scheme, along a running sum with that total.
func (p *program) evenPoints(running lanes.Array, total lanes.Value, purpose philox.Purpose, scheme Scheme) offspringBefore {
	uniforms, scale := p.random(purpose, p.Const(0)).Sequence(), p.Div(p.n(), total)
	shared := uniforms(p.Const(0))
	return func(at boundary) lanes.Value {
		u := shared
		if scheme == Stratified {
			u = uniforms(p.Floor(p.Mul(at(running), scale)))
		}
		return smc.OffspringBefore(p.Builder, at(running), scale, u)
	}
}

// multinomial serves the residual scheme too.
func (p *program) multinomial(s *population) offspringBefore {
	const certain, residue, spacing = 0, 1, 2 // the rows of terms
	random := p.random(philox.Resampling, p.Member())
	terms, own := p.NewArray(3, p.perLane), p.List(p.Const(0), p.Const(0), p.Const(0))
	p.When(p.is(s.resamples), func() {
		p.fill(own, p.fold(own.Values(), func(k lanes.Index, sums []lanes.Value) {
			expected, whole := p.Mul(s.weights.Get(k), p.Div(p.n(), s.total)), p.Const(0)
			if p.Scheme == Residual {
				whole = p.Floor(expected)
			}
			for i, term := range []lanes.Value{certain: whole, residue: p.Sub(expected, whole), spacing: random.Exponential()} {
				terms.Set(lanes.I(i), k, term)
				sums[i] = p.Add(sums[i], term)
			}
		}))
	})
	sums := []lanes.Value{certain: own.Get(lanes.I(certain)), residue: p.onGrid(own.Get(lanes.I(residue))), spacing: p.onGrid(own.Get(lanes.I(spacing)))}
	earlier, all := p.Scan(false, sums...)
	var running []lanes.Array
	for i, sum := range sums {
		running = append(running, p.runningSum(terms.Row(lanes.I(i)), sum, earlier[i]))
	}
	p.Scan(false)

	draws := p.Sub(p.n(), all[certain])
	shared := p.random(philox.Resampling, p.Const(float64(p.team))) // an item that is no lane's
	scale := p.Div(p.Add(p.afterFirst(draws)(running[spacing]), shared.Exponential()), all[residue])
	return func(at boundary) lanes.Value {
		target, below := p.Mul(at(running[residue]), scale), p.Const(0)
		for n := p.Particles + 1; n > 1; n -= n / 2 { // a binary search
			more := p.Add(below, p.Const(float64(n/2)))
			below = p.Select(lanes.IsLess(p.afterFirst(more)(running[spacing]), target), more, below)
		}
		return p.Add(at(running[certain]), p.Min(below, draws))
	}
}

// resample begins to replace the particles by their offspring, at a step that is to do so.
func (p *program) resample(s *population, offspring offspringBefore) handover {
	if p.dim == 1 && p.task != smoothing { // A lone number can travel itself, which spares gathering it.
		return p.handDown(s.resamples, offspring, s.states.Get, s.states.Put)
	}
	old, ancestors := p.NewArray(p.dim, p.perLane), p.NewArray(1, p.perLane+1)
	p.When(p.is(s.resamples), func() {
		p.eachParticle(func(k lanes.Index) { p.fill(particle(old, k), particle(s.states, k).Values()) })
	})
	if p.task == smoothing {
		p.eachParticle(func(k lanes.Index) { ancestors.Put(k, p.number(k)) })
	}
	finish := p.handDown(s.resamples, offspring, p.number, func(k lanes.Index, ancestor lanes.Value) {
		ancestors.Put(k, ancestor)
		p.fill(particle(s.states, k), p.gather(old, ancestor))
	})
	return func(terms ...lanes.Value) []lanes.Value {
		sums := finish(terms...)
		if p.task == smoothing {
			ancestors.Put(lanes.I(p.perLane), p.now.Time)
			p.Write(ancestorSlot, ancestors)
		}
		return sums
	}
}

// handover ends what [program.handDown] began. The team meets for that, so it also returns the team's sums of any terms.
type handover func(terms ...lanes.Value) (sums []lanes.Value)

// handDown has each offspring receive what its ancestor gives, which must not be NaN. No lane searches: each
// ancestor marks the place of its first offspring, and each place takes the last mark so far.
func (p *program) handDown(
	due lanes.Value, offspring offspringBefore, give func(lanes.Index) lanes.Value, receive func(lanes.Index, lanes.Value),
) handover {
	none := p.Const(math.NaN())
	marks := p.State(1, p.perLane, lanes.Filled(p.perLane, math.NaN())) // Each use wipes them.
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{offspring(before(first))}, func(k lanes.Index, from []lanes.Value) {
			to := offspring(before(k.Plus(lanes.I(1))))
			member, place := p.locate(from[0])
			marks.Scatter(lanes.IsLess(from[0], to), member, place, give(k))
			from[0] = to
		})
	})
	p.Scan(false)
	follow := func(k lanes.Index, last []lanes.Value) {
		last[0] = p.Select(lanes.IsNaN(marks.Get(k)), last[0], marks.Get(k))
	}
	return func(terms ...lanes.Value) []lanes.Value {
		lastMark := p.Scalar(none)
		p.When(p.is(due), func() { p.fill(lastMark, p.fold([]lanes.Value{none}, follow)) })
		marked := p.Select(lanes.IsNaN(lastMark.Get(first)), p.Const(0), p.Member())
		earlier, all := p.MixedScan(1, append([]lanes.Value{marked}, terms...)...)
		p.When(p.is(due), func() {
			p.fold([]lanes.Value{lastMark.Gather(earlier[0], p.Const(0))}, func(k lanes.Index, last []lanes.Value) {
				follow(k, last)
				marks.Put(k, none)
				receive(k, last[0])
			})
		})
		return all[1:]
	}
}
