package mcmc

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// The support is sought among coordinates of these sizes.
const smallestScale, largestScale = 1e-7, 1e7

// Constrained is a [Model] that can say how far a point is from its support. A start is then found
// in a support of any size, anywhere. A formula's Model is one.
type Constrained interface {
	// Outside adds a term for each constraint: 0 where it holds, and else minus the square of the amount by which it fails.
	Outside(t *lanes.Total, x lanes.Array)
}

// findSupport returns a possible point of a model whose usual starts are all impossible.
func (r *run) findSupport(ctx context.Context) (site, error) {
	random := r.startRandom(supportItem, 0)
	if m, ok := r.model.(Constrained); ok {
		if inside, err := r.followConstraints(ctx, m, random); err != nil || inside.possible() {
			return inside, err
		}
	}
	// A run that cannot start is lost, so the search may cost several warm-ups.
	budget := max(r.cheapEvaluations(), r.warmUpEvaluations())
	if r.Likelihood == nil {
		budget *= 4
	}
	for n, end := firstScouts, r.assessed+budget; r.assessed < end; n *= 2 {
		n = min(n, r.largestBatch())
		points := make([][]float64, n)
		for i := range points {
			points[i] = anyScale(r.dim, random)
		}
		tried, err := r.assess(ctx, points)
		if err != nil {
			return site{}, err
		}
		if best := slices.MaxFunc(tried, byDensity); best.possible() {
			return best, nil
		}
	}
	return site{}, &StartError{r.assessed, r.gradients > 0}
}

// followConstraints climbs from some points to where the constraints hold, and returns the best of the ends.
func (r *run) followConstraints(ctx context.Context, m Constrained, random *rand.Rand) (site, error) {
	const steps = 1000 // Each is cheap, and scales that differ a trillionfold take hundreds.
	distance := newRun(r.device, Program{make([]string, r.dim), m.Outside}, Options{Sampler: NUTS})
	distance.wide = r.wide
	distance.assessor = distance.newAssessor()
	points := make([][]float64, min(firstScouts, r.mostScouts()))
	for i := range points {
		points[i] = around(make([]float64, r.dim), radii[i%len(radii)], random)
	}
	starts, err := distance.assess(ctx, points)
	if err != nil {
		return site{}, err
	}
	scouts := newScouts(starts)
	if err := distance.lbfgs(ctx, scouts, steps, 0); err != nil {
		return site{}, err
	}
	ends := make([]site, len(scouts))
	for i := range ends {
		ends[i].density = impossible
	}
	// An end may be on the very edge, or a rounding error short of it, so later tries are jittered by more and more.
	const tries = 48
	err = r.retry(ctx, ends, tries, func(i, try int) []float64 {
		point := slices.Clone(scouts[i].point)
		for j, x := range point {
			point[j] += math.Ldexp(math.Abs(x)+smallestScale, try-tries) * random.NormFloat64()
		}
		return point
	})
	if err != nil || len(ends) == 0 {
		return site{density: impossible}, err
	}
	return slices.MaxFunc(ends, byDensity), nil
}

// anyScale returns a point whose coordinates have log-uniform sizes. They share a size or a sign in most points,
// since the elements of a vector do, and independent ones would seldom all be right.
func anyScale(dim int, random *rand.Rand) []float64 {
	size := func() float64 { return smallestScale * math.Pow(largestScale/smallestScale, random.Float64()) }
	signed := func(x float64) float64 { return math.Copysign(x, random.Float64()-0.5) }
	shared, point := size(), make([]float64, dim)
	common := signed(shared)
	kinds := []func() float64{
		func() float64 { return signed(size()) },
		size,
		func() float64 { return signed(shared * random.Float64()) },
		func() float64 { return shared * random.Float64() },
		func() float64 { return common },
	}
	kind := kinds[random.IntN(len(kinds))]
	for j := range point {
		point[j] = kind()
	}
	if random.IntN(len(kinds)) == 0 {
		slices.Sort(point)
	}
	return point
}

// spreadInside replaces the impossible starts by random points near a possible one.
// Their distance from it is halved until they are possible, so they are about as far apart as the support allows.
func (r *run) spreadInside(ctx context.Context, starts []site, inside site, firstTry int) error {
	const halvings = 64
	err := r.retry(ctx, starts, halvings, func(chain, try int) []float64 {
		random, point := r.startRandom(chain, firstTry+try), slices.Clone(inside.point)
		for j, x := range point {
			point[j] += math.Ldexp(math.Abs(x), -try) * (2*random.Float64() - 1)
		}
		return point
	})
	for chain := range starts {
		if !starts[chain].possible() {
			starts[chain] = inside
		}
	}
	return err
}
