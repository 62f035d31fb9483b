package metric

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Suffices reports whether the chains have mixed within a window, so that no later one is needed. Every coordinate
// must have a split R-hat under 1.05 (Gelman and Rubin, 1992), and 100 effective draws by its first autocorrelation ρ,
// which leaves a share (1 - ρ)/(1 + ρ) of them. If the metric may be dense, there must be several draws for each coordinate.
func (w Window) Suffices(cost float64) bool {
	const mostRhat, fewestEffective, drawsByCoordinate = 1.05, 100, 5
	d, n, halves := len(w.Scales), len(w.Chain(0))/w.Width/2, 2*w.Chains
	if mayBeDense(cost, d) && n*halves < drawsByCoordinate*d {
		return false
	}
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
	for j := range d {
		variance := within[j]*float64(n-1)/float64(n) + between[j]
		rho := 1 - jumps[j]/(2*variance)
		if !(variance < mostRhat*mostRhat*within[j] && float64(n*halves)*(1-rho) >= fewestEffective*(1+rho)) {
			return false
		}
	}
	return true
}

// addSquares adds those of x - y, times a weight.
func addSquares(sums, x, y []float64, weight float64) {
	for j := range sums {
		sums[j] += weight * (x[j] - y[j]) * (x[j] - y[j])
	}
}
