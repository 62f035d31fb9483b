package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// A filter estimates its Monte Carlo error from its genealogy. Particles with different ancestors are nearly
// independent, so if W is a particle's share of the weight, the sums over families j give
//
//	Var(mean)  ≈ Σⱼ (Σ W·(x - mean))²
//	Var(log L) ≈ Σⱼ (Σₜ what weighing at step t added to the family's share)²
//
// (Chan and Lai, 2013; Lee and Whiteley, 2018). Families from the first step die out, so younger ones take their place
// (Olsson and Douc, 2019). Resampling keeps the particles in order, so a family is a run of them. Its sums are
// differences of running sums, and cost nothing for each particle.

// widening returns what a step's estimates of variance are multiplied by. Weights are skewed, and a sample that lacks
// their tail has too small a variance. The sign of that is the largest weight's share of the sum of their squares.
// The factor keeps the coverage of the Kalman filter's answers down to 100 particles.
func (p *program) widening(s *swarm) lanes.Value {
	const factor = 10
	return p.Add(p.Const(1), p.Div(p.Const(factor), s.squares))
}

// generation is a lane's family: the descendants of the particles that it had at some step.
type generation struct{ lanes.Array }

// The words of a generation.
var (
	fromWord, toWord = lanes.I(0), lanes.I(1) // the number of the family's first particle, and that past its last
	shareWord        = lanes.I(2)             // of the weight, before weighing
	gainWord         = lanes.I(3)             // what all weighing has added to that
)

// found makes the lane's particles a new family.
func (p *program) found(g generation, share lanes.Value) {
	from, to := p.span()
	fill(g.Array, []lanes.Value{from, to, share, p.Const(0)})
}

// span returns the number of the lane's first particle, and that past its last.
func (p *program) span() (from, to lanes.Value) {
	each := p.Const(float64(p.each))
	return p.Min(p.Mul(p.Member(), each), p.count()), p.Min(p.MulAdd(p.Member(), each, each), p.count())
}

// evenShare returns the share of some particles that all have the same weight.
func (p *program) evenShare(from, to lanes.Value) lanes.Value {
	return p.Div(p.Sub(to, from), p.count())
}

// follow takes a family through a step, and returns the squares of its whole gain and of this step's.
func (p *program) follow(g generation, s *swarm, due lanes.Value, l lineage) (whole, latest lanes.Value) {
	from, to := p.afterFirst(g.Get(fromWord)), p.afterFirst(g.Get(toWord))
	share := p.Div(p.Sub(to(s.running), from(s.running)), s.total)
	change := p.Mul(p.Sub(share, g.Get(shareWord)), p.Sqrt(p.widening(s)))
	gain := p.Add(g.Get(gainWord), change)
	g.Put(gainWord, gain)
	g.Put(shareWord, share)
	p.When(p.is(due), func() {
		start, end := p.Min(l(from), p.count()), p.Min(l(to), p.count())
		fill(g.Array, []lanes.Value{start, end, p.evenShare(start, end), gain})
	})
	return p.Mul(gain, gain), p.Mul(change, change)
}

// likelihoodVariance gives the variance of the log-likelihood so far, and what this step would add to it by itself.
//
// It follows two generations. The older one's variance less the younger one's is the noise of the steps between
// their births, with all that it has done since. When the younger one has aged, that is settled, and a new one is born.
func (p *program) likelihoodVariance(s *swarm, due lanes.Value, l lineage) summed {
	// A longer life would see longer memory, but with fewer families. At twice this, about ten are left.
	const aged = 0.05
	older, younger, settled := generation{p.zeros(1, 4)}, generation{p.zeros(1, 4)}, p.zeros(1, 1)
	even := p.evenShare(p.span())
	p.When(p.Equals(p.step.Time, 1), func() {
		p.found(older, even)
		p.found(younger, even)
	})
	ofOlder, ofStep := p.follow(older, s, due, l)
	ofYounger, _ := p.follow(younger, s, due, l)
	share := p.Select(p.is(due), even, p.Div(s.running.own.Get(lanes.I(p.each-1)), s.total))
	// The gains add up to 0, which costs one of the families' degrees of freedom.
	families := float64(max(roundUp(p.options.Particles, p.each)/p.each, 2))
	return summed{[]lanes.Value{ofOlder, ofYounger, ofStep}, func(sums []lanes.Value) []lanes.Value {
		sums = p.divided(sums, p.Const(1-1/families))
		variance, recent := p.Add(settled.Get(first), sums[0]), sums[1]
		p.When(p.Above(recent, aged), func() {
			settled.Put(first, p.Max(p.Sub(variance, recent), p.Const(0)))
			fill(older.Array, values(younger.Array))
			p.found(younger, share)
		})
		return []lanes.Value{variance, sums[2]}
	}}
}

// imbalance returns, for the team to look at, the share of the weight in the earlier lanes, and
// then their sum of W·(x - mean) for each element of the state. It takes their weighted sums of the states.
func (p *program) imbalance(s *swarm, sums, means []lanes.Value) lanes.Array {
	weight := laneStart(s.running)
	row := []lanes.Value{p.Div(weight, s.total)}
	for d, sum := range sums {
		row = append(row, p.Div(p.MulSub(weight, means[d], sum), s.total))
	}
	return p.List(row...)
}

// meanVariances gives the Monte Carlo variance of each mean, by overlapping batch means along the particles.
//
// A batch holds whole families of every age at which they are smaller than it. Short batches give a steady
// estimate, long ones see older kinship, and the larger estimate is taken.
func (p *program) meanVariances(imbalance lanes.Array) summed {
	widths, team := []int{max(p.team/32, 1), p.team / 8}, p.Const(float64(p.team))
	var terms []lanes.Value
	for _, width := range widths {
		end := p.Add(p.Member(), p.Const(float64(width)))
		wraps := p.Flag(p.Above(end, float64(p.team-1)))
		for j, before := range values(imbalance) {
			sum := p.Sub(imbalance.Peek(p.MulSub(wraps, team, end), p.Const(float64(j))), before)
			if j == 0 {
				sum = p.Add(sum, wraps)
			}
			terms = append(terms, p.Mul(p.Mul(sum, sum), p.Const(1/float64(width))))
		}
	}
	return summed{terms, func(sums []lanes.Value) []lanes.Value {
		variances := slices.Repeat([]lanes.Value{p.Const(0)}, p.dim)
		for batches := range slices.Chunk(sums, 1+p.dim) {
			// Deviations from the estimated mean are smaller than those from the true one, by this factor.
			freedom := p.Max(p.Sub(p.Const(1), batches[0]), p.Const(math.SmallestNonzeroFloat32))
			for d, sum := range batches[1:] {
				variances[d] = p.Max(variances[d], p.Div(sum, freedom))
			}
		}
		return variances
	}}
}

// standardErrors returns those of the means, given their estimated variances and the states' own.
func (p *program) standardErrors(s *swarm, ofMeans, ofStates []lanes.Value) (errors []lanes.Value) {
	const factor = 20 // for a mean that kinship leaves with few independent particles; it is found as widening's is
	for d, variance := range ofMeans {
		roughness := p.Min(p.Div(variance, ofStates[d]), p.Const(1))
		widening := p.Max(p.widening(s), p.MulAdd(roughness, p.Const(factor), p.Const(1)))
		errors = append(errors, p.Sqrt(p.Mul(variance, widening)))
	}
	return errors
}
