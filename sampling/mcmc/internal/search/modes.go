package search

// An optimum's height says little of its mass, and the neck of a funnel is an optimum that the mass is far from.
// So optima are screened by the Laplace approximation, and a pilot, one short chain, then samples round each that is left.

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// widest is the greatest scale that is measured, and its inverse the least.
const widest = 1e18

// laplace fits a diagonal Gaussian at an optimum. It bisects for the stride at which the log-density has fallen by 2 on
// both sides, which is two standard deviations. Of many coordinates, neighbours move together and share a scale.
func (s *Search) laplace(o *optimum) {
	const maxGroups, bisections, fall = 16, 9, 2 // The scales are then right within a tenth.
	groups := min(s.Dim, maxGroups)
	o.scale = metric.Identity(s.Dim)
	s.lockstep(groups, func(g int, evaluate evaluator) {
		from, to := g*s.Dim/groups, (g+1)*s.Dim/groups
		v := make([]float64, s.Dim)
		for j := from; j < to; j++ {
			v[j] = math.Copysign(1, uniform(s.random))
		}
		stride, factor := 1.0, widest
		for range bisections {
			sides := evaluate(step(o.X, stride, v), step(o.X, -stride, v))
			factor = math.Sqrt(factor)
			if max(sides[0].LogDensity, sides[1].LogDensity) > o.LogDensity-fall {
				stride *= factor
			} else {
				stride /= factor
			}
		}
		floats.Scale(stride*floats.Norm(v, 2)/2, o.scale.Scales[from:to])
	})
	o.logMass = o.LogDensity + o.scale.LogDet()

	// In a funnel's neck a climb can stall on a slope. At a true top, even a cusp, the gradient is at most about 1 in these scales.
	const steep = 4
	for j, slope := range o.Gradient {
		o.converged = o.converged && math.Abs(slope)*o.scale.Scales[j] < steep
	}
}

// degenerate reports whether an optimum is no wider than rounding. It is then the very
// end of a funnel's neck, where a scale has underflowed and the density means nothing.
func (o *optimum) degenerate() bool {
	for j, scale := range o.scale.Scales {
		if scale < max(1e-14*math.Abs(o.X[j]), 100/widest) {
			return true
		}
	}
	return false
}

// onPlateau reports whether a place is below the highest optimum, and in some coordinate is absurdly farther out or wider.
// Under flat priors a curve's likelihood levels off, as when a rate grows without limit. Such a plateau has no finite
// mass, and chains that started there would show nothing of the optimum. Its height is noted, for a warning.
func (s *Search) onPlateau(logDensity float64, centre, scales []float64) bool {
	top := s.highest
	if top == nil || logDensity > top.LogDensity-1 {
		return false
	}
	for j, scale := range scales {
		if math.Abs(centre[j])+scale > LargestScale*(1+math.Abs(top.X[j])+top.scale.Scales[j]) {
			s.plateau = max(s.plateau, logDensity)
			return true
		}
	}
	return false
}

// candidates returns the optima that may hold some of the mass, the heaviest first.
func (s *Search) candidates() (found []*optimum) {
	// A diagonal Gaussian misses what correlations add, which may be a few units of log for each coordinate.
	doubt, heaviest := 20+2*float64(s.Dim), impossible
	s.highest, s.plateau = nil, impossible
	for _, o := range s.optima {
		if o.LogDensity+float64(s.Dim)*math.Log(widest) < heaviest-doubt {
			break
		} else if len(found) > 0 && s.spent(0.75) {
			s.cut = s.cut || o.converged
			continue
		}
		s.laplace(o)
		if !o.degenerate() && !s.onPlateau(o.LogDensity, o.X, o.scale.Scales) {
			s.highest = cmp.Or(s.highest, o)
			found = append(found, o)
			heaviest = max(heaviest, o.logMass)
		}
	}
	slices.SortStableFunc(found, func(a, b *optimum) int { return cmp.Compare(b.logMass, a.logMass) })
	return slices.DeleteFunc(found, func(o *optimum) bool { return o.logMass < heaviest-doubt })
}

