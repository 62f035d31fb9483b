package metric

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Mixing is how well the chains mixed within a window, in the worst coordinate for each figure. NaN says that one never moved.
type Mixing struct {
	Rhat        float64 // split (Gelman and Rubin, 1992)
	Correlation float64 // of each draw with the next
}

// Suffices reports whether no later window is needed. That takes an R-hat under 1.05, and 100 effective draws, of which
// a correlation ρ leaves a share (1 - ρ)/(1 + ρ). If the metric may be dense, it takes several draws for each coordinate.
func (w Window) Suffices(m Mixing, cost float64) bool {
	const mostRhat, fewestEffective, drawsByCoordinate = 1.05, 100, 5
	d, draws := len(w.Scales), len(w.Rows)/w.Width
	return m.Rhat < mostRhat && float64(draws)*(1-m.Correlation) >= fewestEffective*(1+m.Correlation) &&
		(!mayBeDense(cost, d) || draws >= drawsByCoordinate*d)
}

// Mixing needs at least four draws of each chain.
func (w Window) Mixing() Mixing {
	d, n, halves := len(w.Scales), len(w.Chain(0))/w.Width/2, 2*w.Chains
	var means [][]float64
	within, jumps, grand := make([]float64, d), make([]float64, d), make([]float64, d)
	for half := range halves {
		rows, mean := w.Chain(half / 2)[half%2*n*w.Width:][:n*w.Width], make([]float64, d)
		for row := range slices.Chunk(rows, w.Width) {
			floats.AddScaled(mean, 1/float64(n), row[:d])
		}
		last := rows
		for row := range slices.Chunk(rows, w.Width) {
			addSquares(within, row, mean, 1/float64(halves*(n-1)))
			addSquares(jumps, row, last, 1/float64(halves*(n-1)))
			last = row
		}
		floats.AddScaled(grand, 1/float64(halves), mean)
		means = append(means, mean)
	}
	between := make([]float64, d)
	for _, mean := range means {
		addSquares(between, mean, grand, 1/float64(halves-1))
	}
	m := Mixing{Correlation: -1}
	for j := range d {
		variance := within[j]*float64(n-1)/float64(n) + between[j]
		m.Rhat, m.Correlation = max(m.Rhat, math.Sqrt(variance/within[j])), max(m.Correlation, 1-jumps[j]/(2*variance))
	}
	return m
}

// addSquares adds those of x - y, times a weight.
func addSquares(sums, x, y []float64, weight float64) {
	for j := range sums {
		sums[j] += weight * (x[j] - y[j]) * (x[j] - y[j])
	}
}
