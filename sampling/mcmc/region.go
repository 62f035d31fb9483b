package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A spike is this many times as narrow as a region, which is far beyond the error of a pilot's quantiles.
const spike = 8

// region is a part of the posterior, as some draws show it.
type region struct {
	draws []site
	// The Gaussian that resembles it.
	mean   []float64
	metric metric
	// The 5% and 95% quantiles of each coordinate.
	low, high []float64

	logMass float64
	usual   bool // its pilot started as a chain does
}

func newRegion(draws []site, m metric) *region {
	g := &region{draws: draws, metric: m}
	column := make([]float64, len(draws))
	for j := range m.scales {
		for i, draw := range draws {
			column[i] = draw.point[j]
		}
		slices.Sort(column)
		g.mean = append(g.mean, stat.Mean(column, nil))
		g.low, g.high = append(g.low, column[len(draws)/20]), append(g.high, column[len(draws)-1-len(draws)/20])
	}
	return g
}

// without returns a region less its draws in a spike, which the pilot may have gone in and out of. That is weighed by itself.
func (g *region) without(h hill) *region {
	const reach = 4 // standard deviations
	if g.covers(h.site) || floats.Max(floats.DivTo(make([]float64, len(g.mean)), g.spread().scales, h.widths.scales)) < spike {
		return g
	}
	rest := slices.DeleteFunc(slices.Clone(g.draws), func(s site) bool {
		z := floats.SubTo(make([]float64, len(g.mean)), s.point, h.point)
		h.widths.whiten(z)
		return floats.Norm(z, math.Inf(1)) < reach
	})
	if len(rest) == 0 {
		return g
	}
	return newRegion(rest, g.metric)
}

// spread returns the scales of a Gaussian with the region's quantiles.
func (g *region) spread() metric {
	const deviations = 2 * 1.645 // between the 5% and 95% quantiles
	m := identity(len(g.mean))
	for j := range m.scales {
		m.scales[j] = (g.high[j] - g.low[j]) / deviations
	}
	return m
}

// covers reports whether a peak is within about three standard deviations of a region, and no higher than
// its low draws lead one to expect. A Gaussian's draws are below its peak by half a chi-squared variable.
func (g *region) covers(peak site) bool {
	for j, x := range peak.point {
		if math.Abs(x-g.mean[j]) > g.high[j]-g.low[j] {
			return false
		}
	}
	const slack = 2 // for a density that is not Gaussian
	low := slices.SortedFunc(slices.Values(g.draws), byDensity)[len(g.draws)/20]
	return peak.density < low.density+distuv.ChiSquared{K: float64(len(peak.point))}.Quantile(0.95)/2+slack
}

// apart reports whether, in some coordinate, two regions do not overlap or one is a mere spike within the other.
func (g *region) apart(other *region) bool {
	for j := range g.mean {
		ratio := (g.high[j] - g.low[j]) / (other.high[j] - other.low[j])
		if g.high[j] < other.low[j] || other.high[j] < g.low[j] || math.Abs(math.Log(ratio)) > math.Log(spike) {
			return true
		}
	}
	return false
}

// neckOf reports whether a region is only a depth of another's funnel: it has no top of its own,
// and where it is far narrower than the other it lies within that.
func (g *region) neckOf(other *region, hills []hill) bool {
	narrower := false
	for j, mean := range g.mean {
		width := other.high[j] - other.low[j]
		switch ratio := (g.high[j] - g.low[j]) / width; {
		case ratio > spike, ratio < 1.0/spike && math.Abs(mean-other.mean[j]) > width:
			return false
		case ratio < 1.0/spike:
			narrower = true
		}
	}
	return narrower && !slices.ContainsFunc(hills, func(h hill) bool { return h.settled && g.covers(h.site) })
}
