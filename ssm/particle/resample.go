package particle

import (
	"math"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Resampling lays N sorted points along the running sum of the weights, and gives a particle one offspring for each
// point in its stretch. So offspring keep the order of their parents, which the estimates of error rely on.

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

// lineage returns how many offspring the particles before a boundary have.
type lineage func(boundary) lanes.Value

// lineage draws the scheme's points, if resampling is due.
func (p *program) lineage(s *swarm, due lanes.Value) lineage {
	if p.independentPoints() {
		return p.multinomial(s, due)
	}
	points, scale := p.random(philox.Resampling, p.Const(0)).Sequence(), p.Div(p.count(), s.total)
	return func(at boundary) lanes.Value {
		running, stratum := at(s.running), p.Const(0)
		if p.options.Scheme == Stratified {
			stratum = p.Floor(p.Mul(running, scale))
		}
		return p.passed(running, scale, points(stratum))
	}
}

func (p *program) independentPoints() bool {
	return p.options.Scheme == Multinomial || p.options.Scheme == Residual
}

// resample replaces the particles if that is due. Since the team must meet anyway, it also sums some values over it.
func (p *program) resample(s *swarm, due lanes.Value, l lineage, toSum []lanes.Value) []lanes.Value {
	handDown := func(handed func(lanes.Index) lanes.Value) (offspring, []lanes.Value) {
		start := func() lanes.Value { return l(laneStart) }
		end := func(k lanes.Index) lanes.Value { return l(p.after(k)) }
		return p.mark(due, start, end, handed, toSum)
	}
	if p.dim == 1 && p.task != record { // a lone number can travel itself, which spares fetching it
		offspring, sums := handDown(s.states.Get)
		p.renew(s, due, offspring, s.states.Put)
		return sums
	}
	shown := p.NewArray(p.dim, p.each)
	p.When(p.is(due), func() { p.all(func(k lanes.Index) { fill(column(shown, k), values(column(s.states, k))) }) })
	offspring, sums := handDown(p.number)
	inherit := func(k lanes.Index, parent lanes.Value) { fill(column(s.states, k), p.fetch(shown, parent)) }
	if p.task != record {
		p.renew(s, due, offspring, inherit)
		return sums
	}
	parents := p.NewArray(1, p.each+1)
	p.all(func(k lanes.Index) { parents.Put(k, p.number(k)) })
	p.renew(s, due, offspring, func(k lanes.Index, parent lanes.Value) {
		parents.Put(k, parent)
		inherit(k, parent)
	})
	parents.Put(lanes.I(p.each), p.step.Time)
	p.Write(parentSlot, parents)
	return sums
}

// offspring runs a body on each of a lane's places in turn, with what its parent hands down.
type offspring func(body func(k lanes.Index, handed lanes.Value))

func (p *program) renew(s *swarm, due lanes.Value, each offspring, inherit func(k lanes.Index, handed lanes.Value)) {
	p.When(p.is(due), func() {
		each(func(k lanes.Index, handed lanes.Value) {
			inherit(k, handed)
			s.logs.Put(k, p.evenWeight(k))
		})
	})
}

// passed returns how many points lie below a running weight, given how far into its stratum the nearest is.
func (p *program) passed(running, scale, point lanes.Value) lanes.Value {
	return p.Floor(p.MulAdd(running, scale, p.Sub(p.Const(1), point)))
}

// mark takes the place at which a lane's offspring start, and that at which each particle's end. A particle
// marks its first place with what it hands down, which is not NaN, and each place takes the last mark so far.
func (p *program) mark(due lanes.Value, start func() lanes.Value, end, handed func(lanes.Index) lanes.Value, toSum []lanes.Value) (offspring, []lanes.Value) {
	none := p.Const(math.NaN())
	marks, latest := p.State(1, p.each, lanes.Filled(p.each, math.NaN())), p.Scalar(none) // each use wipes the marks
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{start()}, func(k lanes.Index, from []lanes.Value) {
			to := end(k)
			member, place := p.locate(from[0])
			marks.Poke(lanes.IsLess(from[0], to), member, place, handed(k))
			from[0] = to
		})
	})
	_, sums := p.Scan(false, toSum...)
	follow := func(k lanes.Index, last []lanes.Value) {
		last[0] = p.Select(lanes.Missing(marks.Get(k)), last[0], marks.Get(k))
	}
	p.When(p.is(due), func() { fill(latest, p.fold([]lanes.Value{none}, follow)) })
	marked, _ := p.Scan(true, p.Select(lanes.Missing(latest.Get(first)), p.Const(0), p.Member()))
	return func(body func(lanes.Index, lanes.Value)) {
		p.fold([]lanes.Value{latest.Peek(marked[0], p.Const(0))}, func(k lanes.Index, last []lanes.Value) {
			follow(k, last)
			marks.Put(k, none)
			body(k, last[0])
		})
	}, sums
}
