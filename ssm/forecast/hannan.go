package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// hannanRissanen returns a start for an ARIMA model, from two regressions for each of its lags (Hannan and Rissanen 1982).
// The residuals of a long autoregression stand for the noise, and the values are then regressed on their past and on that.
func (a arima) hannanRissanen(s *series) []float64 {
	y := slices.Clone(s.values[:s.span])
	if len(s.regressors) > 0 {
		interpolate(y)
		lessRegression(y, s.regressors)
	}
	y = difference(difference(y, 1, a.Differences), a.period, a.SeasonalDifferences)
	seen, mean := observed(y), 0.0
	if a.differences() == 0 {
		mean = floats.Sum(seen) / float64(len(seen))
	}
	for t := range y {
		if y[t] -= mean; math.IsNaN(y[t]) {
			y[t] = 0
		}
	}
	x := make([]float64, a.coordinates())
	parts := split(a.Order, x)
	for i, lag := range []int{1, a.period} {
		ar, ma := parts[2*i], parts[2*i+1]
		_, noise := regressOnLags(y, lag, 2*len(ma), nil, 0)
		c, _ := regressOnLags(y, lag, len(ar), noise, len(ma))
		if partials := c[:len(ar)]; toPartial(partials) {
			for j, partial := range partials {
				ar[j] = math.Atanh(partial)
			}
		}
		if rootsBeyond(c[len(ar):], 1, 1) {
			floats.ScaleTo(ma, 1/maUnit, c[len(ar):])
		}
	}
	return x
}

// regressOnLags returns the least-squares weights of y on p of its own lags and q of another's, and the residuals.
// Values before the first are 0, and so are weights that the data does not tell.
func regressOnLags(y []float64, lag, p int, other []float64, q int) (weights, residuals []float64) {
	weights, residuals = make([]float64, p+q), slices.Clone(y)
	if p+q == 0 || len(y) <= lag*max(p, q)+p+q {
		return weights, residuals
	}
	columns := mat.NewDense(p+q, len(y), nil)
	for i := range p {
		copy(columns.RawRowView(i)[(i+1)*lag:], y)
	}
	for i := range q {
		copy(columns.RawRowView(p + i)[(i+1)*lag:], other)
	}
	if mat.NewVecDense(p+q, weights).SolveVec(columns.T(), mat.NewVecDense(len(y), y)) != nil {
		clear(weights)
	}
	for i, w := range weights {
		floats.AddScaled(residuals, -w, columns.RawRowView(i))
	}
	return weights, residuals
}
