package mcmc

// A peak's height says little of its mass, and a funnel's neck is a peak that the mass is far from.
// So a pilot, one short chain of the run's own sampler, goes from each hill to see what is there.

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// pilotDraws give the mass of a mode of a few parameters within about 5%.
func (r *run) pilotDraws() int { return min(max(r.Warmup/4, 20), 250, max(r.largestBatch(), 20)) }

// pilot warms up one chain for a quarter of the run's warm-up, and returns what it draws in as long again, or nil if that shows nothing.
func (e *explorer) pilot(ctx context.Context, o origin, hills []hill) (*region, error) {
	options, draws := e.Options, e.pilotDraws()
	defer func() { e.Options, e.piloting = options, false }()
	e.Chains, e.Warmup, e.Progress, e.piloting = 1, max(e.Warmup/4, draws), func(int, int) {}, true
	e.pilots++
	if err := e.place(o, MaxChains-e.pilots); err != nil {
		return nil, err
	}
	if err := e.warmUp(ctx); err != nil {
		return nil, err
	}
	e.holdStep()
	var points [][]float64
	thin := e.Warmup / draws
	err := e.advance(ctx, warmSlot, draws*thin, thin, draws, func(b Block) error {
		for row := range slices.Chunk(b.Values, b.Width) {
			points = append(points, e.unwhitened(row[:e.dim]))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	e.retire()
	sites, err := e.assess(ctx, points)
	if sites = slices.DeleteFunc(sites, func(s site) bool { return !s.possible() }); err != nil || len(sites) == 0 {
		return nil, err
	}
	g := newRegion(sites, e.metric)
	for _, h := range hills {
		g = g.without(h)
	}
	if floats.Min(g.spread().scales) == 0 { // The pilot was stuck.
		return nil, nil
	}
	if e.metric.root == nil {
		g.metric = g.spread()
	}
	return g, e.bridge(ctx, g)
}

// regions returns what pilots find from the hills, and from a chain's usual start.
func (e *explorer) regions(ctx context.Context, hills []hill, usual site) (regions []*region, err error) {
	// A pilot costs a sixteenth of a default run, so a costly density has few. So have the hills
	// whose tops were not reached, which are mostly depths of one neck.
	pilots := map[bool]int{true: max(6, 8*e.cheapEvaluations()/e.warmUpEvaluations()), false: 2}
	add := func(g *region) {
		if g != nil && finite(g.logMass) && !e.onPlateau(slices.MaxFunc(g.draws, byDensity).density, g.mean, g.spread().scales) {
			regions = append(regions, g)
		}
	}
	covered := func(h hill) bool {
		return slices.ContainsFunc(regions, func(g *region) bool { return g.covers(h.site) })
	}
	for _, h := range hills {
		if pilots[h.settled] > 0 && !covered(h) {
			pilots[h.settled]--
			g, err := e.pilot(ctx, origin{starts: []site{h.site}, metric: &h.widths, gentle: h.settled}, hills)
			if err != nil {
				return nil, err
			}
			add(g)
		}
		// A hill that had no pilot, or whose pilot left it, still counts for the mass that is there.
		if h.settled && !covered(h) {
			g, err := e.importanceSample(ctx, h)
			if err != nil {
				return nil, err
			}
			add(g)
		}
	}
	// Scouts may have run down a funnel's neck, and the mass is then where a chain goes.
	g, err := e.pilot(ctx, origin{starts: []site{usual}}, hills)
	if g != nil {
		g.usual = true
	}
	add(g)
	return regions, err
}
