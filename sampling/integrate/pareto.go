package integrate

import (
	"math"

	"github.com/mote/mote/internal/numeric"
	tail "github.com/mote/mote/sampling/internal/pareto"
)

// pareto is a generalised Pareto distribution of the excesses of the n largest values over the next.
type pareto struct{ k, scale, n float64 }

var noTail = pareto{k: math.NaN()}

// fitPareto takes values in rising order. It gives up if a quarter of them tie.
func fitPareto(values []float64) pareto {
	const grid = 20 // Zhang and Stephens's
	k, scale := tail.Fit(values, grid)
	if math.IsNaN(k) {
		return noTail
	}
	return pareto{k, scale, float64(len(values) - 1)}
}

// spread returns the standard deviation of the sum of that many largest values, or 0 if the tail is short.
func (p pareto) spread(count float64) float64 {
	const shortest, heaviest = -0.25, 0.4 // the variance is infinite from 0.5
	if p.k < shortest || !numeric.Finite(p.scale) || p.n == 0 {
		return 0
	}
	k := min(p.k, heaviest)
	return p.scale * math.Pow(p.n/count, k) / (1 - k) * math.Sqrt(count/(1-2*k))
}
