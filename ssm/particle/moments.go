package particle

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// summed is some values that come of sums over the team. Several wait for one meeting.
type summed struct {
	terms []lanes.Value // this lane's
	then  func(sums []lanes.Value) []lanes.Value
}

// sumAll returns the values of each, given a way to sum over the team.
func sumAll(all []summed, meet func(terms []lanes.Value) []lanes.Value) (results [][]lanes.Value) {
	var terms []lanes.Value
	for _, s := range all {
		terms = append(terms, s.terms...)
	}
	sums := meet(terms)
	for _, s := range all {
		results = append(results, s.then(sums[:len(s.terms)]))
		sums = sums[len(s.terms):]
	}
	return results
}

// givesMoments reports whether the task's results hold them. Other tasks need them only to check the filter.
func (p *program) givesMoments() bool { return p.task == filter || p.task == backward }

func (p *program) needsMoments() bool { return p.givesMoments() || !p.options.Unchecked }

// checkEvery is the steps between the moments that only check a filter. Particles that have
// lost the state stay lost for longer, and a sudden collapse shows in the effective sample size.
const checkEvery = 4

// weighted returns the lane's sum of weight·f(state) for each element of the state. They are 0 at a step that needs none.
func (p *program) weighted(states, weights lanes.Array, f func(d int, x lanes.Value) lanes.Value) []lanes.Value {
	if !p.needsMoments() {
		return nil
	}
	zeros := slices.Repeat([]lanes.Value{p.Const(0)}, p.dim)
	sum := func() []lanes.Value {
		return p.fold(zeros, func(k lanes.Index, sums []lanes.Value) {
			for d, x := range values(column(states, k)) {
				w := weights.Get(k)
				sums[d] = p.MulAdd(w, p.Select(p.is(w), f(d, x), w), sums[d]) // a state without weight may be NaN
			}
		})
	}
	if p.givesMoments() {
		return sum()
	}
	sums, turn := p.List(zeros...), p.Mul(p.step.Time, p.Const(1.0/checkEvery))
	p.When(lanes.IsEqual(turn, p.Floor(turn)), func() { fill(sums, sum()) })
	return values(sums)
}

func itself(_ int, x lanes.Value) lanes.Value { return x }

func (p *program) divided(sums []lanes.Value, total lanes.Value) (shares []lanes.Value) {
	for _, sum := range sums {
		shares = append(shares, p.Div(sum, total))
	}
	return shares
}

// variances gives those of the states about their means. total is the team's sum of the weights.
func (p *program) variances(states, weights lanes.Array, total lanes.Value, means []lanes.Value) summed {
	squares := p.weighted(states, weights, func(d int, x lanes.Value) lanes.Value {
		deviation := p.Sub(x, means[d])
		return p.Mul(deviation, deviation)
	})
	return summed{squares, func(sums []lanes.Value) []lanes.Value { return p.divided(sums, total) }}
}

// roughest returns the greatest ratio of a mean's Monte Carlo variance to the state's own variance, and which element has it.
func (p *program) roughest(means, variances, errors []lanes.Value) []lanes.Value {
	greatest, which := p.Const(0), p.Const(0)
	for d, mean := range means {
		rounding := p.Mul(mean, p.Const(resolution))
		ratio := p.Div(errors[d], p.MulAdd(rounding, rounding, variances[d]))
		worse := lanes.IsLess(greatest, ratio)
		greatest, which = p.Select(worse, ratio, greatest), p.Select(worse, p.Const(float64(d)), which)
	}
	return []lanes.Value{greatest, which}
}
