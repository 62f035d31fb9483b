package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"
)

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
	e.highest, e.plateau = nil, impossible
	for _, p := range e.peaks {
		if p.density+float64(e.dim)*math.Log(widest) < heaviest-doubt {
			break
		}
		h, err := e.measure(ctx, p)
		if err != nil {
			return nil, err
		}
		if !h.resolved() || e.onPlateau(h.density, h.point, h.widths.scales) {
			continue
		}
		if hills == nil {
			e.highest = &h
		}
		hills, heaviest = append(hills, h), max(heaviest, h.logMass)
	}
	slices.SortStableFunc(hills, func(a, b hill) int { return cmp.Compare(b.logMass, a.logMass) })
	return slices.DeleteFunc(hills, func(h hill) bool { return h.logMass < heaviest-doubt }), nil
}

// onPlateau reports whether a place is below the highest hill, and in some coordinate is absurdly farther out or wider.
// Under flat priors a curve's likelihood levels off, as when a rate grows without limit. Such a plateau has no finite
// mass, and chains that started there would show nothing of the hill. Its height is noted, for a warning.
func (e *explorer) onPlateau(density float64, centre, widths []float64) bool {
	top := e.highest
	if top == nil || density > top.density-1 {
		return false
	}
	for j, width := range widths {
		if math.Abs(centre[j])+width > largestScale*(1+math.Abs(top.point[j])+top.widths.scales[j]) {
			e.plateau = max(e.plateau, density)
			return true
		}
	}
	return false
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
