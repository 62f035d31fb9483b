package search

// Multistart optimisation climbs from starts of many sizes, and clusters the ends into distinct optima. Most densities
// show one in the first round. Where there are more, further rounds go on until each high one has been reached often.
// Half of such a round starts at random. Each other start is the best of many points that differ from a known optimum in a
// coordinate or two, which is iterated local search (Lourenço, Martin and Stützle, 2003).
//
// Two points are at different optima if the density somewhere between them is below both: the hill-valley test
// (Ursem, 1999). It never splits a log-concave density, however far from the top the points are.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// Half of the first starts are like a chain's, so a basin that holds a quarter of those is missed once in a hundred times.
const firstStarts = 32

// radii are those of the starts, in turn.
var radii = []float64{initRadius, 10, initRadius, 100, 2 * initRadius, 1e4, 0.1, 1e6}

// optimum is the end of a local optimisation. After clustering, the highest end of a cluster stands for all.
type optimum struct {
	Point
	converged bool
	fromInit  bool     // some climb to it started as a chain does
	parent    *optimum // that it started near
	hits      int      // the climbs that came to it from elsewhere
	known     bool     // it has been told from the other known optima

	// Its Laplace approximation.
	scale   metric.Metric
	logMass float64
}

// maxStarts keeps the memories of a round's optimisers within about 32 MiB.
func (s *Search) maxStarts() int { return max(1<<18/s.Dim, 4) }

// roundSize returns the starts of a round, and the evaluations of each.
// They cost at most an eighth of warm-up, or a quarter where that allows only a few.
func (s *Search) roundSize() (starts, evaluations int) {
	const steps, sweeps, fewest = 40, 8, 8 // These tell optima apart, though they may not reach the top.
	evaluations = steps
	if !s.HasGradient {
		evaluations = sweeps * (s.Dim + 1) * lineSearchCost
	}
	budget := s.within(s.WarmupCost/8, 1.0/8)
	starts = min(max(budget/evaluations, fewest), firstStarts, s.maxStarts())
	return starts, min(evaluations, 1+2*budget/starts)
}

// firstRound finds the first optima.
func (s *Search) firstRound() {
	n, evaluations := s.roundSize()
	starts := s.scatter(n)
	// In a few dimensions, the best of many points may land on a spike that no climb would meet.
	for i := 0; i < n/8 && s.Dim <= 4; i++ {
		best := s.best(max(evaluations, s.CheapCost/1000), func() []float64 { return s.inCube(math.Ldexp(initRadius, 2*i), s.random) })
		starts = append(starts, &optimum{Point: best})
	}
	s.round(starts)

	// From outside, every climb comes to the same one of several tiny modes, so some start at the best optimum's own size.
	const tiny = initRadius / 4.0 // Few starts are smaller.
	if len(s.optima) == 0 {
		return
	}
	sizes := minus(s.optima[0].X, s.centre)
	if !slices.ContainsFunc(sizes, func(x float64) bool { return math.Abs(x) < tiny }) {
		return
	}
	xs := make([][]float64, n/4)
	for i := range xs {
		factor := 4*(float64(i)+0.5)/float64(len(xs)) - 2 // The first is opposite the optimum, and the last beyond it.
		xs[i] = step(s.centre, 1, mapped(sizes, func(size float64) float64 { return size * (factor + uniform(s.random)/2) }))
	}
	s.roundFrom(xs)
}

// moreRounds goes on until the search is thorough or has cost half of warm-up. A cheap density may
// have more. It always has some, unless most starts came to an optimum that is hopelessly far above the rest.
func (s *Search) moreRounds() {
	n, tries := s.roundSize()
	least, most := s.evaluations+s.CheapCost/8, s.evaluations+s.within(max(s.WarmupCost/2, s.CheapCost), 1.0/3)
	if o := s.optima; len(o) > 1 && o[0].hits > n*3/4 && o[0].LogDensity-o[1].LogDensity > HopelessGap(s.Dim) {
		least = 0
	} else if s.dominated() {
		least = s.evaluations + s.CheapCost/32
	}
	for ; s.err == nil && (s.evaluations < least || s.evaluations < most && !s.thorough()); tries *= 2 {
		starts := s.scatter(n)
		tries = min(tries, max((most-s.evaluations)/n, 1), MaxBatch(s.Dim))
		for range n {
			starts = append(starts, s.perturb(tries))
		}
		s.round(starts)
	}
}

// clearLead is a gap in log-density that leaves the lower of two like optima next to no mass.
func (s *Search) clearLead() float64 { return 5 + 2*float64(s.Dim) }

// dominated reports whether nearly every climb has come to an optimum with a clear lead.
func (s *Search) dominated() bool {
	climbs := 0
	for _, o := range s.optima {
		climbs += o.hits
	}
	o := s.optima
	return len(o) > 1 && o[0].hits > climbs*3/4 && o[0].LogDensity-o[1].LogDensity > s.clearLead()
}

// thorough reports whether every high optimum has been reached often. One with a basin like
// theirs would then have been missed by a chance of e⁻⁶. Beside one that dominates, the
// strays are mostly points of a plateau, which are never reached twice.
func (s *Search) thorough() bool {
	const often = 6
	return s.dominated() || !slices.ContainsFunc(s.optima, func(o *optimum) bool {
		return o.converged && o.hits < often && o.LogDensity > s.optima[0].LogDensity-HopelessGap(s.Dim)
	})
}

