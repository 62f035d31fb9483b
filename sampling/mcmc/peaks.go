package mcmc

// Two points are on different peaks if the density somewhere between them is below both: the hill-valley test
// (Ursem, 1999). It never splits a log-concave density, however far from the top the points are.

import (
	"cmp"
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
	top, hits := group[0], 0
	for _, s := range group {
		if !slices.Contains(group, s.parent) {
			hits += s.hits
		}
		top.usual = top.usual || s.usual
		top.settled = top.settled || s.settled && s.density > top.density-1
	}
	top.hits, top.parent = hits, nil
	return top
}

// hill is a peak with a rough measure of its size.
type hill struct {
	*scout
	widths  metric  // standard deviations, each with the other coordinates held
	logMass float64 // of the Gaussian with those, less a constant
}

// hills returns the peaks that may hold some of the mass, the heaviest first.
func (e *explorer) hills(ctx context.Context) ([]hill, error) {
	// A rough mass misses what correlations add, which may be a few units of log for each coordinate.
	doubt := 20 + 2*float64(e.dim)
	var hills []hill
	heaviest := impossible
	for _, p := range e.peaks {
		if p.density+float64(e.dim)*math.Log(widest) < heaviest-doubt {
			break
		}
		h, err := e.measure(ctx, p)
		if err != nil {
			return nil, err
		}
		if h.resolved() {
			hills, heaviest = append(hills, h), max(heaviest, h.logMass)
		}
	}
	slices.SortStableFunc(hills, func(a, b hill) int { return cmp.Compare(b.logMass, a.logMass) })
	return slices.DeleteFunc(hills, func(h hill) bool { return h.logMass < heaviest-doubt }), nil
}

// widest is the greatest width of a hill, and its inverse the least.
const widest = 1e18

// resolved reports whether a hill is wider than rounding. One that is not is the very end of a funnel's
// neck, where a scale has underflowed and the density means nothing.
func (h hill) resolved() bool {
	for j, width := range h.widths.scales {
		if width < max(1e-14*math.Abs(h.point[j]), 100/widest) {
			return false
		}
	}
	return true
}

// measure bisects the log of the stride at which the density has fallen by 2 on both sides of a peak, which for
// a Gaussian is two standard deviations. Of many coordinates, neighbours move together and share a width.
func (e *explorer) measure(ctx context.Context, p *scout) (hill, error) {
	const mostGroups, bisections, fall = 16, 9, 2
	groups := min(e.dim, mostGroups)
	group := func(j int) int { return j * groups / e.dim }
	signs, sizes := make([]float64, e.dim), make([]float64, groups)
	for j := range signs {
		signs[j] = float64(2*e.random.IntN(2) - 1)
		sizes[group(j)]++
	}
	logStrides, change := make([]float64, groups), math.Log(widest)
	for range bisections {
		points := make([][]float64, 2*groups)
		for i := range points {
			points[i] = slices.Clone(p.point)
		}
		for j, sign := range signs {
			g := group(j)
			points[2*g][j] += sign * math.Exp(logStrides[g])
			points[2*g+1][j] -= sign * math.Exp(logStrides[g])
		}
		sides, err := e.assess(ctx, points)
		if err != nil {
			return hill{}, err
		}
		change /= 2
		for g := range logStrides {
			if max(sides[2*g].density, sides[2*g+1].density) > p.density-fall {
				logStrides[g] += change
			} else {
				logStrides[g] -= change
			}
		}
	}
	h := hill{p, identity(e.dim), p.density}
	for j := range h.widths.scales {
		h.widths.scales[j] = math.Exp(logStrides[group(j)]) * math.Sqrt(sizes[group(j)]) / 2
	}
	h.logMass += h.widths.logVolume()
	return h, nil
}
