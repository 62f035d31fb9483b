package search

import (
	"errors"
	"math"
	"slices"
)

// initRadius bounds each coordinate of a random start, as in Stan.
const initRadius = 2

// The support is sought among coordinates of these sizes.
const (
	SmallestScale = 1e-7
	LargestScale  = 1e7
)

// ErrNoSupport says that every point that was tried is impossible.
var ErrNoSupport = errors.New("no possible point was found")

// RandomStarts returns a possible point for each chain. They lie round the origin, unless the support is elsewhere.
func (s *Search) RandomStarts(chains int) ([]Point, error) {
	const tries, halvings = 20, 64 // A float64 has no more digits than the halvings take off.
	xs := make([][]float64, chains)
	for chain := range xs {
		xs[chain] = s.inCube(initRadius, s.stream(uint32(chain), 0))
	}
	starts := s.evaluate(xs...)
	outside := func(p Point) bool { return !p.Possible() }
	s.replace(starts, outside, func(chain int, evaluate evaluator) Point {
		return firstPossible(evaluate, tries-1, func(try int) []float64 { return s.inCube(initRadius, s.stream(uint32(chain), 1+try)) })
	})
	if slices.ContainsFunc(starts, outside) {
		inside := slices.MaxFunc(starts, byDensity)
		if !inside.Possible() {
			inside = s.findSupport()
		}
		if s.err != nil {
			return nil, s.err
		}
		// The other chains try ever nearer to that point, so they end about as far apart as the support allows.
		s.centre = inside.X
		s.replace(starts, outside, func(chain int, evaluate evaluator) Point {
			return firstPossible(evaluate, halvings, func(try int) []float64 {
				random := s.stream(uint32(chain), tries+try)
				return mapped(inside.X, func(x float64) float64 { return x + math.Ldexp(math.Abs(x), -try)*uniform(random) })
			})
		})
		s.replace(starts, outside, func(int, evaluator) Point { return inside })
	}
	s.halveAbsurd(starts)
	return starts, s.err
}

// replace gives a new start to each chain whose own is wanting.
func (s *Search) replace(starts []Point, wanting func(Point) bool, find func(chain int, evaluate evaluator) Point) {
	var chains []int
	for chain, p := range starts {
		if wanting(p) {
			chains = append(chains, chain)
		}
	}
	s.lockstep(len(chains), func(i int, evaluate evaluator) { starts[chains[i]] = find(chains[i], evaluate) })
}

// halveAbsurd halves each start's distance from the centre for as long as that gains a million in log-density.
// So far out, as under an exponential of data that is not centred, a gradient would spoil the metric of all the chains.
func (s *Search) halveAbsurd(starts []Point) {
	const absurd = 1e6
	low := func(p Point) bool { return p.LogDensity <= -absurd }
	s.replace(starts, low, func(chain int, evaluate evaluator) Point {
		p := starts[chain]
		for low(p) {
			half := evaluate(along(s.centre, p.X, 0.5))[0]
			if half.LogDensity <= p.LogDensity+absurd {
				break
			}
			p = half
		}
		return p
	})
}

// findSupport returns a possible point of a density whose random starts are all impossible.
func (s *Search) findSupport() Point {
	if s.Violation != nil {
		if inside := s.followConstraints(); inside.Possible() {
			return inside
		}
	}
	// A run that cannot start is lost, so this may cost several warm-ups.
	budget := max(s.CheapCost, s.WarmupCost)
	if !s.Noisy {
		budget *= 4
	}
	for n, end := firstStarts, s.evaluations+budget; s.err == nil; n = min(2*n, MaxBatch(s.Dim)) {
		if best := s.best(n, s.anyScale); best.Possible() {
			return best
		}
		if s.evaluations >= end && s.err == nil {
			s.err = ErrNoSupport
		}
	}
	return Point{}
}

// followConstraints minimises the violation of the constraints from many starts, and returns the best of the ends.
func (s *Search) followConstraints() Point {
	const steps = 1000 // Each is cheap, and scales that differ a trillionfold take hundreds.
	ends := make([]Point, min(firstStarts, s.maxStarts()))
	violation := New(Target{Dim: s.Dim, Evaluate: s.Violation}, s.seed)
	violation.lockstep(len(ends), func(i int, evaluate evaluator) {
		ends[i], _ = lbfgs(evaluate, evaluate(s.inCube(radii[i%len(radii)], s.random))[0], steps, 0)
	})
	s.err = errors.Join(s.err, violation.err)
	// An end may be on the very edge, or a rounding error short of it, so later tries are jittered by more and more.
	const tries = 48
	s.lockstep(len(ends), func(i int, evaluate evaluator) {
		ends[i] = firstPossible(evaluate, tries, func(try int) []float64 {
			return mapped(ends[i].X, func(x float64) float64 {
				return x + math.Ldexp(math.Abs(x)+SmallestScale, try-tries)*s.random.NormFloat64()
			})
		})
	})
	return slices.MaxFunc(ends, byDensity)
}

// anyScale returns a position whose coordinates have log-uniform sizes. In most they share a size or a sign,
// since the elements of a vector do, and independent ones would seldom all be right.
func (s *Search) anyScale() []float64 {
	size := func() float64 { return SmallestScale * math.Pow(LargestScale/SmallestScale, s.random.Float64()) }
	shared := size()
	common := math.Copysign(shared, uniform(s.random))
	kinds := []func(float64) float64{
		func(float64) float64 { return math.Copysign(size(), uniform(s.random)) },
		func(float64) float64 { return size() },
		func(float64) float64 { return shared * uniform(s.random) },
		func(float64) float64 { return shared * s.random.Float64() },
		func(float64) float64 { return common },
	}
	x := mapped(s.centre, kinds[s.random.IntN(len(kinds))])
	if s.random.IntN(len(kinds)) == 0 {
		slices.Sort(x) // as cut points are
	}
	return x
}

// Complete gives each chain its start, with a random value for each coordinate that is NaN. A start may still be impossible.
func (s *Search) Complete(given [][]float64) ([]Point, error) {
	const tries = 100 // as in Stan
	starts := make([]Point, len(given))
	s.lockstep(len(given), func(chain int, evaluate evaluator) {
		starts[chain] = firstPossible(evaluate, tries, func(try int) []float64 {
			x := s.inCube(initRadius, s.stream(uint32(chain), try))
			for j, value := range given[chain] {
				if !math.IsNaN(value) {
					x[j] = value
				}
			}
			return x
		})
	})
	return starts, s.err
}
