// Package search finds where Markov chains should start. It knows a density only by evaluating it at batches of points.
//
//	starts.go      random starts, and a search for the support if they all miss it
//	optimise.go    local optimisation, with or without a gradient
//	multistart.go  local optimisations from many starts, clustered into distinct optima
//	modes.go       the mass round each optimum, by the Laplace approximation and then by a pilot chain
//	component.go   a pilot's draws, and their mass by bridge sampling
//	plan.go        which of those steps a density needs, and the chains' starts
package search

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// Point is a position with its log-density, and its gradient if the target has one. Its slices never change.
type Point struct {
	X, Gradient []float64
	LogDensity  float64
}

var impossible = math.Inf(-1)

// Possible reports whether the point is in the support.
func (p Point) Possible() bool { return p.LogDensity > impossible }

func byDensity(a, b Point) int { return cmp.Compare(a.LogDensity, b.LogDensity) }

// Target is a density, and what a search may spend on it.
type Target struct {
	Dim      int
	Evaluate func(xs [][]float64) ([]Point, error)
	// Violation, which may be nil, evaluates minus the squared distance from the support, with its gradient.
	Violation   func(xs [][]float64) ([]Point, error)
	HasGradient bool
	Noisy       bool // the log-density is a random estimate

	// Budgets are in two units: the evaluations of a default warm-up, and those that take a few tenths of a second.
	WarmupCost, CheapCost int
	// Budget, unless it is 0, is the evaluations that take a second or two. After those, the search takes only the steps that it must.
	Budget int

	// Pilot warms up one short chain. It returns PilotDraws draws, the metric that the chain learnt, and its evaluations.
	Pilot      func(p Plan) ([][]float64, metric.Metric, int, error)
	PilotDraws int
}

// Search is the state of a search. After its first error every point is impossible,
// so that its steps run out quickly and only its exported methods need to check.
type Search struct {
	Target
	seed        uint64
	random      *rand.Rand
	err         error
	evaluations int
	piloted     int  // what the pilots cost, in evaluations of a batch
	cut         bool // the budget left an optimum unweighed

	centre  []float64  // of the random starts
	optima  []*optimum // the highest first
	highest *optimum   // of those that have a width
	plateau float64    // the log-density of the highest plateau, if there is one
}

// New starts a search.
func New(t Target, seed uint64) *Search {
	s := &Search{Target: t, seed: seed, centre: make([]float64, t.Dim)}
	s.random = s.stream(1<<24+1, 0) // No chain has this number.
	return s
}

// within returns a number of evaluations, or a share of the budget if that is less.
func (s *Search) within(evaluations int, share float64) int {
	if s.Budget == 0 {
		return evaluations
	}
	return min(evaluations, int(share*float64(s.Budget)))
}

// spent reports whether a share of the budget has been used.
func (s *Search) spent(share float64) bool {
	return s.evaluations+s.piloted > s.within(math.MaxInt, share)
}

func (s *Search) stream(chain uint32, try int) *rand.Rand {
	return philox.Stream{Seed: s.seed, Purpose: philox.ChainStarts, Item: chain, Step: uint32(try)}.Rand()
}

// evaluator evaluates the density at some positions.
type evaluator func(xs ...[]float64) []Point

func (s *Search) evaluate(xs ...[]float64) (points []Point) {
	s.evaluations += len(xs)
	if s.err == nil {
		points, s.err = s.Evaluate(xs)
	}
	if s.err != nil {
		return slices.Repeat([]Point{{s.centre, s.centre, impossible}}, len(xs))
	}
	return points
}

// best returns the highest of n points.
func (s *Search) best(n int, position func() []float64) Point {
	xs := make([][]float64, n)
	for i := range xs {
		xs[i] = position()
	}
	return slices.MaxFunc(s.evaluate(xs...), byDensity)
}

// lockstep runs n tasks as coroutines. Each is plain sequential code, and what they
// all ask to evaluate next goes to the device as one batch, a lane for each point.
func (s *Search) lockstep(n int, task func(i int, evaluate evaluator)) {
	const mostAtOnce = 4096 // Each has a stack.
	type coroutine struct {
		resume  func() ([][]float64, bool)
		answers []Point
	}
	for first := 0; first < n; first += mostAtOnce {
		var running []*coroutine
		for i := first; i < min(first+mostAtOnce, n); i++ {
			c := &coroutine{}
			c.resume, _ = iter.Pull(func(yield func([][]float64) bool) {
				task(i, func(xs ...[]float64) []Point {
					yield(xs)
					return c.answers
				})
			})
			running = append(running, c)
		}
		for len(running) > 0 {
			var waiting []*coroutine
			var batch [][]float64
			ends := []int{0}
			for _, c := range running {
				if xs, ok := c.resume(); ok {
					waiting = append(waiting, c)
					batch = append(batch, xs...)
					ends = append(ends, len(batch))
				}
			}
			points := s.evaluate(batch...)
			for k, c := range waiting {
				c.answers = points[ends[k]:ends[k+1]]
			}
			running = waiting
		}
	}
}

// firstPossible returns the first possible point of some tries, or else an impossible one.
func firstPossible(evaluate evaluator, tries int, position func(try int) []float64) (p Point) {
	for try := range tries {
		p = evaluate(position(try))[0]
		if p.Possible() {
			break
		}
	}
	return p
}

// HopelessGap is a difference in log-density that two draws of one mode never show. A Gaussian's
// are about dim/2 below its peak, so this leaves ample room for heavy tails and funnels.
func HopelessGap(dim int) float64 { return 30 + 10*float64(dim) }

// MaxBatch returns how many points fit in 8 MiB.
func MaxBatch(dim int) int { return max(1<<20/dim, 4) }

// step returns x + t·v.
func step(x []float64, t float64, v []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(x)), x, t, v)
}

func minus(x, y []float64) []float64 { return floats.SubTo(make([]float64, len(x)), x, y) }

// along returns from + t·(to - from).
func along(from, to []float64, t float64) []float64 { return step(from, t, minus(to, from)) }

func mapped(x []float64, f func(x float64) float64) []float64 {
	y := make([]float64, len(x))
	for j := range y {
		y[j] = f(x[j])
	}
	return y
}

// uniform returns a number between -1 and 1.
func uniform(random *rand.Rand) float64 { return 2*random.Float64() - 1 }

// inCube returns a uniform point of a cube round the centre.
func (s *Search) inCube(radius float64, random *rand.Rand) []float64 {
	return mapped(s.centre, func(x float64) float64 { return x + radius*uniform(random) })
}
