package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// sorted reports whether the scheme's points come in order.
func (p *program) sorted() bool {
	return p.options.Scheme == Systematic || p.options.Scheme == Stratified
}

// resample replaces the particles if that is due. Since the team must meet anyway, it also sums some values over it.
func (p *program) resample(s *swarm, due lanes.Value, toSum []lanes.Value) []lanes.Value {
	if p.sorted() && p.dim == 1 && p.task != record { // a lone number can travel itself, which spares fetching it
		offspring, sums := p.byPlaces(s, due, s.states.Get, toSum)
		p.renew(s, due, offspring, s.states.Put)
		return sums
	}
	shown := p.NewArray(p.dim, p.each)
	p.When(p.is(due), func() { p.all(func(k lanes.Index) { fill(column(shown, k), values(column(s.states, k))) }) })
	offspring, sums := p.parents(s, due, toSum)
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

// parents hands down their numbers.
func (p *program) parents(s *swarm, due lanes.Value, toSum []lanes.Value) (offspring, []lanes.Value) {
	if p.sorted() {
		return p.byPlaces(s, due, p.number, toSum)
	}
	return p.bySearch(s, due, toSum)
}

// byPlaces is for sorted points, one in each stratum.
func (p *program) byPlaces(s *swarm, due lanes.Value, handed func(lanes.Index) lanes.Value, toSum []lanes.Value) (offspring, []lanes.Value) {
	points, scale := p.random(philox.Resampling, p.Const(0)).Sequence(), p.Div(p.count(), s.total)
	passed := func(running lanes.Value) lanes.Value {
		running, stratum := p.Add(s.before, running), p.Const(0)
		if p.options.Scheme == Stratified {
			stratum = p.Floor(p.Mul(running, scale))
		}
		return p.passed(running, scale, points(stratum))
	}
	return p.mark(due, func() lanes.Value { return passed(p.Const(0)) }, func(k lanes.Index) lanes.Value { return passed(s.running.Get(k)) }, handed, toSum)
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

// bySearch draws each parent by itself. The residual scheme first gives each particle the whole part of its share.
func (p *program) bySearch(s *swarm, due lanes.Value, toSum []lanes.Value) (offspring, []lanes.Value) {
	running, own := p.NewArray(1, 2*p.each), p.List(p.Const(0), p.Const(0)) // of the fractions, then the whole parts
	p.When(p.is(due), func() {
		fill(own, p.fold(values(own), func(k lanes.Index, sums []lanes.Value) {
			share, whole := p.Mul(s.weights.Get(k), p.Div(p.count(), s.total)), p.Const(0)
			if p.options.Scheme == Residual {
				whole = p.Floor(share)
			}
			sums[0], sums[1] = p.Add(sums[0], p.Sub(share, whole)), p.Add(sums[1], whole)
			running.Put(k, sums[0])
			running.Put(k.Plus(lanes.I(p.each)), sums[1])
		}))
	})
	before, all := p.Scan(false, slices.Concat(values(own), toSum)...)
	p.When(p.is(due), func() {
		p.all(func(k lanes.Index) {
			for half, offset := range before[:2] {
				at := k.Plus(lanes.I(half * p.each))
				running.Put(at, p.Add(offset, running.Get(at)))
			}
		})
	})
	p.Scan(false)
	random := p.random(philox.Resampling, p.Member())
	return func(body func(lanes.Index, lanes.Value)) {
		p.all(func(k lanes.Index) {
			sure := lanes.IsLess(p.number(k), all[1])
			target := p.Select(sure, p.Add(p.number(k), p.Const(0.5)), p.Mul(random.Uniform(), all[0]))
			body(k, p.search(running, p.Select(sure, p.Const(float64(p.each)), p.Const(0)), target))
		})
	}, all[2:]
}

// search returns the first particle whose running sum, from an offset in its lane's vector,
// reaches a positive target. So it never finds one that has no weight.
func (p *program) search(running lanes.Array, offset, target lanes.Value) lanes.Value {
	bisect := func(n int, sum func(at lanes.Value) lanes.Value) lanes.Value {
		at := p.Const(0)
		for ; n > 1; n -= n / 2 {
			at = p.Select(lanes.IsLess(sum(p.Add(at, p.Const(float64(n/2-1)))), target), p.Add(at, p.Const(float64(n/2))), at)
		}
		return at
	}
	member := bisect(p.team, func(member lanes.Value) lanes.Value {
		return running.Peek(member, p.Add(offset, p.Const(float64(p.each-1))))
	})
	k := bisect(p.each, func(k lanes.Value) lanes.Value { return running.Peek(member, p.Add(offset, k)) })
	return p.MulAdd(member, p.Const(float64(p.each)), k)
}
