// Package pareto fits a generalised Pareto distribution to the largest of some values, and smooths importance weights by it.
//
// The excess x of a value over a high threshold has the distribution function 1 - (1 + k·x/σ)^(-1/k).
// Such values have 1/k finite moments, so k says how far a mean of them can be trusted.
package pareto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Fit is the empirical Bayes estimate of Zhang and Stephens (2009), from values in rising order, of which the first is the threshold.
// It averages θ = -k/σ by its profile likelihood, over a grid of √n points and some more. k is NaN if a quarter of the values tie.
func Fit(values []float64, more int) (k, sigma float64) {
	threshold, x := values[0], values[1:]
	n := float64(len(x))
	quartile, highest := x[int(n/4+0.5)-1]-threshold, x[len(x)-1]-threshold
	if quartile <= 0 {
		return math.NaN(), 0
	}
	shape := func(theta float64) (k float64) {
		for _, v := range x {
			k += math.Log1p(-theta * (v - threshold))
		}
		return k / n
	}
	thetas := make([]float64, more+int(math.Sqrt(n)))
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
	k = shape(theta)
	return k, -k / theta
}

// FewestDraws is the least that leaves [Smooth] a tail of five.
const FewestDraws = 25

// Limit returns the greatest k at which that many smoothed weights can be trusted.
func Limit(draws int) float64 { return min(1-1/math.Log10(float64(draws)), 0.7) }

// Smooth is Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024). It replaces the largest
// min(S/5, 3√S) of S log-weights by the quantiles of a fit to them, and normalises all to sum to 1. It returns k, which is
// NaN if ties leave no tail to fit, and +∞ if the tail spans more than a float64 holds.
func Smooth(logWeights []float64) float64 {
	const grid, priorDraws, priorShape = 30, 10, 0.5 // the paper's
	draws := len(logWeights)
	n := min(draws/5, int(3*math.Sqrt(float64(draws))))
	floats.AddConst(-floats.Max(logWeights), logWeights)
	defer func() { floats.AddConst(-floats.LogSumExp(logWeights), logWeights) }()

	places, tail := largest(logWeights, n+1), make([]float64, n+1)
	for i, place := range places {
		tail[i] = math.Exp(logWeights[place])
	}
	k, sigma := Fit(tail, grid)
	if math.IsNaN(k) && tail[0] == 0 {
		return math.Inf(1)
	} else if math.IsNaN(k) {
		return k
	}
	k = (float64(n)*k + priorDraws*priorShape) / float64(n+priorDraws)
	for i, place := range places[1:] {
		p := (float64(i) + 0.5) / float64(n)
		logWeights[place] = min(math.Log(tail[0]+sigma*math.Expm1(-k*math.Log1p(-p))/k), 0)
	}
	return k
}

// largest returns the places of the n largest values, in rising order. Few values enter a list of the best so far.
func largest(values []float64, n int) (places []int) {
	byValue := func(a, b int) int { return cmp.Compare(values[a], values[b]) }
	for place, x := range values {
		if len(places) == n {
			if x <= values[places[0]] {
				continue
			}
			places = places[1:]
		}
		at, _ := slices.BinarySearchFunc(places, place, byValue)
		places = slices.Insert(places, at, place)
	}
	return places
}
