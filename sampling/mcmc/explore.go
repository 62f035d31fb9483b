package mcmc

// Before warm-up, scouts climb from starts of many sizes, side by side in lanes, and their ends are sorted into peaks.
// Most densities show one, and that costs a few hundredths of warm-up. Where there are more, waves of scouts go on
// until each high one has been reached often. Half of a wave starts at random. Each of the others is the best of many points that
// differ from a known peak in a coordinate or two, which scans a period while the other parameters stay sensible.
// That is iterated local search (Lourenço, Martin and Stützle, 2003).

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The random streams of starts that belong to no chain.
const (
	supportItem = MaxChains + iota
	scoutItem
)

// A basin that holds a quarter of the usual starts escapes this many scouts once in a hundred times.
const firstScouts = 32

// radii are those of the scouts' starts, in turn.
var radii = []float64{usualRadius, 10, usualRadius, 100, 2 * usualRadius, 1e4, 0.1, 1e6}

// scout is a climb to a peak of the density. Once scouts are sorted, the highest on each peak stands for all.
type scout struct {
	site
	settled bool   // it has reached the top
	usual   bool   // some scout on this peak started as a chain does
	parent  *scout // the peak that it started from
	hits    int    // the scouts that came to this peak from elsewhere
	known   bool   // it has been told from the other known peaks
}

func newScouts(starts []site) (scouts []*scout) {
	for _, s := range starts {
		if s.possible() {
			scouts = append(scouts, &scout{site: s, hits: 1})
		}
	}
	return scouts
}

// explorer is the search for a density's modes.
type explorer struct {
	*run
	centre  []float64 // of the random starts
	random  *rand.Rand
	peaks   []*scout // the highest first
	highest *hill
	plateau float64 // the log-density of the highest: see [explorer.onPlateau]
	pilots  int     // so far
}

// warmUpEvaluations is about the cost of warming up the default number of chains, which is the unit of every budget.
func (r *run) warmUpEvaluations() int {
	const trajectory = 16 // leapfrog steps
	each := map[Sampler]int{NUTS: trajectory, HMC: trajectory, Gibbs: r.dim}[r.Sampler]
	if r.Likelihood != nil {
		each = 2 // See [run.offer].
	}
	return defaultChains * max(r.Warmup, 1) * max(each, 1)
}

// cheapEvaluations is how many take a few tenths of a second. The cost of a Go function or an estimate is not known.
func (r *run) cheapEvaluations() int {
	const instructions, overhead = 2e9, 4000 // The overhead is that of making a point, as instructions in a lane.
	if len(r.assessor.Calls) > 0 {
		return 0
	}
	return instructions / (r.cost + overhead)
}

// largestBatch keeps the points of a batch within 8 MiB.
func (r *run) largestBatch() int { return max(1<<20/r.dim, defaultChains) }

// mostScouts keeps the scouts' memories within about 32 MiB.
func (r *run) mostScouts() int { return max(1<<18/r.dim, defaultChains) }

// firstLook returns how many scouts set out at first, and the evaluations of each.
// They take at most an eighth of warm-up, or a quarter where that allows only a few.
func (r *run) firstLook() (scouts, evaluations int) {
	const steps, sweeps = 40, 8 // These tell peaks apart, though they may not reach the top.
	evaluations = steps
	if r.gradients == 0 {
		evaluations = sweeps * (r.dim + 1) * evaluationsOfASearch
	}
	budget := r.warmUpEvaluations() / 8
	scouts = min(max(budget/evaluations, 2*defaultChains), firstScouts, r.mostScouts())
	return scouts, min(evaluations, 1+2*budget/scouts)
}

// look sends out the first scouts. In few dimensions, where that can find a spike, some start at the best of many points.
func (e *explorer) look(ctx context.Context) error {
	const few = 4
	n, evaluations := e.firstLook()
	scouts, err := e.scatter(ctx, n)
	if err != nil {
		return err
	}
	for i := 0; i < n/8 && e.dim <= few; i++ {
		points := make([][]float64, max(evaluations, e.cheapEvaluations()/1000))
		for k := range points {
			points[k] = around(e.centre, math.Ldexp(usualRadius, 2*i), e.random)
		}
		more, err := e.best(ctx, points, nil)
		if err != nil {
			return err
		}
		scouts = append(scouts, more...)
	}
	if err := e.survey(ctx, scouts); err != nil || len(e.peaks) == 0 {
		return err
	}
	return e.lookCloser(ctx, n/4)
}

// lookCloser sends scouts from starts of the top peak's own size, if that is tiny in some coordinate.
// From outside, all of them come to the same one of several tiny modes.
func (e *explorer) lookCloser(ctx context.Context, n int) error {
	const tiny = 0.01 // a tenth of the least radius
	sizes := floats.SubTo(make([]float64, e.dim), e.peaks[0].point, e.centre)
	if !slices.ContainsFunc(sizes, func(x float64) bool { return math.Abs(x) < tiny }) {
		return nil
	}
	points := make([][]float64, n)
	for i := range points {
		points[i] = slices.Clone(e.centre)
		common := 4*(float64(i)+0.5)/float64(n) - 2 // The first scouts are opposite the peak, and the last beyond it.
		for j, size := range sizes {
			points[i][j] += size * (common + e.random.Float64() - 0.5)
		}
	}
	starts, err := e.assess(ctx, points)
	if err != nil {
		return err
	}
	return e.survey(ctx, newScouts(starts))
}

