package particle

import (
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// multinomial draws n independent points in order, as Sᵢ/Sₙ₊₁, where S is the running sum of exponential gaps.
// The residual scheme first gives each particle the whole part of its share, and draws only the rest.
func (p *program) multinomial(s *swarm, due lanes.Value) lineage {
	const whole, fraction, gap = 0, 1, 2
	random, own := p.random(philox.Resampling, p.Member()), p.List(p.Const(0), p.Const(0), p.Const(0))
	running := []lanes.Array{p.NewArray(1, p.each), p.NewArray(1, p.each), p.NewArray(1, p.each)}
	p.When(p.is(due), func() {
		fill(own, p.fold(values(own), func(k lanes.Index, sums []lanes.Value) {
			share, sure := p.Mul(s.weights.Get(k), p.Div(p.count(), s.total)), p.Const(0)
			if p.options.Scheme == Residual {
				sure = p.Floor(share)
			}
			sums[whole] = p.Add(sums[whole], sure)
			sums[fraction] = p.Add(sums[fraction], p.Sub(share, sure))
			sums[gap] = p.Sub(sums[gap], p.Log(random.Uniform()))
			for i, sum := range sums {
				running[i].Put(k, sum)
			}
		}))
	})
	before, all := p.Scan(false, values(own)...)
	sums := make([]cumulative, len(running))
	for i := range sums {
		sums[i] = cumulative{running[i], p.Scalar(before[i])}
	}
	p.Scan(false)

	drawn := p.Sub(p.count(), all[whole])
	last := p.afterFirst(drawn)(sums[gap])
	shared := p.random(philox.Resampling, p.Const(float64(p.team))) // an item that is no lane's
	scale := p.Div(p.Sub(last, p.Log(shared.Uniform())), all[fraction])
	return func(at boundary) lanes.Value {
		target := p.Mul(at(sums[fraction]), scale)
		return p.Add(at(sums[whole]), p.Select(lanes.IsLess(last, target), drawn, p.countBelow(sums[gap], target)))
	}
}

// countBelow returns at how many particles a running sum is below a target, which its total must reach.
func (p *program) countBelow(c cumulative, target lanes.Value) lanes.Value {
	bisect := func(n int, below func(count lanes.Value) lanes.Test) lanes.Value {
		count := p.Const(0)
		for ; n > 1; n -= n / 2 {
			more := p.Add(count, p.Const(float64(n/2)))
			count = p.Select(below(more), more, count)
		}
		return count
	}
	member := bisect(p.team, func(count lanes.Value) lanes.Test { return lanes.IsLess(c.before.Peek(count, p.Const(0)), target) })
	before := c.before.Peek(member, p.Const(0))
	k := bisect(p.each, func(count lanes.Value) lanes.Test {
		return lanes.IsLess(p.Add(before, c.own.Peek(member, p.Sub(count, p.Const(1)))), target)
	})
	return p.MulAdd(member, p.Const(float64(p.each)), k)
}
