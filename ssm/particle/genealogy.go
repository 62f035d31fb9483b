package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// A filter estimates its Monte Carlo error from its genealogy (Chan and Lai, 2013; Lee and Whiteley, 2018). A family is
// the descendants of some particles. Different families are nearly independent, so sums over the families j give
//
//	Var(mean)  ≈ Σⱼ (Σₙ Wⁿ·(Xⁿ - mean))², over the family's particles
//	Var(log L) ≈ Σⱼ (Σₜ gainₜ)², where a gain is what reweighting adds to the family's share of the weight
//
// The families of the first step die out, so younger ones take their place, as in the fixed-lag estimator of Olsson and
// Douc (2019). Resampling keeps the particles in order, so a family is a run of them. Its sums are differences of
// running sums, and cost nothing for each particle.

// fewestFamilies gives a steady estimate. Each lane founds one.
const fewestFamilies = 32

// estimateErrors fills in a step's status, and writes the errors of a filter's means. The team must meet for that,
// so it also finishes the resampling, and returns the sums of the lanes' squared deviations.
func (p *program) estimateErrors(
	status []lanes.Value, s *population, offspring offspringBefore, finish handover,
	imbalance lanes.Array, means, deviations []lanes.Value,
) []lanes.Value {
	older, younger := family{p.zeros(1, 4)}, family{p.zeros(1, 4)}
	p.When(p.Equals(p.now.Time, 1), func() {
		p.found(older, p.evenShare(p.span()))
		p.found(younger, p.evenShare(p.span()))
	})
	ofOlder, ofStep := p.follow(older, s, offspring)
	ofYounger, _ := p.follow(younger, s, offspring)
	gains := []lanes.Value{ofOlder, ofYounger, ofStep}
	sums := finish(slices.Concat(gains, deviations, p.batchSquares(imbalance))...)
	gains, deviations, batches := sums[:len(gains)], sums[len(gains):][:p.dim], sums[len(gains)+p.dim:]

	// The gains add up to 0, which costs the families one degree of freedom.
	families := max((p.Particles+p.perLane-1)/p.perLane, 2)
	gains = p.divided(gains, p.Const(1-1/float64(families)))
	status[varianceWord] = p.likelihoodVariance(s, older, younger, gains[0], gains[1])
	status[aloneWord] = gains[2]

	ofMeans, ofStates := p.meanVariances(batches), p.divided(deviations, s.total)
	status[roughnessWord], status[roughestWord] = p.roughest(means, ofMeans, ofStates)
	if p.task == filtering {
		p.Write(errorSlot, p.List(p.standardErrors(s, ofMeans, ofStates)...))
	}
	return deviations
}

// inflation returns what a step's estimates of variance are multiplied by. Weights are skewed, and a sample that lacks
// their tail has too small a variance. The sign of that is the largest weight's share of the sum of their squares.
// The factor keeps the coverage of the Kalman filter's answers down to 100 particles.
func (p *program) inflation(s *population) lanes.Value {
	const factor = 10
	return p.Add(p.Const(1), p.Div(p.Const(factor), s.squares))
}

// family is the descendants of the particles that a lane had at some step.
type family struct{ lanes.Array }

// The words of a family.
var (
	fromWord, toWord = lanes.I(0), lanes.I(1) // the number of its first particle, and that past its last
	shareWord        = lanes.I(2)             // of the weight, before reweighting
	gainWord         = lanes.I(3)             // the sum of its gains
)

// found makes the lane's particles a new family.
func (p *program) found(f family, share lanes.Value) {
	from, to := p.span()
	p.fill(f.Array, []lanes.Value{from, to, share, p.Const(0)})
}

// span returns the number of the lane's first particle, and that past its last.
func (p *program) span() (from, to lanes.Value) {
	return p.Min(p.number(first), p.n()), p.Min(p.number(lanes.I(p.perLane)), p.n())
}

// evenShare returns the share of some particles that all have the same weight.
func (p *program) evenShare(from, to lanes.Value) lanes.Value { return p.Div(p.Sub(to, from), p.n()) }

// follow takes a family through a step, and returns the squares of its whole gain and of this step's.
func (p *program) follow(f family, s *population, offspring offspringBefore) (whole, latest lanes.Value) {
	from, to := p.afterFirst(f.Get(fromWord)), p.afterFirst(f.Get(toWord))
	share := p.Div(p.Sub(to(s.running), from(s.running)), s.total)
	latest = p.Mul(p.Sub(share, f.Get(shareWord)), p.Sqrt(p.inflation(s)))
	whole = p.Add(f.Get(gainWord), latest)
	f.Put(gainWord, whole)
	f.Put(shareWord, share)
	p.When(p.is(s.resamples), func() {
		start, end := p.Min(offspring(from), p.n()), p.Min(offspring(to), p.n())
		p.fill(f.Array, []lanes.Value{start, end, p.evenShare(start, end), whole})
	})
	return p.Mul(whole, whole), p.Mul(latest, latest)
}

