package integrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// pareto is a generalised Pareto distribution of the excesses of the n largest values over the next.
type pareto struct{ k, scale, n float64 }

var noTail = pareto{k: math.NaN()}

// largest reorders the values, and returns the n largest, of which the least is first.
func largest(values []float64, n int) []float64 {
	for a, at := values, len(values)-n; len(a) > 1; {
		x, y, z := a[0], a[len(a)/2], a[len(a)-1]
		pivot := max(min(x, y), min(max(x, y), z))
		if below := partition(a, pivot); at < below {
			a = a[:below]
		} else if below > 0 {
			a, at = a[below:], at-below
		} else if ties := partition(a, math.Nextafter(pivot, math.Inf(1))); at >= ties && ties > 0 {
			a, at = a[ties:], at-ties
		} else {
			break
		}
	}
	return values[len(values)-n:]
}

// partition puts first the values below a pivot, and counts them. It has no branch to mispredict.
func partition(a []float64, pivot float64) (n int) {
	for i, v := range a {
		a[i], a[n] = a[n], v
		below := 0
		if v < pivot {
			below = 1
		}
		n += below
	}
	return n
}

// fitPareto is the estimate of Zhang and Stephens (2009), from values of which the least is first.
// It reorders the others, and gives up if a quarter of them tie.
func fitPareto(values []float64) pareto {
	threshold, x := values[0], values[1:]
	n := float64(len(x))
	quartile, highest := largest(x, len(x)+1-int(n/4+0.5))[0]-threshold, floats.Max(x)-threshold
	if quartile <= 0 {
		return noTail
	}
	shape := func(theta float64) float64 { return logProduct(x, threshold, -theta) / n }
	thetas := make([]float64, 20+int(math.Sqrt(n)))
	weights := make([]float64, len(thetas))
	for j := range thetas {
		thetas[j] = 1/highest + (1-math.Sqrt(float64(len(thetas))/(float64(j)+0.5)))/(3*quartile)
		k := shape(thetas[j])
		if weights[j] = n * (math.Log(-thetas[j]/k) - k - 1); !(weights[j] < math.Inf(1)) {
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

// logProduct returns the sum of log(1 + slope·(x - origin)). It takes one logarithm for as many factors as a float64 can hold the product of.
func logProduct(xs []float64, origin, slope float64) float64 {
	even, odd := 1.0, 1.0
	for i := 1; i < len(xs); i += 2 {
		even, odd = even*(1+slope*(xs[i-1]-origin)), odd*(1+slope*(xs[i]-origin))
	}
	if len(xs)%2 == 1 {
		even *= 1 + slope*(xs[len(xs)-1]-origin)
	}
	// The factors all lie on one side of 1, so a product that ends in range has never left it.
	if product := even * odd; len(xs) == 1 || product > 1e-300 && product < 1e300 {
		return math.Log(product)
	}
	return logProduct(xs[:len(xs)/2], origin, slope) + logProduct(xs[len(xs)/2:], origin, slope)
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
