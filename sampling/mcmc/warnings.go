package mcmc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Telling returns the places of the names in the order of how well they tell the modes apart, the best first.
func Telling(modes []Mode) []int {
	places, scores := make([]int, len(modes[0].Mean)), make([]float64, len(modes[0].Mean))
	for name := range places {
		places[name] = name
		for _, m := range modes[1:] {
			// Each mode adds at most 1, so a name that parts many comes before one that parts a single pair widely.
			gap := math.Abs(m.Mean[name] - modes[0].Mean[name])
			if score := gap / (gap + m.SD[name] + modes[0].SD[name]); finite(score) {
				scores[name] += score
			}
		}
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return places
}

func modesWarning(modes []Mode, names []string) string {
	const mostListed = 4
	name := Telling(modes)[0]
	var places []string
	for _, m := range modes[:min(len(modes), mostListed)] {
		places = append(places, fmt.Sprintf("%.3g%% near %s = %.4g", 100*m.Mass, names[name], m.Mean[name]))
	}
	if len(modes) > mostListed {
		places = append(places, fmt.Sprintf("the rest in %d more", len(modes)-mostListed))
	}
	return fmt.Sprintf("The posterior has at least %d separate modes. Of its mass, about %s. Chains seldom cross between modes, so the summary "+
		"weighs each by its number of chains: read the modes one by one, or choose one with a bound, a prior or a start.", len(modes), strings.Join(places, ", "))
}

// doubts warns of the signs that there is mass outside the regions that were found.
func (e *explorer) doubts(heaviest hill, found []*region) (warnings []string) {
	if e.unfinished(heaviest, found) {
		warnings = append(warnings, "The density has more peaks than could be searched, so a better one may have been missed. "+
			"Narrow the bounds or the priors, or warm up for longer, which also searches for longer.")
	}
	// Two flat parameters of the largest scale would outweigh the hill from this far below.
	if gap := e.highest.density - e.plateau; gap < 2*math.Log(largestScale) {
		warnings = append(warnings, fmt.Sprintf("Far out, the log-density levels off only %.0f below its peak, so the posterior may be improper, "+
			"and the summary is of that peak alone. Give every parameter a prior or bounds.", gap))
	}
	return warnings
}

// unfinished reports whether a better peak is likely to have been missed. Peaks that only one scout
// came to suggest as many that none did (Good, 1953), which matters unless the best stands out from them all.
func (e *explorer) unfinished(heaviest hill, found []*region) bool {
	const many = 8
	others := slices.DeleteFunc(slices.Clone(e.peaks), func(p *scout) bool {
		return !p.settled || p == heaviest.scout || slices.ContainsFunc(found, func(g *region) bool { return g.covers(p.site) })
	})
	if len(others) < many {
		return false
	}
	// If the heights had an exponential tail, the best would seldom lead the upper quartile by five times the interquartile range.
	upper, lower := others[len(others)/4].density, others[3*len(others)/4].density
	if heaviest.density-upper > 5*(upper-lower) {
		return false
	}
	rival := func(p *scout) bool { return p.hits < 2 && p.density > heaviest.density-e.hopeless() }
	return rival(heaviest.scout) || slices.ContainsFunc(others[:many], rival)
}