// likelihoodVariance returns that of the log-likelihood so far, given what two generations of families estimate.
// The older one's variance less the younger one's is the noise of the steps between their births, with all that it
// has done since. When the younger one has aged, that is settled, and a new generation is born.
func (p *program) likelihoodVariance(s *population, older, younger family, ofOlder, ofYounger lanes.Value) lanes.Value {
	// A longer life would see longer memory, but with fewer families. At twice this variance, about ten are left.
	const aged = 0.05
	settled := p.zeros(1, 1)
	variance := p.Add(settled.Get(first), ofOlder)
	p.When(p.Above(ofYounger, aged), func() {
		settled.Put(first, p.Max(p.Sub(variance, ofYounger), p.Const(0)))
		p.fill(older.Array, younger.Values())
		share := p.Div(p.Sub(s.running.Get(lanes.I(p.perLane)), s.running.Get(first)), s.total)
		p.found(younger, p.Select(p.is(s.resamples), p.evenShare(p.span()), share))
	})
	return variance
}

// imbalance returns Σ W over the earlier lanes, and then Σ W·(X - mean) for each element of the state. It takes their Σ w·X.
func (p *program) imbalance(s *population, sums, means []lanes.Value) lanes.Array {
	row := []lanes.Value{s.running.Get(first)}
	for d, sum := range sums {
		row = append(row, p.MulSub(row[0], means[d], sum))
	}
	return p.List(p.divided(row, s.total)...)
}

// batchSquares returns the lane's terms of overlapping batch means (Meketon and Schmeiser, 1984) along the particles.
// A batch holds whole families of every age at which they are smaller than it. Short batches give a steady
// estimate, and long ones see older kinship, so there are two widths.
func (p *program) batchSquares(imbalance lanes.Array) []lanes.Value {
	widths := []int{max(p.team/fewestFamilies, 1), p.team / 8}
	return p.ifMomentsDue(len(widths)*imbalance.Cols, func([]lanes.Value) (terms []lanes.Value) {
		for _, width := range widths {
			end := p.Add(p.Member(), p.Const(float64(width)))
			wraps := p.Flag(p.Above(end, float64(p.team-1)))
			end = p.MulSub(wraps, p.Const(float64(p.team)), end)
			for j, before := range imbalance.Values() {
				sum := p.Sub(imbalance.Gather(end, p.Const(float64(j))), before)
				if j == 0 { // The weights add up to 1, and the deviations to 0.
					sum = p.Add(sum, wraps)
				}
				terms = append(terms, p.Mul(p.Mul(sum, sum), p.Const(1/float64(width))))
			}
		}
		return terms
	})
}

// meanVariances returns the Monte Carlo variance of each mean: the larger that the two widths of batch give.
func (p *program) meanVariances(batchSquares []lanes.Value) []lanes.Value {
	variances := slices.Repeat([]lanes.Value{p.Const(0)}, p.dim)
	for sums := range slices.Chunk(batchSquares, 1+p.dim) {
		// Deviations from the estimated mean are smaller than those from the true one, by this factor.
		freedom := p.Max(p.Sub(p.Const(1), sums[0]), p.Const(math.SmallestNonzeroFloat32))
		for d, sum := range sums[1:] {
			variances[d] = p.Max(variances[d], p.Div(sum, freedom))
		}
	}
	return variances
}

// roughest returns the greatest ratio of a mean's Monte Carlo variance to its state's own, and which element has it.
func (p *program) roughest(means, ofMeans, ofStates []lanes.Value) (greatest, which lanes.Value) {
	const resolution = 1e-11 // the least spread, beside a state's size, that is more than rounding
	greatest, which = p.Const(0), p.Const(0)
	for d, mean := range means {
		rounding := p.Mul(mean, p.Const(resolution))
		ratio := p.Div(ofMeans[d], p.MulAdd(rounding, rounding, ofStates[d]))
		worse := lanes.IsLess(greatest, ratio)
		greatest, which = p.Select(worse, ratio, greatest), p.Select(worse, p.Const(float64(d)), which)
	}
	return greatest, which
}

// standardErrors returns those of the means, given their estimated variances and the states' own.
func (p *program) standardErrors(s *population, ofMeans, ofStates []lanes.Value) (errors []lanes.Value) {
	const factor = 20 // for a mean that kinship leaves with few independent particles; it is found as inflation's is
	for d, variance := range ofMeans {
		roughness := p.Min(p.Div(variance, ofStates[d]), p.Const(1))
		inflation := p.Max(p.inflation(s), p.MulAdd(roughness, p.Const(factor), p.Const(1)))
		errors = append(errors, p.Sqrt(p.Mul(variance, inflation)))
	}
	return errors
}
