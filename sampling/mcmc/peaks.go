package mcmc

// Two points are on different peaks if the density somewhere between them is below both: the hill-valley test
// (Ursem, 1999). It never splits a log-concave density, however far from the top the points are.

import (
	"context"
	"math"
	"slices"
)

// mostPeaks are kept, which is all that the first scouts can find.
const mostPeaks = firstScouts

// valleyPlaces are the fractions of the way from the higher point to the lower that are tested. None is
// a simple ratio, where evenly spaced peaks would lie, and some are near an end, where a narrow peak's valley is.
var valleyPlaces = []float64{0.382, 0.764, 0.146, 0.944, 0.034}

// parted reports for each of some sites whether a valley lies between it and a higher one.
func (r *run) parted(ctx context.Context, high site, lows []site) ([]bool, error) {
	parted := make([]bool, len(lows))
	for _, place := range valleyPlaces {
		var open []int
		var points [][]float64
		for i, low := range lows {
			if !parted[i] {
				open, points = append(open, i), append(points, along(high.point, low.point, place))
			}
		}
		between, err := r.assess(ctx, points)
		if err != nil {
			return nil, err
		}
		for k, i := range open {
			parted[i] = between[k].density < min(high.density, lows[i].density)-r.leastValley(high, lows[i])
		}
	}
	return parted, nil
}

// leastValley is the fall in log-density that neither rounding nor an estimate's noise explains.
// That noise is a few units near the best point, and grows as the fit gets worse.
func (r *run) leastValley(high, low site) float64 {
	if r.Likelihood != nil {
		return 5 + 0.05*math.Abs(high.density-low.density)
	}
	return 0.1 + 1e-9*math.Abs(low.density)
}

// sort adds some scouts to the peaks, and keeps the highest on each.
func (e *explorer) sort(ctx context.Context, scouts []*scout) error {
	left := slices.Concat(e.peaks, scouts)
	slices.SortStableFunc(left, func(a, b *scout) int { return byDensity(b.site, a.site) })
	for e.peaks = nil; len(left) > 0 && len(e.peaks) < mostPeaks; {
		top := left[0]
		var tested []*scout
		var sites []site
		for _, s := range left[1:] {
			if !top.known || !s.known {
				tested, sites = append(tested, s), append(sites, s.site)
			}
		}
		parted, err := e.parted(ctx, top.site, sites)
		if err != nil {
			return err
		}
		group := []*scout{top}
		for i, s := range tested {
			if !parted[i] {
				group = append(group, s)
			}
		}
		e.peaks = append(e.peaks, unite(group))
		left = slices.DeleteFunc(left, func(s *scout) bool { return slices.Contains(group, s) })
	}
	return nil
}

// unite makes the first of the scouts on a peak stand for all.
func unite(group []*scout) *scout {
	const shelf = 5 // in log-density, which is far more than a settled scout has left to gain
	top, hits := group[0], 0
	for _, s := range group {
		if !slices.Contains(group, s.parent) {
			hits += s.hits
		}
		// A scout that settled far below the top is on a shelf, from which a chain might never climb.
		top.usual = top.usual || s.usual && (!s.settled || s.density > top.density-shelf)
		top.settled = top.settled || s.settled && s.density > top.density-1
	}
	top.hits, top.parent = hits, nil
	return top
}
