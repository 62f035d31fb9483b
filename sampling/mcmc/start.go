package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/internal/philox"
)

// usualRadius bounds each coordinate of a random start, as in Stan.
const usualRadius = 2

// StartError says that no point was found for a chain to start at. Options.Start can give one.
type StartError struct {
	Points   int  // that were tried
	Gradient bool // had to be finite too
}

func (e *StartError) Error() string {
	return fmt.Sprintf("the chains cannot start: %s is not finite at any of %d points, of sizes from %g to %g; check the data and the bounds of the parameters",
		needed(e.Gradient), e.Points, smallestScale, largestScale)
}

func needed(gradient bool) string {
	if gradient {
		return "the log-density, or its gradient,"
	}
	return "the log-density"
}

// origin is how the chains begin warm-up.
type origin struct {
	starts []site  // by chain
	metric *metric // nil if nothing is known of the scales
	homes  *homes  // nil unless there are several modes
	// gentle says that the first steps are about right. The usual bold search for one could throw a chain out of its mode.
	gentle bool
}

// prepare chooses the form of the programs.
func (r *run) prepare(ctx context.Context) {
	// With few chains, the vectors are better spent within one, unless it is tiny.
	const fewChains, tiny, cheapByWord = 8, 4000, 200
	r.assessor = r.newAssessor()
	if r.cost = r.assessor.Cost(); r.Chains < fewChains && r.cost > tiny {
		r.wide = true
		r.assessor = r.newAssessor()
		r.parts = r.split(ctx, r.assessor)
	}
	// With vectors of chains, what only some need is done for all. See [tree.rhythm].
	r.aligned = !r.wide && len(r.assessor.Calls) == 0 && r.cost < cheapByWord*(r.dim+4)
	if r.Likelihood != nil {
		r.cost = math.MaxInt32 // Beside an estimate, a dense metric is free.
	}
}

// place gives the chains their first states, and numbers them from the one given.
func (r *run) place(o origin, number int) error {
	r.states, r.iterations, r.origin = nil, 0, o
	r.metric, r.chees = identity(r.dim), newChees(r.dim)
	if err := r.resize(chainWords + r.dim + r.gradients); err != nil {
		return err
	}
	for chain, start := range o.starts {
		s := r.state(chain)
		s[numberWord], s[stepWord], s[lengthWord], s[mostWord] = float64(number+chain), r.Step, 1, r.mostSteps(MaxDepth)
		r.put(chain, start)
	}
	switch {
	case len(r.windows()) == 1: // No metric will be learnt, so Options.Step is in the model's own units.
	case o.metric != nil:
		r.remeasure(*o.metric)
		r.scaleSteps()
	case r.gradients > 0:
		r.remeasure(r.guess())
	}
	return nil
}

// put moves a chain to a site.
func (r *run) put(chain int, to site) {
	row := r.state(chain)[chainWords:][:r.dim+r.gradients]
	copy(row, to.point)
	copy(row[r.dim:], to.gradient)
	r.metric.whiten(row)
	r.state(chain)[densityWord] = to.density
}

// givenStarts returns those of Options.Start.
func (r *run) givenStarts(ctx context.Context) ([]site, error) {
	starts, err := r.assess(ctx, r.Start)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(starts, func(s site) bool { return !s.possible() }); i >= 0 {
		return nil, fmt.Errorf("chain %d cannot start: %s is not finite at the point given", i+1, needed(r.gradients > 0))
	}
	return slices.Repeat(starts, r.Chains/len(starts)), nil
}

// randomStarts returns a possible point for each chain, and the centre that they were drawn round.
// That is the origin, unless the support is elsewhere.
func (r *run) randomStarts(ctx context.Context) (starts []site, centre []float64, err error) {
	const usualTries = 20
	starts, centre = slices.Repeat([]site{{density: impossible}}, r.Chains), make([]float64, r.dim)
	err = r.retry(ctx, starts, usualTries, func(chain, try int) []float64 {
		return around(centre, usualRadius, r.startRandom(chain, try))
	})
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(starts, func(s site) bool { return !s.possible() }) {
		inside := slices.MaxFunc(starts, byDensity)
		if !inside.possible() {
			if inside, err = r.findSupport(ctx); err != nil {
				return nil, nil, err
			}
		}
		centre = inside.point
		if err := r.spreadInside(ctx, starts, inside, usualTries); err != nil {
			return nil, nil, err
		}
	}
	return starts, centre, r.halveAbsurd(ctx, starts, centre)
}

func (r *run) startRandom(item, step int) *rand.Rand {
	return philox.Stream{Seed: r.Seed, Purpose: philox.ChainStarts, Item: uint32(item), Step: uint32(step)}.Rand()
}

// around returns a uniform point of a cube.
func around(centre []float64, radius float64, random *rand.Rand) []float64 {
	point := slices.Clone(centre)
	for j := range point {
		point[j] += radius * (2*random.Float64() - 1)
	}
	return point
}

// retry replaces each impossible site by the first possible one of some tries.
func (r *run) retry(ctx context.Context, sites []site, tries int, next func(i, try int) []float64) error {
	return r.replace(ctx, sites, tries, func(s site) bool { return !s.possible() }, next)
}

// replace makes some tries for each site that is wanting, and keeps those that are higher.
func (r *run) replace(ctx context.Context, sites []site, tries int, wanting func(site) bool, next func(i, try int) []float64) error {
	for try := range tries {
		var waiting []int
		var points [][]float64
		for i, s := range sites {
			if wanting(s) {
				waiting, points = append(waiting, i), append(points, next(i, try))
			}
		}
		tried, err := r.assess(ctx, points)
		if err != nil || waiting == nil {
			return err
		}
		for k, i := range waiting {
			if tried[k].density > sites[i].density {
				sites[i] = tried[k]
			}
		}
	}
	return nil
}

// halveAbsurd halves each start's distance from the centre for as long as that gains a million in log-density.
// So far out, as under an exponential of data that is not centred, a gradient would spoil the metric of all the chains.
func (r *run) halveAbsurd(ctx context.Context, starts []site, centre []float64) error {
	const absurd = 1e6
	var waiting []int
	for chain := range starts {
		waiting = append(waiting, chain)
	}
	for {
		waiting = slices.DeleteFunc(waiting, func(chain int) bool { return starts[chain].density > -absurd })
		var points [][]float64
		for _, chain := range waiting {
			points = append(points, along(centre, starts[chain].point, 0.5))
		}
		halves, err := r.assess(ctx, points)
		if err != nil || len(waiting) == 0 {
			return err
		}
		var gaining []int
		for k, chain := range waiting {
			if halves[k].density > starts[chain].density+absurd {
				starts[chain], gaining = halves[k], append(gaining, chain)
			}
		}
		waiting = gaining
	}
}
