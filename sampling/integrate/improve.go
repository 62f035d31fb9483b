package integrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// mass is where a coordinate lies under f², as an effective number of points tell.
type mass struct{ mean, variance, effective float64 }

// improve replaces each warp by one that gives the terms less variance, if the gain is more than
// noise. It reports whether another round is worth its cost.
//
// With the other warps held, the terms' mean square is the integral of f²/q, which is a warp's weight under f².
func (p *pilot) improve(axes []*axis) (again bool) {
	const noise, largeGain = 6, 1.2
	logGain := 0.0
	for _, a := range axes {
		warps := a.warps
		if warps == nil {
			warps = a.plainWarps(1, false)
		}
		var last, next warp
		masses := pool(p.masses(a.first, warps))
		for j, m := range masses {
			if j == 0 || warps[j] != last || m != masses[j-1] { // pooled elements share one search
				last, next = warps[j], warps[j].best(m.mean, m.variance)
			}
			if gain := warps[j].weight(m.mean, m.variance) / next.weight(m.mean, m.variance); gain > 1+noise/m.effective {
				a.warps, warps[j], logGain = warps, next, logGain+math.Log(gain)
			}
			again = again || m.effective < fewPoints
		}
	}
	return again || logGain > math.Log(largeGain)
}

const fewPoints = 4

// masses returns that of each coordinate from the first.
func (p *pilot) masses(first int, warps []warp) (masses []mass) {
	n := len(p.squares)
	dim, t, weights, squares := len(p.rows)/n-1, make([]float64, n), make([]float64, n), p.squares
	if warps[0].light {
		// Other coordinates decide which terms are largest, so clipping afterwards would wipe out this one's density.
		squares = clip(slices.Clone(squares))
	}
	for j, w := range warps {
		for i, square := range squares {
			t[i] = p.rows[i*(dim+1)+first+j]
			weights[i] = square / w.stretch(t[i], 0)
		}
		if !w.light {
			clip(weights)
		}
		m := mass{effective: math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights)}
		if m.mean, m.variance = stat.PopMeanVariance(t, weights); m.effective < fewPoints {
			// So few points say only that the mass is nearer to them than to the others.
			gap := w.weight(m.mean, 0) * math.Pow(float64(n), -1/float64(dim))
			m.variance = max(m.variance, gap*gap)
		}
		masses = append(masses, m)
	}
	return masses
}

// pool gives the elements of a vector one mass, except those that clearly differ. In many
// dimensions the noise of separate fits would compound, and cost more than they gain.
func pool(masses []mass) []mass {
	const clearly = 4 // standard errors
	var all mass
	for _, m := range masses {
		n := float64(len(masses))
		all = mass{all.mean + m.mean/n, all.variance + m.variance/n, all.effective + m.effective}
	}
	for j, m := range masses {
		if gap, ratio := m.mean-all.mean, math.Log(m.variance/all.variance); m.effective*max(gap*gap/m.variance, ratio*ratio/3) < clearly*clearly {
			masses[j] = all
		}
	}
	return masses
}

// clip cuts the largest few dozen weights down to one level, which it makes
// 1, so that a lone point cannot shrink a warp onto itself.
func clip(weights []float64) []float64 {
	var peaks []float64
	for block := range slices.Chunk(weights, max(len(weights)/32, 4)) {
		if peak := floats.Max(block); peak > 0 {
			peaks = append(peaks, peak)
		}
	}
	slices.Sort(peaks)
	for i, w := range weights {
		if w > 0 {
			weights[i] = min(w/peaks[(len(peaks)-1)/2], 1)
		}
	}
	return weights
}
