package integrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// pareto is a generalised Pareto distribution of the excesses of the n largest values over the next.
type pareto struct{ k, scale, n float64 }

var noTail = pareto{k: math.NaN()}

// fitPareto is the empirical Bayes estimate of Zhang and Stephens (2009), from values in rising order.
// It averages a grid of θ = -k/scale by their profile likelihoods. It gives up if a quarter of the values tie.
func fitPareto(values []float64) pareto {
	threshold, x := values[0], values[1:]
	n := float64(len(x))
	quartile, highest := x[int(n/4+0.5)-1]-threshold, x[len(x)-1]-threshold
	if quartile <= 0 {
		return noTail
	}
	shape := func(theta float64) (k float64) {
		for _, v := range x {
			k += math.Log1p(-theta * (v - threshold))
		}
		return k / n
	}
	thetas := make([]float64, 20+int(math.Sqrt(n)))
	weights := make([]float64, len(thetas))
	for j := range thetas {
		thetas[j] = 1/highest + (1-math.Sqrt(float64(len(thetas))/(float64(j)+0.5)))/(3*quartile)
		k := shape(thetas[j])
		weights[j] = n * (math.Log(-thetas[j]/k) - k - 1)
		if !(weights[j] < math.Inf(1)) {
			weights[j] = math.Inf(-1) // theta is 0, or too near it to tell
		}
	}
	best := slices.Max(weights)
	for j, logLikelihood := range weights {
		weights[j] = math.Exp(logLikelihood - best)
	}
	theta := stat.Mean(thetas, weights)
	k := shape(theta)
	return pareto{k, -k / theta, n}
}

// spread returns the standard deviation of the sum of that many largest values, or 0 if the tail is short.
func (p pareto) spread(count float64) float64 {
	const shortest, heaviest = -0.25, 0.4 // the variance is infinite from 0.5
	if p.k < shortest || !finite(p.scale) || p.n == 0 {
		return 0
	}
	k := min(p.k, heaviest)
	return p.scale * math.Pow(p.n/count, k) / (1 - k) * math.Sqrt(count/(1-2*k))
}
