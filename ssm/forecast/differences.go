package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Likelihoods under different differences cannot be compared, so tests choose them (Hyndman and Khandakar 2008, §3.1).
// For the seasonal one, this follows those authors' later software, which takes the strength of the season in place
// of the Canova-Hansen test.

// chooseDifferences returns d and D for a series without gaps. It overwrites x.
func chooseDifferences(x []float64, period int) (o Order) {
	const strong, kpssCritical, most = 0.64, 0.463, 2 // The second is at 5%.
	if period > 1 && len(x) > 2*period && seasonalStrength(x, period) > strong {
		o.SeasonalDifferences, x = 1, difference(x, period, 1)
	}
	for o.Differences < most && kpss(x) > kpssCritical {
		o.Differences, x = o.Differences+1, difference(x, 1, 1)
	}
	return o
}

// kpss returns the statistic of Kwiatkowski, Phillips, Schmidt and Shin (1992) against a stationary level.
func kpss(x []float64) float64 {
	n, e := float64(len(x)), slices.Clone(x)
	floats.AddConst(-stat.Mean(x, nil), e)
	lags, variance := int(3*math.Sqrt(n)/13), floats.Dot(e, e)
	if variance < 1e-20*n { // The values have unit size, so this is rounding.
		return 0
	}
	for lag := 1; lag <= lags; lag++ {
		variance += 2 * (1 - float64(lag)/float64(lags+1)) * floats.Dot(e[lag:], e[:len(e)-lag])
	}
	floats.CumSum(e, e)
	return floats.Dot(e, e) / (n * variance)
}

// seasonalStrength returns 1 - var(remainder)/var(season + remainder) (Wang, Smith and Hyndman 2006), from the inner loop
// of STL (Cleveland, Cleveland, McRae and Terpenning 1990).
func seasonalStrength(x []float64, period int) float64 {
	const seasonWindow, passes = 11, 2
	n := len(x)
	trend, season, rest, cycles := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n+2*period)
	var subseries []float64
	for range passes {
		floats.SubTo(rest, x, trend)
		for phase := range period {
			subseries = subseries[:0]
			for t := phase; t < n; t += period {
				subseries = append(subseries, rest[t])
			}
			for k := -1; k <= len(subseries); k++ {
				cycles[(k+1)*period+phase] = loess(subseries, seasonWindow, k, false)
			}
		}
		smooth(season, movingAverage(movingAverage(movingAverage(cycles, period), period), 3), period+1|1)
		floats.SubTo(season, cycles[period:period+n], season)
		smooth(trend, floats.SubTo(rest, x, season), int(math.Ceil(1.5*float64(period)/(1-1.5/seasonWindow)))|1)
	}
	remainder := stat.Variance(floats.SubTo(rest, rest, trend), nil)
	if detrended := stat.Variance(floats.SubTo(rest, x, trend), nil); detrended > 1e-20 {
		return 1 - remainder/detrended
	}
	return 0
}

func movingAverage(x []float64, window int) []float64 {
	sums := floats.CumSum(make([]float64, len(x)+1), append([]float64{0}, x...))
	means := floats.SubTo(make([]float64, len(sums)-window), sums[window:], sums[:len(sums)-window])
	floats.Scale(1/float64(window), means)
	return means
}

// smooth sets dst to the local lines through x, which it fits a tenth of a window apart and joins.
func smooth(dst, x []float64, window int) {
	for t := range dst {
		dst[t] = math.NaN()
		if t%((window+9)/10) == 0 || t == len(dst)-1 {
			dst[t] = loess(x, window, t, true)
		}
	}
	interpolate(dst)
}

// loess returns a local mean or line at one place, with tricube weights on the nearest values.
func loess(x []float64, window, at int, line bool) float64 {
	from := max(min(at-window/2, len(x)-window), 0)
	to := min(from+window, len(x))
	reach := float64(max(at-from, to-1-at) + max(window-len(x), 0)/2)
	var w, wt, wtt, wx, wtx float64
	for i := from; i < to; i++ {
		t := float64(i-at) / reach
		weight := 1 - math.Abs(t*t*t)
		weight *= weight * weight
		w, wt, wtt, wx, wtx = w+weight, wt+weight*t, wtt+weight*t*t, wx+weight*x[i], wtx+weight*t*x[i]
	}
	if spread := w*wtt - wt*wt; line && spread > 1e-9 {
		return (wtt*wx - wt*wtx) / spread
	}
	return wx / w
}

// interpolate fills each gap between two values with a straight line.
func interpolate(x []float64) {
	last := -1
	for t, value := range x {
		if math.IsNaN(value) {
			continue
		}
		for gap := last + 1; gap < t && last >= 0; gap++ {
			x[gap] = x[last] + (value-x[last])*float64(gap-last)/float64(t-last)
		}
		last = t
	}
}

// lessRegression takes from y its least-squares fit on some regressors and a constant, by modified Gram-Schmidt.
func lessRegression(y []float64, regressors []regressor) {
	basis := [][]float64{slices.Repeat([]float64{1 / math.Sqrt(float64(len(y)))}, len(y))}
	project := func(x []float64) {
		for _, unit := range basis {
			floats.AddScaled(x, -floats.Dot(unit, x), unit)
		}
	}
	for _, r := range regressors {
		x := slices.Clone(r.values[:len(y)])
		project(x)
		if norm := floats.Norm(x, 2); norm*norm > leastPivot {
			floats.Scale(1/norm, x)
			basis = append(basis, x)
		}
	}
	project(y)
}
