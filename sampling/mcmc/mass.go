package mcmc

// A region's mass Z is the integral of the density p over it. With a Gaussian q that resembles it and w = p/q,
// optimal bridge sampling (Meng and Wong, 1996) solves
//
//	mean over draws of q of w/(w + Z) = mean over draws of the region of Z/(w + Z).
//
// Every term is at most 1, so a draw of q that lands in another mode does little harm.

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// logWeights returns log w at some sites, for the Gaussian of a mean and a metric, less a constant of the dimension.
func logWeights(sites []site, mean []float64, m metric) []float64 {
	logs, z, volume := make([]float64, len(sites)), make([]float64, len(mean)), m.logVolume()
	for i, s := range sites {
		m.whiten(floats.SubTo(z, s.point, mean))
		logs[i] = s.density + floats.Dot(z, z)/2 + volume
	}
	return logs
}

// gaussianSites returns n draws of the Gaussian of a mean and a metric.
func (e *explorer) gaussianSites(ctx context.Context, n int, mean []float64, m metric) ([]site, error) {
	points := make([][]float64, n)
	for i := range points {
		points[i] = make([]float64, e.dim)
		for j := range points[i] {
			points[i][j] = e.random.NormFloat64()
		}
		m.unwhiten(points[i])
		floats.Add(points[i], mean)
	}
	return e.assess(ctx, points)
}

// bridge sets the mass of a region that a pilot drew from.
func (e *explorer) bridge(ctx context.Context, g *region) error {
	proposed, err := e.gaussianSites(ctx, len(g.draws), g.mean, g.metric)
	if err != nil {
		return err
	}
	own, others := logWeights(g.draws, g.mean, g.metric), logWeights(proposed, g.mean, g.metric)
	// The left side falls as Z grows, and the right side rises. Where the two sets of draws do not overlap, as when
	// a pilot was still drifting, the root may be far too high. The greatest w under q, whose mean is Z, bounds it.
	const bisections, span = 40, 1e3
	high := floats.Max(others)
	low := high - span
	for range bisections {
		g.logMass = (low + high) / 2
		left, right := 0.0, 0.0
		for i := range own {
			left += 1 / (1 + math.Exp(g.logMass-others[i]))
			right += 1 / (1 + math.Exp(own[i]-g.logMass))
		}
		if left > right {
			low = g.logMass
		} else {
			high = g.logMass
		}
	}
	return nil
}

// importanceSample returns the region round a hill's top, by resampling draws of its Gaussian. Z is the mean of w.
func (e *explorer) importanceSample(ctx context.Context, h hill) (*region, error) {
	proposed, err := e.gaussianSites(ctx, e.pilotDraws(), h.point, h.widths)
	if err != nil {
		return nil, err
	}
	logs := logWeights(proposed, h.point, h.widths)
	total, n := floats.LogSumExp(logs), float64(len(logs))
	var draws []site
	sum := 0.0
	for i, log := range logs {
		for sum += n * math.Exp(log-total); float64(len(draws))+0.5 < sum; {
			draws = append(draws, proposed[i])
		}
	}
	if draws == nil {
		draws = []site{h.site}
	}
	g := newRegion(draws, h.widths)
	g.logMass = total - math.Log(n)
	return g, nil
}
