package diagnose

// Each chain is split into two halves of n draws. With W the mean variance within halves, B the variance
// of their means and γ(t) their mean autocovariance, Vehtari et al. (2021, sections 3.1 and 3.2) define
//
//	var⁺ = W·(n-1)/n + B,    R-hat = √(var⁺/W),
//	ρ(t) = 1 - (W - γ(t))/var⁺,    ESS = draws/τ,    τ = -1 + 2·Σ (ρ(2k) + ρ(2k+1)).
//
// The sum is Geyer's (1992) initial monotone sequence: it takes the pairs while they are positive, and lets none rise.

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/internal/parallel"
)

// spread is how a series varies between the halves of chains and within them.
type spread struct {
	n       int       // draws in a half
	means   []float64 // [chain][2]
	squares float64   // of each draw about its half's mean, summed
}

// centre takes from each half of x its mean.
func centre(x []float64, n int) spread {
	means := mapSeries(x, n, func(half []float64) float64 {
		mean := floats.Sum(half) / float64(n)
		floats.AddConst(-mean, half)
		return mean
	})
	return spread{n, means, sumOfSquares(x)}
}

// mapSeries returns f of each series of length n in x.
func mapSeries(x []float64, n int, f func(series []float64) float64) []float64 {
	results := make([]float64, len(x)/n)
	parallel.Spans(len(results), n/4, func(from, to int) {
		for i := from; i < to; i++ {
			results[i] = f(x[i*n:][:n])
		}
	})
	return results
}

// variances returns W, B and var⁺.
func (s spread) variances() (within, between, whole float64) {
	n := float64(s.n)
	within, between = s.squares/(float64(len(s.means))*(n-1)), stat.Variance(s.means, nil)
	return within, between, within*(n-1)/n + between
}

// agreement is R-hat, and what it is made of, in shares of the variance.
type agreement struct {
	rhat    float64
	between float64 // of the halves' means
	lasting float64 // what the two halves of a chain have in common
	drift   float64 // between all first halves and all second halves
	strays  int     // chains that keep far from the rest
}

func (s spread) agreement() agreement {
	within, between, whole := s.variances()
	a := agreement{rhat: math.Sqrt(whole / within), between: between / whole}
	if within < 1e-20*between { // only rounding is left
		a.rhat = math.Inf(1)
	}
	var early, late float64
	chains := float64(len(s.means) / 2)
	for h := 0; h < len(s.means); h += 2 {
		early, late = early+s.means[h]/chains, late+s.means[h+1]/chains
	}
	a.drift = (late - early) * (late - early) / (4 * whole)
	// A stray is two standard deviations of the draws from the rest, and six of the halves' means.
	far := max(4*whole, 36*between)
	for h := 0; h < len(s.means); h += 2 {
		first, second := s.means[h]-early, s.means[h+1]-late
		a.lasting += first * second / (chains * whole)
		if first*second > 0 && min(first*first, second*second) > far {
			a.strays++
		}
	}
	return a
}

// effective returns the effective sample size, and ends Geyer's sequence as Stan and ArviZ do.
func (s spread) effective(autocovariance func(lag int) float64) float64 {
	within, _, whole := s.variances()
	count := float64(s.n * len(s.means))
	if whole == 0 {
		return count
	}
	correlation := func(lag int) float64 { return 1 - (within-autocovariance(lag))/whole }
	even, pair := 1.0, 1+correlation(1)
	time, least := -1.0, pair
	for lag := 2; lag < s.n-2 && pair > 0; lag += 2 {
		least = min(least, pair)
		time += 2 * least
		even = correlation(lag)
		pair = even + correlation(lag+1)
	}
	if even > 0 || pair >= 0 {
		time += even
	}
	return capped(count, time)
}

// capped divides draws by their autocorrelation time, which antithetic chains can bring too near zero to estimate.
func capped(count, time float64) float64 { return count / max(time, 1/math.Log10(count)) }