// scatter returns scouts in pairs on opposite sides of the centre. An impossible start is drawn in toward that.
func (e *explorer) scatter(ctx context.Context, n int) ([]*scout, error) {
	const quarterings = 12 // from the largest radius to under the smallest
	points := make([][]float64, n)
	for i := range points {
		if i%2 == 0 {
			points[i] = around(e.centre, radii[i/2%len(radii)], e.random)
		} else {
			points[i] = along(e.centre, points[i-1], -1)
		}
	}
	starts := slices.Repeat([]site{{density: impossible}}, n)
	err := e.retry(ctx, starts, quarterings, func(i, try int) []float64 { return along(e.centre, points[i], math.Ldexp(1, -2*try)) })
	scouts := newScouts(starts)
	for _, s := range scouts {
		s.usual = floats.Distance(s.point, e.centre, math.Inf(1)) <= usualRadius
	}
	return scouts, err
}

// survey adds the peaks that some scouts climb to.
func (e *explorer) survey(ctx context.Context, scouts []*scout) error {
	const longer = 4 // times a scout's climb, for the few that may be on different peaks
	_, evaluations := e.firstLook()
	if err := e.climb(ctx, scouts, evaluations); err != nil {
		return err
	}
	if err := e.sort(ctx, scouts); err != nil {
		return err
	}
	unsure := func(p *scout) bool { return !p.settled && !p.known }
	scouts = slices.DeleteFunc(slices.Clone(e.peaks), func(p *scout) bool { return !unsure(p) })
	if len(scouts) > 0 && (len(e.peaks) > 1 || e.gradients == 0) {
		if err := e.climb(ctx, scouts, longer*evaluations); err != nil {
			return err
		}
		if err := e.sort(ctx, nil); err != nil {
			return err
		}
	}
	for _, p := range e.peaks {
		p.known = true
	}
	return nil
}

func (e *explorer) climb(ctx context.Context, scouts []*scout, evaluations int) error {
	// The gains in log-density that mean that a scout has settled: of a step, a sweep, and a sweep of noisy estimates.
	const step, sweep, noisySweep = 1e-3, 0.02, 0.5
	switch {
	case e.gradients > 0:
		return e.lbfgs(ctx, scouts, evaluations, step)
	case e.Likelihood == nil:
		return e.patternSearch(ctx, scouts, evaluations, sweep)
	}
	return e.patternSearch(ctx, scouts, evaluations, noisySweep)
}

// settledPeaks counts the peaks that a scout has reached the top of. None settles in the neck of a funnel.
func (e *explorer) settledPeaks() (n int) {
	for _, p := range e.peaks {
		if p.settled {
			n++
		}
	}
	return n
}

// deepen sends out waves of scouts, until the search is thorough or has cost half of warm-up.
// A cheap density may have more, and always has some.
func (e *explorer) deepen(ctx context.Context) error {
	least := e.assessed + e.cheapEvaluations()/8
	most := e.assessed + max(e.warmUpEvaluations()/2, e.cheapEvaluations())
	n, evaluations := e.firstLook()
	for scanned := evaluations; e.assessed < least || e.assessed < most && !e.thorough(); scanned *= 2 {
		scouts, err := e.scatter(ctx, n)
		if err != nil {
			return err
		}
		scanned = min(scanned, max((most-e.assessed)/n, 1), e.largestBatch())
		for range n {
			more, err := e.scan(ctx, scanned)
			if err != nil {
				return err
			}
			scouts = append(scouts, more...)
		}
		if err := e.survey(ctx, scouts); err != nil {
			return err
		}
	}
	return nil
}

// thorough reports whether every high peak has been reached often. One with a basin like
// theirs would then have been missed by a chance of e⁻⁶.
func (e *explorer) thorough() bool {
	const often = 6
	return !slices.ContainsFunc(e.peaks, func(p *scout) bool {
		return p.settled && p.hits < often && p.density > e.peaks[0].density-e.hopeless()
	})
}

// scan returns a scout at the best of n points, which differ from a high peak in one or two coordinates.
func (e *explorer) scan(ctx context.Context, n int) ([]*scout, error) {
	const parents = 8
	high := e.peaks[:min(len(e.peaks), parents)]
	parent := high[e.random.IntN(len(high))]
	axes := []int{e.random.IntN(e.dim), e.random.IntN(e.dim)}[:1+e.random.IntN(2)]
	points := make([][]float64, n)
	for i := range points {
		points[i] = slices.Clone(parent.point)
		for _, j := range axes {
			// Half the radii are about the size that the peaks have in this coordinate.
			radius := radii[e.random.IntN(len(radii))]
			if e.random.IntN(2) == 0 {
				radius = 2 * math.Abs(high[e.random.IntN(len(high))].point[j]-e.centre[j])
			}
			points[i][j] = e.centre[j] + radius*(2*e.random.Float64()-1)
		}
	}
	return e.best(ctx, points, parent)
}

// best returns a scout at the highest of some points, if any is possible.
func (e *explorer) best(ctx context.Context, points [][]float64, parent *scout) ([]*scout, error) {
	tried, err := e.assess(ctx, points)
	if err != nil {
		return nil, err
	}
	scouts := newScouts([]site{slices.MaxFunc(tried, byDensity)})
	for _, s := range scouts {
		s.parent = parent
	}
	return scouts, nil
}
