package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// Plan is how chains begin warm-up.
type Plan struct {
	Starts []Point        // by chain
	Metric *metric.Metric // nil if nothing is known of the scales
	// Gentle says that the first step size is about right. The usual bold search for one could throw a chain out of its mode.
	Gentle bool

	Modes  []Mode // the heaviest first; nil unless there are several
	ModeOf []int  // by chain, if there are

	Incomplete bool // a better optimum may well have been missed
	// PlateauGap, unless it is 0, says that the log-density levels off only this far below its peak.
	PlateauGap float64
}

// Mode is one of several.
type Mode struct {
	Mass  float64 // its share
	Draws []Point
	gaussian
}

// Scales returns about the standard deviation of each coordinate.
func (m Mode) Scales() []float64 { return m.scale.Scales }

// Nearest returns the mode whose Gaussian, times its mass, is the highest at a position.
func (p Plan) Nearest(x []float64) int {
	heights := make([]float64, len(p.Modes))
	for k, m := range p.Modes {
		heights[k] = math.Log(m.Mass) + m.logDensity(x)
	}
	return floats.MaxIdx(heights)
}

// Plan looks for modes. The chains keep their random starts if those lead to the only one that matters.
func (s *Search) Plan(starts []Point) (Plan, error) {
	s.firstRound()
	// No climb converges in the neck of a funnel, so that does not count as a second optimum.
	converged := slices.DeleteFunc(slices.Clone(s.optima), func(o *optimum) bool { return !o.converged })
	p := s.plan(starts, len(converged) > 1)
	return p, s.err
}

// Replan also climbs from the positions of chains that have found what the search missed. Those are in order of density.
func (s *Search) Replan(starts []Point, positions [][]float64) (Plan, error) {
	xs := make([][]float64, min(len(positions), firstStarts, s.maxStarts()))
	for i := range xs {
		xs[i] = positions[i*(len(positions)-1)/(len(xs)-1)]
	}
	s.roundFrom(xs)
	p := s.plan(starts, true)
	return p, s.err
}

// manyCoordinates is more than a climb takes steps.
const manyCoordinates = 50

func (s *Search) plan(starts []Point, multimodal bool) Plan {
	p := Plan{Starts: starts}
	// With a gradient, warm-up needs no help to climb the only optimum.
	easy := func(optima []*optimum) bool {
		return len(optima) == 1 && optima[0].fromInit && !multimodal && s.HasGradient
	}
	if len(s.optima) == 0 || easy(s.optima) {
		return p
	}
	if multimodal {
		s.moreRounds()
	}
	candidates := s.candidates()
	multimodal = multimodal || s.plateau > impossible // A chain might stray there too.
	// Where no candidate is a top, the ends are places on a slope or in a funnel's neck, and pilots would only repeat warm-up.
	unfinished := s.HasGradient && s.Dim > manyCoordinates && s.plateau == impossible &&
		!slices.ContainsFunc(candidates, func(o *optimum) bool { return o.converged }) &&
		slices.ContainsFunc(candidates, func(o *optimum) bool { return o.fromInit })
	if len(candidates) == 0 || easy(candidates) || unfinished {
		return p
	}

	var modes []mode
	// One candidate needs no pilot if it is surely no funnel's neck, and none is above it. An estimate is too costly for one.
	o := candidates[0]
	sure := s.HasGradient && o.converged && o.fromInit && o == s.optima[0]
	if len(candidates) == 1 && (sure || s.Noisy) {
		p = s.approach(starts, o, multimodal)
	} else {
		modes = s.modes(s.components(candidates, starts[0]), candidates)
		if len(modes) == 0 {
			return p
		}
		reached := slices.ContainsFunc(modes[0], func(c *component) bool { return c.fromInit })
		if len(modes) > 1 || multimodal || s.plateau > impossible || !reached {
			p = s.startInModes(modes, len(starts))
		} else if !s.HasGradient {
			p.Metric = &modes[0][0].scale // A random walk is slow to learn scales.
		}
	}
	p.Incomplete = s.cut || s.incomplete(candidates[0], slices.Concat(modes...))
	// Two flat parameters of the largest scale would outweigh the optimum from this far below.
	if gap := s.highest.LogDensity - s.plateau; gap < 2*math.Log(LargestScale) {
		p.PlateauGap = gap
	}
	return p
}

// approach halves the starts' distances from the only optimum that matters. Among others, they must come well within it.
func (s *Search) approach(starts []Point, o *optimum, multimodal bool) Plan {
	const halvings = 60
	gap := HopelessGap(s.Dim)
	if multimodal || !s.Noisy {
		gap = 2 * float64(s.Dim) // two standard deviations in every coordinate
	}
	floor := s.evaluate(o.X)[0].LogDensity - gap // The optimiser's own estimate was the luckiest of many.
	near := slices.Clone(starts)
	s.lockstep(len(near), func(chain int, evaluate evaluator) {
		for try := 1; try <= halvings && near[chain].LogDensity < floor; try++ {
			if p := evaluate(along(o.X, starts[chain].X, math.Ldexp(1, -try)))[0]; p.LogDensity > near[chain].LogDensity {
				near[chain] = p
			}
		}
	})
	return Plan{Starts: near, Metric: &o.scale, Gentle: !s.Noisy}
}

// startInModes shares the chains among the modes. Each starts at a pilot's draw, moved out from the mean so as to
// double the variance, since R-hat needs starts that are more spread than the posterior (Gelman and Rubin, 1992).
func (s *Search) startInModes(modes []mode, chains int) Plan {
	shares := make([]float64, len(modes))
	for k, m := range modes {
		shares[k] = math.Exp(m[0].logMass - modes[0][0].logMass)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	modeOf, placed := apportion(shares, chains), make([]int, len(modes))
	draws, xs := make([]Point, chains), make([][]float64, chains)
	for chain, k := range modeOf {
		c := modes[k][placed[k]%len(modes[k])]
		placed[k]++
		draws[chain] = c.draws[s.random.IntN(len(c.draws))]
		xs[chain] = along(c.mean, draws[chain].X, math.Sqrt2)
	}
	p := Plan{Starts: s.evaluate(xs...), Metric: &modes[0][0].scale, Gentle: true}
	for chain, start := range p.Starts {
		if start.LogDensity < draws[chain].LogDensity-HopelessGap(s.Dim) { // It has left the support, or a curved ridge.
			p.Starts[chain] = draws[chain]
		}
	}
	if len(modes) > 1 {
		p.ModeOf = modeOf
		for k, m := range modes {
			p.Modes = append(p.Modes, Mode{shares[k], m[0].draws, m[0].gaussian})
		}
	}
	return p
}

// apportion returns the mode of each chain. Every mode of a twentieth of the mass gets one while they last,
// so that R-hat shows it. Each other chain goes to the mode that is furthest below its share.
func apportion(shares []float64, chains int) []int {
	const visible = 0.05
	modeOf, owed := make([]int, chains), make([]float64, len(shares))
	for chain := range modeOf {
		floats.Add(owed, shares)
		if chain < len(shares) && shares[chain] >= visible {
			modeOf[chain] = chain
		} else {
			modeOf[chain] = floats.MaxIdx(owed)
		}
		owed[modeOf[chain]]--
	}
	return modeOf
}