// scatter returns starts in pairs on opposite sides of the centre. An impossible one is drawn in toward that.
func (s *Search) scatter(n int) []*optimum {
	const quarterings = 12 // from the largest radius to under the smallest
	xs, starts := make([][]float64, n), make([]*optimum, n)
	for i := range xs {
		if i%2 == 0 {
			xs[i] = s.inCube(radii[i/2%len(radii)], s.random)
		} else {
			xs[i] = along(s.centre, xs[i-1], -1)
		}
	}
	s.lockstep(n, func(i int, evaluate evaluator) {
		p := firstPossible(evaluate, quarterings, func(try int) []float64 { return along(s.centre, xs[i], math.Ldexp(1, -2*try)) })
		starts[i] = &optimum{Point: p, fromInit: floats.Distance(p.X, s.centre, math.Inf(1)) <= initRadius}
	})
	return starts
}

// perturb returns the best of some points that differ from a high optimum in one or two coordinates.
// That scans a period, say, while the other parameters stay sensible.
func (s *Search) perturb(tries int) *optimum {
	const parents = 8
	high := func() *optimum { return s.optima[s.random.IntN(min(len(s.optima), parents))] }
	parent := high()
	axes := []int{s.random.IntN(s.Dim), s.random.IntN(s.Dim)}[:1+s.random.IntN(2)]
	return &optimum{parent: parent, Point: s.best(tries, func() []float64 {
		x := slices.Clone(parent.X)
		for _, j := range axes {
			// Half the radii are about the size that the optima have in this coordinate.
			radius := radii[s.random.IntN(len(radii))]
			if s.random.IntN(2) == 0 {
				radius = 2 * math.Abs(high().X[j]-s.centre[j])
			}
			x[j] = s.centre[j] + radius*uniform(s.random)
		}
		return x
	})}
}

func (s *Search) roundFrom(xs [][]float64) {
	var starts []*optimum
	for _, p := range s.evaluate(xs...) {
		starts = append(starts, &optimum{Point: p})
	}
	s.round(starts)
}

// round adds the optima that some starts climb to.
func (s *Search) round(starts []*optimum) {
	const longer = 4 // times the evaluations, for the few that may be different optima
	_, evaluations := s.roundSize()
	starts = slices.DeleteFunc(starts, func(o *optimum) bool { return !o.Possible() })
	for _, o := range starts {
		o.hits = 1
	}
	s.optimise(starts, evaluations)
	s.cluster(slices.Concat(s.optima, starts))
	unsure := slices.DeleteFunc(slices.Clone(s.optima), func(o *optimum) bool { return o.converged || o.known })
	if len(unsure) > 0 && (len(s.optima) > 1 || !s.HasGradient) {
		s.optimise(unsure, s.within(longer*evaluations*len(unsure), 1.0/4)/len(unsure))
		s.cluster(s.optima)
	}
	for _, o := range s.optima {
		o.known = true
	}
}

func (s *Search) optimise(starts []*optimum, evaluations int) {
	// Gains in log-density that are too small to matter: of a step, a sweep, and a sweep of noisy estimates.
	const ofStep, ofSweep, ofNoisySweep = 1e-3, 0.02, 0.5
	s.lockstep(len(starts), func(i int, evaluate evaluator) {
		switch o := starts[i]; {
		case s.HasGradient:
			o.Point, o.converged = lbfgs(evaluate, o.Point, evaluations, ofStep)
			o.converged = o.converged && !onSlope(evaluate, o.Point)
		case s.Noisy:
			o.Point, o.converged = s.patternSearch(evaluate, o.Point, evaluations, ofNoisySweep)
		default:
			o.Point, o.converged = s.patternSearch(evaluate, o.Point, evaluations, ofSweep)
		}
	})
}

// cluster makes the optima from some ends. It keeps no more than the first round can find.
func (s *Search) cluster(ends []*optimum) {
	slices.SortStableFunc(ends, func(a, b *optimum) int { return byDensity(b.Point, a.Point) })
	for s.optima = nil; len(ends) > 0 && len(s.optima) < firstStarts; {
		top, joins := ends[0], make([]bool, len(ends))
		s.lockstep(len(ends), func(i int, evaluate evaluator) {
			distinct := top.known && ends[i].known
			joins[i] = i == 0 || !distinct && !s.valleyBetween(evaluate, top.Point, ends[i].Point)
		})
		var group, rest []*optimum
		for i, o := range ends {
			if joins[i] {
				group = append(group, o)
			} else {
				rest = append(rest, o)
			}
		}
		s.optima = append(s.optima, merge(group))
		ends = rest
	}
}

// valleyBetween is the hill-valley test.
func (s *Search) valleyBetween(evaluate evaluator, high, low Point) bool {
	// A valley is deeper than rounding or an estimate's noise, which is a few units near the best point and grows further down.
	depth := 0.1 + 1e-9*math.Abs(low.LogDensity)
	if s.Noisy {
		depth = 5 + 0.05*math.Abs(high.LogDensity-low.LogDensity)
	}
	// No place is a simple ratio, where evenly spaced optima would lie, and some are near an end, where a narrow one's valley is.
	return slices.ContainsFunc([]float64{0.382, 0.764, 0.146, 0.944, 0.034}, func(place float64) bool {
		return evaluate(along(high.X, low.X, place))[0].LogDensity < min(high.LogDensity, low.LogDensity)-depth
	})
}

// merge makes the first of a cluster stand for all.
func merge(group []*optimum) *optimum {
	const shelf = 5 // in log-density, which is far more than a converged climb has left to gain
	top, hits := group[0], 0
	for _, o := range group {
		if !slices.Contains(group, o.parent) {
			hits += o.hits
		}
		// A climb that converged far below the top is on a shelf, which a chain might never leave.
		top.fromInit = top.fromInit || o.fromInit && (!o.converged || o.LogDensity > top.LogDensity-shelf)
		top.converged = top.converged || o.converged && o.LogDensity > top.LogDensity-1
	}
	top.hits, top.parent = hits, nil
	return top
}