// components returns what pilots find from the candidates, and from a chain's random start.
func (s *Search) components(candidates []*optimum, start Point) (found []*component) {
	// A pilot costs a sixteenth of a default run, so a costly density has few. So have the
	// candidates that did not converge, which are mostly depths of one neck.
	pilots := map[bool]int{true: max(6, 8*s.CheapCost/s.WarmupCost), false: 2}
	add := func(c *component) {
		if c != nil && numeric.Finite(c.logMass) && !s.onPlateau(slices.MaxFunc(c.draws, byDensity).LogDensity, c.mean, c.spread().Scales) {
			found = append(found, c)
		}
	}
	for _, o := range candidates {
		if s.Noisy { // The optimiser's estimate was the luckiest of many, and no pilot would seem to have reached it.
			if fresh := s.evaluate(o.X)[0]; fresh.Possible() {
				o.Point = fresh
			}
		}
		if pilots[o.converged] > 0 && !anyCovers(found, o) && (found == nil || !s.spent(1)) {
			pilots[o.converged]--
			add(s.pilot(Plan{Starts: []Point{o.Point}, Metric: &o.scale, Gentle: o.converged}, candidates))
		}
		// A candidate that had no pilot, or whose pilot left it, still counts for the mass that is there.
		if o.converged && !anyCovers(found, o) {
			add(s.importanceSample(o))
		}
	}
	// The climbs may have run down a funnel's neck, and the mass is then where a chain goes.
	if c := s.pilot(Plan{Starts: []Point{start}}, candidates); c != nil {
		c.fromInit = true
		add(c)
	}
	return found
}

// mode is some components that no valley parts, the heaviest first. That one's mass is the mode's, since they overlap.
type mode []*component

// modes groups components into modes, the heaviest first.
func (s *Search) modes(found []*component, candidates []*optimum) (modes []mode) {
	const negligible = 1e-3 // Such a share of the mass would move no quantile of the summary.
	slices.SortStableFunc(found, func(a, b *component) int { return cmp.Compare(b.logMass, a.logMass) })
	found = slices.DeleteFunc(slices.Clone(found), func(c *component) bool { return c.logMass < found[0].logMass+math.Log(negligible) })
	var centres []Point // of the modes
	for _, c := range found {
		if slices.ContainsFunc(found, func(other *component) bool { return c.neckOf(other, candidates) }) {
			continue
		}
		centre, k := s.evaluate(c.mean)[0], 0
		for k < len(modes) && c.apart(modes[k][0]) && s.valleyBetween(s.evaluate, centre, centres[k]) {
			k++
		}
		if k == len(modes) {
			modes = append(modes, nil)
			centres = append(centres, centre)
		}
		modes[k] = append(modes[k], c)
	}
	return modes
}

// incomplete reports whether a better optimum is likely to have been missed. Optima that only one climb
// came to suggest as many that none did (Good, 1953), which matters unless the best stands out from them all.
func (s *Search) incomplete(heaviest *optimum, found []*component) bool {
	const many = 8
	others := slices.DeleteFunc(slices.Clone(s.optima), func(o *optimum) bool {
		return !o.converged || o == heaviest || anyCovers(found, o)
	})
	if len(others) < many {
		return false
	}
	// If the heights had an exponential tail, the best would seldom lead the upper quartile by five times the interquartile range.
	upper, lower := others[len(others)/4].LogDensity, others[3*len(others)/4].LogDensity
	if heaviest.LogDensity-upper > 5*(upper-lower) {
		return false
	}
	rival := func(o *optimum) bool { return o.hits < 2 && o.LogDensity > heaviest.LogDensity-HopelessGap(s.Dim) }
	return rival(heaviest) || slices.ContainsFunc(others[:many], rival)
}
