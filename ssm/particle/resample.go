package particle

import (
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// resample replaces the particles if that is due. Since the team must meet anyway, it also sums some values over it.
func (p *program) resample(s *swarm, due lanes.Value, toSum []lanes.Value) (sums []lanes.Value) {
	shown, parents := p.NewArray(p.dim, p.each), p.NewArray(1, p.each+1)
	p.When(p.is(due), func() { p.all(func(k lanes.Index) { fill(column(shown, k), values(column(s.states, k))) }) })
	choose := p.byPlaces
	if p.options.Scheme == Residual || p.options.Scheme == Multinomial {
		choose = p.bySearch
	}
	parent, sums := choose(s, due, toSum)
	if p.task == record {
		p.all(func(k lanes.Index) { parents.Put(k, p.number(k)) })
	}
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{p.Const(0)}, func(k lanes.Index, last []lanes.Value) {
			last[0] = parent(k, last[0])
			parents.Put(k, last[0])
			fill(column(s.states, k), p.fetch(shown, last[0]))
			s.logs.Put(k, p.evenWeight(k))
		})
	})
	if p.task == record {
		parents.Put(lanes.I(p.each), p.step.Time)
		p.Write(parentSlot, parents)
	}
	return sums
}

// chooser returns the parent of a lane's k-th particle, given that of the one before.
type chooser func(k lanes.Index, last lanes.Value) lanes.Value

// byPlaces is for sorted points, one in each stratum. A particle's running weight says where its
// offspring start, so it marks that place with its number, and each place takes the last mark so far.
func (p *program) byPlaces(s *swarm, due lanes.Value, toSum []lanes.Value) (chooser, []lanes.Value) {
	points, scale := p.random(philox.Resampling, p.Const(0)).Sequence(), p.Div(p.count(), s.total)
	passed := func(running lanes.Value) lanes.Value { // how many points lie below
		at := p.Mul(p.Add(s.before, running), scale)
		whole, stratum := p.Floor(at), p.Const(0)
		if p.options.Scheme == Stratified {
			stratum = whole
		}
		return p.Min(p.Add(whole, p.Flag(lanes.IsLess(points(stratum), p.Sub(at, whole)))), p.count())
	}
	marks := p.zeros(1, p.each) // which each use leaves as zeros
	p.When(p.is(due), func() {
		p.fold([]lanes.Value{passed(p.Const(0))}, func(k lanes.Index, from []lanes.Value) {
			to := passed(s.running.Get(k))
			member, place := p.locate(from[0])
			marks.Poke(lanes.IsLess(from[0], to), member, place, p.number(k))
			from[0] = to
		})
	})
	_, sums := p.Scan(false, toSum...)
	latest := p.Scalar(p.Const(0))
	p.When(p.is(due), func() { latest.Put(first, p.Over(p.each, lanes.Largest, marks.Get)) })
	earlier, _ := p.Scan(true, latest.Get(first))
	return func(k lanes.Index, last lanes.Value) lanes.Value {
		parent := p.Max(p.Max(marks.Get(k), earlier[0]), last)
		marks.Put(k, p.Const(0))
		return parent
	}, sums
}

// bySearch draws each parent by itself. The residual scheme first gives each particle the whole part of its share.
func (p *program) bySearch(s *swarm, due lanes.Value, toSum []lanes.Value) (chooser, []lanes.Value) {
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
	return func(k lanes.Index, _ lanes.Value) lanes.Value {
		sure := lanes.IsLess(p.number(k), all[1])
		target := p.Select(sure, p.Add(p.number(k), p.Const(0.5)), p.Mul(random.Uniform(), all[0]))
		return p.search(running, p.Select(sure, p.Const(float64(p.each)), p.Const(0)), target)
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
