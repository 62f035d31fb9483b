package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// homes is how the chains are shared among several modes.
type homes struct {
	modes []mode
	of    []int // by chain
}

// apportion returns the mode of each chain. Every mode of a twentieth of the mass gets one while they last,
// so that R-hat shows it. Each other chain goes to the mode that is furthest below its share.
func apportion(shares []float64, chains int) []int {
	const visible = 0.05
	of, owed := make([]int, chains), make([]float64, len(shares))
	for chain := range of {
		floats.Add(owed, shares)
		if chain < len(shares) && shares[chain] >= visible {
			of[chain] = chain
		} else {
			of[chain] = floats.MaxIdx(owed)
		}
		owed[of[chain]]--
	}
	return of
}

// startInModes shares the chains among the modes. Each starts at a pilot's draw, moved out from the mean so as to
// double the variance, since R-hat needs starts that are more spread than the posterior (Gelman and Rubin, 1992).
func (e *explorer) startInModes(ctx context.Context, modes []mode) (origin, error) {
	h := &homes{modes, apportion(shares(modes), e.Chains)}
	draws, points, placed := make([]site, e.Chains), make([][]float64, e.Chains), make([]int, len(modes))
	for chain, k := range h.of {
		g := modes[k][placed[k]%len(modes[k])]
		placed[k]++
		draws[chain] = g.draws[e.random.IntN(len(g.draws))]
		points[chain] = along(g.mean, draws[chain].point, math.Sqrt2)
	}
	starts, err := e.assess(ctx, points)
	if err != nil {
		return origin{}, err
	}
	for chain, s := range starts {
		if s.density < draws[chain].density-e.hopeless() { // It has left the support, or a curved ridge.
			starts[chain] = draws[chain]
		}
	}
	if len(modes) == 1 {
		h = nil
	}
	return origin{starts: starts, metric: &modes[0][0].metric, homes: h, gentle: true}, nil
}

// nearest returns the mode whose Gaussian, times its mass, is the highest at a point.
func (h *homes) nearest(point []float64) int {
	heights := make([]float64, len(h.modes))
	for k, m := range h.modes {
		heights[k] = m[0].logMass - logWeights([]site{{point: point}}, m[0].mean, m[0].metric)[0]
	}
	return floats.MaxIdx(heights)
}

// scaleSteps fits each chain's first step to the narrowest coordinate of its own mode.
func (r *run) scaleSteps() {
	h := r.origin.homes
	if h == nil {
		return
	}
	for chain, k := range h.of {
		ratios := floats.DivTo(make([]float64, r.dim), h.modes[k][0].metric.scales, r.metric.scales)
		r.state(chain)[stepWord] *= floats.Min(ratios)
	}
}

// sendHome takes a chain that warm-up has thrown out of its mode back to its start, so that no mode loses its chains.
func (r *run) sendHome() {
	h := r.origin.homes
	if h == nil {
		return
	}
	for chain, k := range h.of {
		if h.nearest(r.unwhitened(r.point(chain))) != k {
			r.put(chain, r.origin.starts[chain])
		}
	}
}

// shareSteps gives each chain the median step of those in its mode, since modes may differ in width.
func (r *run) shareSteps() {
	of := make([]int, r.Chains)
	if r.origin.homes != nil {
		of = r.origin.homes.of
	}
	steps := make([][]float64, slices.Max(of)+1)
	for chain, k := range of {
		steps[k] = append(steps[k], r.state(chain)[stepWord])
	}
	medians := make([]float64, len(steps))
	for chain, k := range of {
		if medians[k] == 0 {
			medians[k] = median(steps[k])
		}
		r.state(chain)[stepWord] = medians[k]
	}
}
